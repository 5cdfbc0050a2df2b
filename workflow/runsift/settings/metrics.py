"""Settings that say what a metric or curve measures."""

from pydantic import Field

from runsift.settings.base import Section


class MetricSettings(Section):
    lower_is_better: list[str] = Field(default=[], description="Patterns of names that are losses or errors.")
    higher_is_better: list[str] = Field(default=[], description="Patterns of names that are scores.")
    neutral: list[str] = Field(
        default=[], description="Patterns of names that are neither, and never judged."
    )
