"""A central copy of each run in W&B or MLflow."""

from runsift.settings import Settings
from runsift.store.layout import Layout


def publish(layout: Layout, destination: str, settings: Settings) -> None:
    """Send what `destination` does not have yet."""
    raise NotImplementedError
