"""Settings for ranking and comparing runs."""

from runsift.settings.base import Section


class CompareSettings(Section):
    pass
