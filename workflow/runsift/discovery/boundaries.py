"""Applying the trainers' boundaries to a folder."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from runsift.trainers import Boundary, Trainer
from runsift.trainers.recognition import ends_with

_STRONGEST_FIRST = ("ignored", "job", "run", "session")


def boundaries_of(trainers: Sequence[Trainer]) -> list[tuple[Trainer, Boundary]]:
    pairs = [(trainer, boundary) for trainer in trainers for boundary in trainer.boundaries]
    return sorted(pairs, key=lambda pair: _STRONGEST_FIRST.index(pair[1].kind))


def applies(boundary: Boundary, path: Path, names: Collection[str]) -> bool:
    """`names` are those of the folder's entries."""
    if boundary.named and not ends_with(str(path), boundary.named):
        return False
    for pattern in boundary.holds:
        if not _holds(path, names, pattern):
            return False
    return _passes(boundary, path)


def _passes(boundary: Boundary, path: Path) -> bool:
    try:
        return boundary.test is None or boundary.test(path)
    except OSError:
        return False


def _holds(folder: Path | str, names: Collection[str], pattern: str) -> bool:
    first, _, rest = pattern.partition("/")
    for name in filter(re.compile(first).fullmatch, names):
        try:
            if not rest or _holds(f"{folder}/{name}", os.listdir(f"{folder}/{name}"), rest):
                return True
        except PermissionError:
            # Taken for a run, so that its listing reports the cause.
            return True
        except OSError:
            continue
    return False
