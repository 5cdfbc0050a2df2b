"""Settings for run status and detectors."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from runsift.plugins import existing_plugins, plugin_file
from runsift.settings.base import OneOrMore, Section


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
    plugins: Annotated[OneOrMore, AfterValidator(existing_plugins)] = Field(
        default=[], description="Your own detectors: `.py` files or importable modules."
    )

    def plugin_files(self) -> list[Path]:
        return [path for plugin in self.plugins if (path := plugin_file(plugin))]
