"""A run's files as they were before any of them was read."""

import os
import re
import stat
from array import array
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from runsift.problems import Problem

NEVER_LOGS = frozenset(
    {
        ".git",
        ".snakemake",
        ".venv",
        ".ipynb_checkpoints",
        ".trash",
        "__pycache__",
        "node_modules",
        "site-packages",
    }
)
# A run often links to its inputs, which can be millions of files.
_LINKED_INPUTS = frozenset({"data", "dataset", "datasets", "code", "src", "venv"})
SHARD = re.compile(r"/metric/[^/]++/step_\d++/[^/]++/.*_rank\d++\.(?:csv|txt)$")


class FileState(NamedTuple):
    size: int
    mtime_ns: int
    # Unlike the modification time, no tool can set this back after replacing a file.
    ctime_ns: int


@dataclass(frozen=True)
class Listing:
    """Regular files by their path relative to `folder`. It is empty for a run whose logs are gone."""

    folder: Path
    files: dict[str, FileState] = field(default_factory=dict)
    # Links to what is already in `files` or among its folders: path of the link -> path of the target.
    links: dict[str, str] = field(default_factory=dict)
    folder_times: dict[str, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # Which run this is, in those of its files that hold several.
    part: str | None = None

    @cached_property
    def without_shards(self) -> dict[str, FileState]:
        """Most files of a large run are the shards in its `metric/`, which concern one stage alone."""
        return {name: state for name, state in self.files.items() if not SHARD.match(f"/{name}")}

    def packed(self, names: Sequence[str]) -> bytes:
        """These files' names and states, for a digest. JSON would take half as long as listing them did."""
        states = array("q", chain.from_iterable(map(self.files.__getitem__, names)))
        return "\0".join(names).encode() + states.tobytes()


def list_run(folder: Path, skip: Collection[str] = ()) -> Listing:
    """Stat every file once. `skip` holds real paths of folders that belong to something else."""
    walk = _Walk(folder, skip)
    walk.add_tree(walk.root, "")
    # Links come last, so that whatever has a real place in the run is listed under that name.
    while walk.links:
        batch, walk.links = sorted(walk.links), []
        for name, path in batch:
            walk.add_link(name, path)
    listing = walk.listing
    for name in [name for name in listing.files if not name.isascii() and printable(name) != name]:
        del listing.files[name]
        listing.problems.append(
            Problem(printable(name), "Its name is not UTF-8, so it was not read.", "info")
        )
    return listing


class _Walk:
    """Fills a listing, and visits each real path once."""

    def __init__(self, folder: Path, skip: Collection[str]) -> None:
        self.listing = Listing(folder)
        self.root = os.path.realpath(folder)
        self.skip = skip
        # Real path -> its name in the listing.
        self.seen: dict[str, str] = {}
        self.links: list[tuple[str, str]] = []

    def add_tree(self, path: str, name: str) -> None:
        pending = [(path, name)]
        while pending:
            path, name = pending.pop()
            if path in self.seen or (path in self.skip and path != self.root):
                continue
            self.seen[path] = name
            try:
                self._add_folder(path, name, pending)
            except FileNotFoundError:
                pass
            except OSError as error:
                problem = Problem(name or ".", f"Cannot list it: {error.strerror}.", "error")
                self.listing.problems.append(problem)

    def _add_folder(self, path: str, name: str, pending: list[tuple[str, str]]) -> None:
        prefix = f"{name}/" if name else ""
        self.listing.folder_times[name] = os.stat(path).st_mtime_ns
        with os.scandir(path) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    self._add_file(entry, prefix + entry.name)
                elif entry.is_symlink():
                    self.links.append((prefix + entry.name, entry.path))
                elif entry.is_dir() and entry.name not in NEVER_LOGS:
                    pending.append((entry.path, prefix + entry.name))

    def _add_file(self, entry: os.DirEntry[str] | Path, name: str) -> None:
        try:
            state = entry.stat()
        except FileNotFoundError:
            return
        # The class's own constructor is Python code, and a tenth of the time that listing takes.
        self.listing.files[name] = tuple.__new__(
            FileState, (state.st_size, state.st_mtime_ns, state.st_ctime_ns)
        )

    def add_link(self, name: str, path: str) -> None:
        target, seen = os.path.realpath(path), self.seen
        try:
            mode = os.stat(target).st_mode
        except OSError:
            return
        parent, base = os.path.split(target)
        above = map(str, (Path(target), *Path(target).parents))
        owners = (folder for folder in above if folder == self.root or folder in self.skip)
        if next(owners, self.root) != self.root:
            return
        if target in seen:
            self.listing.links[name] = seen[target]
        elif stat.S_ISDIR(mode):
            if not Path(self.root).is_relative_to(target) and name.lower() not in _LINKED_INPUTS:
                self.add_tree(target, name)
        elif parent in seen and (twin := f"{seen[parent]}/{base}".lstrip("/")) in self.listing.files:
            self.listing.links[name] = twin
        elif stat.S_ISREG(mode):
            seen[target] = name
            self._add_file(Path(target), name)


def is_unchanged(folder: Path, folder_times: Mapping[str, int], files: Mapping[str, Sequence[int]]) -> bool:
    """Whether no folder has gained or lost an entry, and these files are in the states that were listed."""
    try:
        states = ((os.stat(f"{folder}/{name}"), then) for name, then in files.items())
        return all(
            (now.st_size, now.st_mtime_ns, now.st_ctime_ns) == tuple(then) for now, then in states
        ) and all(
            os.stat(os.path.join(folder, name)).st_mtime_ns == then for name, then in folder_times.items()
        )
    except OSError:
        return False


def printable(path: str) -> str:
    """A path as text that can be stored, even if the file system's bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
