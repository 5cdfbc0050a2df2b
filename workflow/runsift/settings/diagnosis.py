"""Settings for run status and detectors."""

from runsift.settings.base import Section


class DiagnosisSettings(Section):
    pass
