"""A run's files as they were before any of them was read."""

import hashlib
import os
import stat
from collections.abc import Collection
from dataclasses import dataclass, field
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
_END_BYTES = 2**16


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


def list_run(folder: Path, skip: Collection[str] = ()) -> Listing:
    """Stat every file once. `skip` holds real paths of folders that belong to something else."""
    listing = Listing(folder)
    seen = dict.fromkeys(skip, "")
    links: list[tuple[str, str]] = []

    def add_tree(path: str, name: str) -> None:
        pending = [(path, name)]
        while pending:
            path, name = pending.pop()
            if path in seen:
                continue
            seen[path] = name
            prefix = f"{name}/" if name else ""
            try:
                listing.folder_times[name] = os.stat(path).st_mtime_ns
                with os.scandir(path) as entries:
                    for entry in entries:
                        if entry.is_file(follow_symlinks=False):
                            add_file(entry, prefix + entry.name)
                        elif entry.is_symlink():
                            links.append((prefix + entry.name, entry.path))
                        elif entry.is_dir() and entry.name not in NEVER_LOGS:
                            pending.append((entry.path, prefix + entry.name))
            except FileNotFoundError:
                pass
            except OSError as error:
                listing.problems.append(Problem(name or ".", f"Cannot list it: {error.strerror}.", "error"))

    def add_file(entry: os.DirEntry[str] | Path, name: str) -> None:
        try:
            state = entry.stat()
        except FileNotFoundError:
            return
        listing.files[name] = FileState(state.st_size, state.st_mtime_ns, state.st_ctime_ns)

    def add_link(name: str, path: str) -> None:
        target = os.path.realpath(path)
        try:
            mode = os.stat(target).st_mode
        except OSError:
            return
        parent, base = os.path.split(target)
        owner = next((str(p) for p in (Path(target), *Path(target).parents) if str(p) in owners), root)
        if owner != root:
            return
        if target in seen:
            listing.links[name] = seen[target]
        elif stat.S_ISDIR(mode):
            if not Path(root).is_relative_to(target) and name.lower() not in _LINKED_INPUTS:
                add_tree(target, name)
        elif parent in seen and (twin := f"{seen[parent]}/{base}".lstrip("/")) in listing.files:
            listing.links[name] = twin
        elif stat.S_ISREG(mode):
            seen[target] = name
            add_file(Path(target), name)

    root = os.path.realpath(folder)
    owners = {root, *skip}
    seen.pop(root, None)
    add_tree(root, "")
    # Links come last, so that whatever has a real place in the run is listed under that name.
    while links:
        batch = sorted(links)
        links.clear()
        for name, path in batch:
            add_link(name, path)
    for name in [name for name in listing.files if not name.isascii() and printable(name) != name]:
        del listing.files[name]
        listing.problems.append(
            Problem(printable(name), "Its name is not UTF-8, so it was not read.", "info")
        )
    return listing


def ends_digest(path: Path, size: int) -> str:
    """A digest of both ends of a file's first `size` bytes, which appending leaves as it is."""
    length = min(size, _END_BYTES)
    with open(path, "rb") as file:
        head = file.read(length)
        file.seek(size - length)
        return hashlib.sha256(head + file.read(length)).hexdigest()[:16]


def printable(path: str) -> str:
    """A path as text that can be stored, even if the file system's bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
