"""A run as discovery hands it to the run's job, and the files that it consists of."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from runsift.discovery.record import Contents
from runsift.logfiles.listing import Listing, list_run


@dataclass(frozen=True)
class FoundRun:
    id: str
    path: Path
    contents: Contents
    archived: bool = False
    # False where the folder now holds another run.
    owns_folder: bool = True


def listing_of(run: FoundRun, boundaries: Collection[str]) -> Listing:
    """The run's files as they are now. `boundaries` are those of the survey that found it."""
    return list_run(run.path, boundaries) if run.owns_folder else Listing(run.path)
