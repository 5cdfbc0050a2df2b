"""Settings for publishing to W&B and MLflow."""

from runsift.settings.base import Section


class PublishSettings(Section):
    pass
