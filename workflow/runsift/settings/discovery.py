"""Settings for what counts as a run."""

from pydantic import Field

from runsift.settings.base import OneOrMore, Section


class DiscoverySettings(Section):
    runs: OneOrMore = Field(
        default=[],
        description="Patterns of folders or log files that are one run each, whatever they look like, "
        "such as `sweep/*` or `*.csv`. `.` is the logs folder itself.",
    )
