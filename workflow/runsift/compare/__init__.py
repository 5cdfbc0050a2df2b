"""Which checkpoint to take, and whether one run is better than another."""

from runsift.compare.tables import build

__all__ = ["build"]


def update(store: object, settings: object) -> None:
    """A score depends on the other runs of its task, so all the work is in `build`."""
