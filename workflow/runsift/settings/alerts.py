"""Settings for alerts."""

from runsift.settings.base import Section


class AlertSettings(Section):
    pass
