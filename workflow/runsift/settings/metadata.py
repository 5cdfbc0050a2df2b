"""Settings for reading a run's config and surroundings."""

import re

from pydantic import Field, field_validator

from runsift.settings.base import Section


class MetadataSettings(Section):
    secret_keys: list[str] = Field(
        default=[], description="Patterns of further config keys whose values are masked, in any case."
    )
    secret_values: list[str] = Field(
        default=[], description="Regular expressions for further text to mask, wherever it occurs."
    )
    thumbnails: int = Field(
        default=48,
        ge=0,
        le=10_000,
        description="How many of a run's images are kept as thumbnails in the store.",
    )

    @field_validator("secret_values")
    @classmethod
    def _are_expressions(cls, patterns: list[str]) -> list[str]:
        for number, pattern in enumerate(patterns, 1):
            try:
                matches_nothing = re.compile(pattern).match("")
            except re.error as error:
                raise ValueError(f"pattern {number} is not a regular expression: {error}") from None
            if matches_nothing:
                raise ValueError(f"pattern {number} matches empty text, so it would mask everywhere")
        return patterns
