"""Which checkpoint to take, and whether one run is better than another."""

from runsift.problems import Problem
from runsift.settings import Settings
from runsift.store.frames import RunStore, empty, write_table
from runsift.store.layout import Layout
from runsift.store.schemas.compare import TABLES


def update(store: RunStore, settings: Settings) -> None:
    """Work out what ranking needs from one run alone."""


def build(layout: Layout, settings: Settings) -> list[tuple[str | None, Problem]]:
    """Write every table of this stage."""
    for name in TABLES:
        write_table(layout, name, empty(name))
    return []
