"""Settings for ranking and comparing runs."""

import json
import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from runsift.settings.base import Section

Alignment = Literal["common_step", "best", "samples_seen"]


class Primary(Section):
    metric: str = Field(
        default="*", description="Pattern of the per-sample metrics, or curve keys, to score by."
    )
    dataset: str = Field(default="*", description="Pattern of the validation data sets to score on.")
    channel: str = Field(default="*", description="Pattern of the channels to score on.")

    @model_validator(mode="before")
    @classmethod
    def _metric_alone(cls, value: object) -> object:
        return {"metric": value} if isinstance(value, str) else value


class Selection(Section):
    """The runs that meet every condition given. Text alone is taken as `run`."""

    run: list[str] = Field(default=[], description="Ids or folder names, or patterns of them.")
    tag: str | None = Field(default=None, description="A tag that the run has.")
    config: dict[str, str] = Field(
        default={}, description="Config keys, or their last parts, with their values."
    )

    @model_validator(mode="before")
    @classmethod
    def _runs_alone(cls, value: object) -> object:
        return {"run": value} if isinstance(value, str | int | list) else value

    @field_validator("run", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | int) else value

    @field_validator("config", mode="before")
    @classmethod
    def _as_text(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {k: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for k, v in value.items()}


class NamedComparison(Section):
    baseline: Selection = Field(description="The run to compare with; of several, a healthy one is taken.")
    runs: Selection | None = Field(
        default=None, description="The runs to judge; by default the baseline's task."
    )
    at: Alignment | None = Field(default=None, description="Replaces `compare.at` for this comparison.")


class CompareSettings(Section):
    primary: Primary | None = Field(
        default=None,
        description="What ranks runs and checkpoints: a metric's or curve's name, or `metric`, `dataset` and "
        "`channel` patterns. A task that it does not match keeps the default.",
    )
    at: Alignment = Field(
        default="common_step",
        description="Where two runs are compared: at their last common complete step, each at its best, "
        "or where both have seen equally many training samples.",
    )
    cluster_field: str | None = Field(
        default=None, description="Samples with the same value in this description field count as one unit."
    )
    cluster_block: int | None = Field(
        default=None,
        ge=1,
        description="So many consecutive samples count as one unit, where `cluster_field` does not apply.",
    )
    ignored_keys: list[str] = Field(
        default=[], description="Patterns of more config keys that do not make two runs different recipes."
    )
    named: dict[str, NamedComparison] = Field(
        default={}, description="Comparisons besides the default one, by name."
    )

    @model_validator(mode="after")
    def _usable_names(self) -> Self:
        for name in self.named:
            if name.lower() == "default" or not re.fullmatch(r"\w[\w .-]{0,63}", name):
                raise ValueError(
                    f"{name!r} cannot name a comparison: use up to 64 letters, digits, spaces, dots, "
                    "hyphens and underscores, and not 'default'"
                )
        return self
