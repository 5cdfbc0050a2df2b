"""Joining files and folders whose names differ although they hold parts of the same series."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from runsift.curves.places import TABLES, stage_in, subject
from runsift.curves.points import Curve, FilePoints, Steps, distinct

Scope = tuple[str, ...]


def join_scopes(logs: Sequence[FilePoints]) -> None:
    _join_copies(logs)
    _join(logs, _numbered, _begin_apart)
    _join(logs, lambda scope: (stage_in("/".join(scope)),), _take_turns)


def _join_copies(logs: Sequence[FilePoints]) -> None:
    """mmengine writes one table under two names, and people keep backups."""
    fullest: dict[str, FilePoints] = {}
    for log in sorted(logs, key=lambda log: -log.piece.rows):
        if log.piece.format in TABLES and len(log.curves) > 1:
            whole = fullest.setdefault(log.piece.head, log)
            if whole.scope != log.scope and _begins_with(whole, log):
                log.scope = whole.scope


def _begins_with(whole: FilePoints, part: FilePoints) -> bool:
    return (
        whole.piece.tracks[: len(part.curves)] == part.piece.tracks
        and len(np.unique(part.value[:1000])) > len(part.curves)
        and np.array_equal(whole.value[: part.piece.rows], part.value, equal_nan=True)
    )


def _join(
    logs: Sequence[FilePoints], family: Callable[[Scope], Hashable], belong: Callable[[list[Steps]], bool]
) -> None:
    """Give one scope to those of a family that have the same main key, if its steps say they belong."""
    scopes = defaultdict(list)
    for log in logs:
        scopes[log.piece.format, log.scope].append(log)
    families: dict[Hashable, list[tuple[list[FilePoints], list[Curve]]]] = defaultdict(list)
    for (format, scope), files in scopes.items():
        curves = [curve for log in files for curve in log.curves]
        main = min(curves, key=lambda curve: (-len(curve), curve.key))
        if (name := family(scope)) is not None:
            parts = [curve for curve in curves if curve.key == main.key]
            families[format, name, main.key, main.track.unit].append((files, parts))
    for members in families.values():
        if len(members) < 2:
            continue
        if belong([distinct(np.concatenate([part.steps for part in parts])) for _, parts in members]):
            stage = stage_in("/".join(members[0][0][0].scope))
            shortest = min((files[0].scope for files, _ in members), key=lambda scope: len("".join(scope)))
            for files, _ in members:
                for log in files:
                    log.scope = (stage,) if stage else shortest
                    log.joined = True


def _numbered(scope: Scope) -> Scope | None:
    """`log_1.csv` and `log_2.csv` may be two starts; `goes_16.csv` and `goes_17.csv` are two things."""
    if not scope or not re.fullmatch(r"[0-9]*", subject(scope[-1])):
        return None
    return (*scope[:-1], scope[-1].rstrip("0123456789-_. "))


def _begin_apart(steps: list[Steps]) -> bool:
    """Separate trainings would all begin at the beginning."""
    first, *others = sorted(steps, key=lambda own: own[0])
    return all(own[0] > first[:2][-1] for own in others)


def _take_turns(steps: list[Steps]) -> bool:
    """No step is in two of them, and each has its steps in blocks."""
    together = np.concatenate(steps)
    order = np.argsort(together, kind="stable")
    if len(distinct(together[order])) < len(together):
        return False
    owner = np.repeat(np.arange(len(steps), dtype=np.uint16), [len(own) for own in steps])[order]
    return bool(np.count_nonzero(np.diff(owner)) < len(together) / 2)
