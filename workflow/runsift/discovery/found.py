"""A run as discovery hands it to the run's job, and the files that it consists of."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from glob import glob
from itertools import chain, groupby
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from runsift.discovery.candidate import Candidate, FileSelection, absolute
from runsift.formats.parts import DATABASE
from runsift.logfiles.listing import FileState, Listing, list_run

# Of a database, only the header stays the same as it grows.
_DATABASE_HEADER_BYTES = 16
_FEWEST_STEPS_TO_ESTIMATE = 10
_UNREAD = (".ckpt", ".pt", ".pth", ".bin", ".safetensors", ".distcp", ".h5", ".npz", ".npy")


@dataclass(frozen=True)
class Contents:
    """Enough about a run's files to tell whether its job must run, and what that job needs."""

    # Empty for a new run whose shards are left for its job to list.
    files_digest: str
    size: int


@dataclass(frozen=True)
class FoundRun:
    id: str
    # The run's folder, which runs that are single files share.
    path: Path
    contents: Contents
    archived: bool = False
    # False where the folder's files are now another run's.
    owns_folder: bool = True
    selection: FileSelection = field(default_factory=FileSelection)
    # The stored runs whose logs this one has taken over, each with the `record.version_of` it then had.
    replaces: dict[str, str] = field(default_factory=dict)


def bytes_to_read(files: Mapping[str, FileState]) -> int:
    return sum(state.size for name, state in files.items() if not name.endswith(_UNREAD))


def estimate_contents(run: Candidate, boundaries: Collection[str]) -> Contents | None:
    """Lists the middle and last step of each split, and takes the others to be like the middle one.

    None for a run with few steps, or with nothing in a middle one.
    """
    steps = glob("metric/*/step_*", root_dir=run.folder) if run.name is None else []
    if len(steps) < _FEWEST_STEPS_TO_ESTIMATE:
        return None
    steps.sort(key=lambda step: (os.path.dirname(step), len(step), step))
    others: dict[str, list[str]] = {}
    for split in (list(group) for _, group in groupby(steps, os.path.dirname)):
        middle = split[len(split) // 2]
        others[middle] = [step for step in split[:-1] if step != middle]
    without = (*run.selection.without, "batch_info", *chain(*others.values()))
    files = list_selection(run.folder, replace(run.selection, without=without), boundaries).files
    size = bytes_to_read(files)
    for middle, alike in others.items():
        if not (each := sum(state.size for name, state in files.items() if name.startswith(f"{middle}/"))):
            return None
        size += len(alike) * each
    return Contents("", size)


def listing_of(run: FoundRun, boundaries: Collection[str]) -> Listing:
    """The run's files as they are now. `boundaries` are those of the survey that found it."""
    return list_selection(run.path, run.selection, boundaries) if run.owns_folder else Listing(run.path)


def list_selection(folder: Path, selection: FileSelection, boundaries: Collection[str]) -> Listing:
    if selection.name is None:
        taken = {f"{folder}/{name}" for name in selection.without}
        listing = replace(
            list_run(folder, taken.union(boundaries) if taken else boundaries), part=selection.part
        )
        for name in selection.without:
            listing.files.pop(name, None)
    else:
        listing = Listing(folder, part=selection.part)
    for name in (*selection.only, *selection.joined):
        with suppress(OSError):
            _add(listing, name, boundaries)
    # A database changes whenever any of its runs does, or not at all while its write-ahead log grows.
    for name in [name for name in listing.files if name.endswith(".db-wal")]:
        if (database := listing.files.get(name.removesuffix("-wal"))) and listing.files[name].size:
            listing.files[name.removesuffix("-wal")] = listing.files[name]._replace(size=database.size)
    if selection.part_state:
        for name in filter(DATABASE.search, listing.files):
            listing.files[name] = FileState(_DATABASE_HEADER_BYTES, *selection.part_state)
    return listing


def _add(listing: Listing, name: str, boundaries: Collection[str]) -> None:
    path = absolute(listing.folder, name)
    state = os.stat(path)
    if S_ISREG(state.st_mode):
        listing.files[name] = FileState(state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    elif S_ISDIR(state.st_mode):
        below = list_run(path, boundaries)
        listing.files.update({f"{name}/{file}": state for file, state in below.files.items()})
        listing.links.update({f"{name}/{link}": f"{name}/{to}" for link, to in below.links.items()})
        listing.problems.extend(replace(problem, file=f"{name}/{problem.file}") for problem in below.problems)
