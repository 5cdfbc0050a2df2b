"""Settings for reading a run's config and surroundings."""

from runsift.settings.base import Section


class MetadataSettings(Section):
    pass
