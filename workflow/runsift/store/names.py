"""Finding a run by the name that a user types."""

import difflib
from collections.abc import Mapping
from pathlib import Path, PurePath

from runsift.problems import UsageError


class UnknownRunError(UsageError):
    """No run has that name."""


def find_run(name: str, paths: Mapping[str, str | Path]) -> str:
    """The id of the one run with this id, or whose folder's path ends in this name."""
    if name in paths:
        return name
    tail = PurePath(name).parts
    found = sorted(run for run, path in paths.items() if tail and PurePath(path).parts[-len(tail) :] == tail)
    if len(found) == 1:
        return found[0]
    if found:
        candidates = "".join(f"\n  {run}  ({paths[run]})" for run in found)
        raise UsageError(f"{name!r} names {len(found)} runs. Use one of these ids:{candidates}")
    nearest = difflib.get_close_matches(name, list(paths), n=5, cutoff=0)
    raise UnknownRunError(
        f"There is no run {name!r}." + (f" The nearest ids: {', '.join(nearest)}" if nearest else "")
    )
