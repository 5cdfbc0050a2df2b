"""The description of one training tool.

A path pattern is one regular expression for each of its parts, joined by `/`. Each must match a whole name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# job      a launcher's folder: all below it is one run, whatever wrote it, except another job's folder
# run      one training: never part of a run around it, unless that is a job
# session  one start of one logger: part of the run around it, or a run where there is none
# ignored  looks like a run and is none
FolderKind = Literal["job", "run", "session", "ignored"]


@dataclass(frozen=True)
class Sign:
    """A file, at any depth in a run, that shows which tool wrote the run."""

    path: str
    # A regular expression to find in the file's first 32 kB.
    contains: str | None = None
    # A path pattern that another file of the run must match.
    along_with: str | None = None


@dataclass(frozen=True)
class Boundary:
    """A kind of folder that the tool makes. It applies where `named`, `holds` and `test` all do."""

    kind: FolderKind
    # A pattern for the end of the folder's own path.
    named: str | None = None
    # Path patterns from the folder down, each of which must match a file or a folder.
    holds: tuple[str, ...] = ()
    test: Callable[[Path], bool] | None = None
    # Sub-folders with such a name belong to the run and are not searched for other runs.
    parts: str = ".*"
    # Why an ignored folder is left out, for the table `skipped`.
    reason: str = ""


@dataclass(frozen=True)
class Trainer:
    """The conventions of one tool. Every field but `name` is optional."""

    # As in the `trainer` column of `runs`.
    name: str
    # As people write it.
    title: str = ""
    # Any one of them identifies the tool.
    signs: tuple[Sign, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
