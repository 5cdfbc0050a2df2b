"""Settings for reading and reducing training curves."""

from runsift.settings.base import Section


class CurveSettings(Section):
    pass
