"""Settings for the report pages."""

from runsift.settings.base import Section


class ReportSettings(Section):
    pass
