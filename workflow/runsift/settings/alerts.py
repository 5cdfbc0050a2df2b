"""Settings for alerts."""

import re
from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from runsift.problems import Severity
from runsift.settings.base import Section

Ending = Literal["crashed", "stalled", "early_stopped", "finished"]


class AlertSettings(Section):
    model_config = ConfigDict(hide_input_in_errors=True)

    address_variables: list[str] = Field(
        default=[],
        description="Names of environment variables that hold Apprise addresses, never the addresses "
        "themselves. Alerts are off while this is empty.",
    )
    min_severity: Severity = Field(default="error", description="The mildest finding that is announced.")
    statuses: list[Ending] = Field(
        default=["crashed", "stalled", "early_stopped", "finished"],
        description="A run is announced when it takes one of these statuses.",
    )
    recent_hours: float = Field(
        default=48,
        gt=0,
        description="An ended run that was last active this long before alerts could have seen it "
        "counts as archive, and is not announced.",
    )
    base_url: str | None = Field(
        default=None,
        pattern=r"^https?://\S+$",
        description="Where the `reports` folder is served. Without it, a digest gives the page's path.",
    )
    timeout_seconds: float = Field(default=30, gt=0, le=600, description="How long one delivery may take.")

    @field_validator("address_variables", "statuses", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("address_variables")
    @classmethod
    def _names_only(cls, names: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in names):
            raise ValueError(
                "takes names of environment variables, such as RUNSIFT_SLACK; "
                "put the address in that variable, not in the settings"
            )
        return list(dict.fromkeys(names))

    @property
    def enabled(self) -> bool:
        return bool(self.address_variables)
