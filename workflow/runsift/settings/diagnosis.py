"""Settings for run status and detectors."""

import importlib.util
import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from runsift.settings.base import Section

OneOrMore = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class RuleSetting(Section):
    rule: str | None = Field(default=None, description="The rule to change. Leave it out to mute every rule.")
    match: OneOrMore = Field(
        default=["*"], description="Patterns of curve keys, or of channels as `split/dataset/metric/channel`."
    )
    parameters: dict[str, Any] = Field(default={}, description="The rule's thresholds and patience, by name.")
    mute: bool | None = Field(
        default=None, description="True drops the flags; false undoes an earlier entry."
    )

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if self.parameters and self.rule is None:
            raise ValueError("`parameters` needs a `rule`.")
        if not self.parameters and self.mute is None:
            raise ValueError("give `parameters` or `mute`.")
        return self


class DiagnosisSettings(Section):
    stalled_after_minutes: float | None = Field(
        default=None,
        gt=0,
        description="Silence after which a run with no end mark is stalled or inactive. "
        "By default, three of its own longest pauses and at least 30 minutes.",
    )
    rules: list[RuleSetting] = Field(
        default=[], description="Thresholds and muting by pattern. Later entries win."
    )
    plugins: OneOrMore = Field(
        default=[], description="Your own detectors: `.py` files or importable modules."
    )

    def plugin_files(self) -> list[Path]:
        return [path for plugin in self.plugins if (path := _file_of(plugin))]

    @field_validator("plugins")
    @classmethod
    def _exist(cls, plugins: list[str]) -> list[str]:
        found = [os.path.abspath(os.path.expanduser(p)) if p.endswith(".py") else p for p in plugins]
        for plugin in found:
            if _file_of(plugin) is None:
                raise ValueError(f"there is no {'file' if plugin.endswith('.py') else 'module'} {plugin}.")
        return list(dict.fromkeys(found))


def _file_of(plugin: str) -> Path | None:
    if plugin.endswith(".py"):
        return Path(plugin) if os.path.isfile(plugin) else None
    try:
        spec = importlib.util.find_spec(plugin)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.origin and spec.has_location else None
