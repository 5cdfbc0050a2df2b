"""A run's metadata: its config, machine, checkpoints, batch shapes and images."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runsift.logfiles.listing import Listing
    from runsift.settings import Settings
    from runsift.store.frames import RunStore


def update(listing: Listing, store: RunStore, settings: Settings) -> None:
    """Bring the run's metadata up to date. It uses what `curves.update` has stored, so call that first."""
    # Imported here so that the small modules of this package load without polars.
    from runsift.metadata import stage

    stage.update(listing, store, settings)
