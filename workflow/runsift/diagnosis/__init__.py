"""How a run ended and what is wrong with it, from the store alone."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runsift.settings import Settings
    from runsift.store.frames import RunStore


def update(store: "RunStore", settings: "Settings") -> None:
    """Write the run's `outcome`, `flags` and `findings`."""
    # Imported here because the Snakefile loads `status` and must not wait for polars.
    from runsift.diagnosis import stage

    stage.update(store, settings)
