"""Finding runs by the names and patterns that users type."""

import difflib
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from runsift.problems import UsageError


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
    raise UsageError(
        f"There is no run {name!r}." + (f" The nearest ids: {', '.join(nearest)}" if nearest else "")
    )


def matches(run: str, path: Path, roots: Iterable[Path], patterns: Iterable[str]) -> bool:
    """Whether a pattern fits the run's id, or any stretch of the folders from its root down to it."""
    root = next((root for root in roots if root in path.parents), path.parent)
    parts = path.relative_to(root).parts
    stretches = ["/".join(parts[i:j]) for j in range(1, len(parts) + 1) for i in range(j)]
    # Folders above the root count only for an absolute pattern: `*test*` must not match /home/tester.
    relative = [run, *stretches, *(f"/{stretch}" for stretch in stretches)]
    absolute = [str(path), *map(str, path.parents)]
    return any(
        pattern in (name, f"{name}/") or fnmatchcase(name, pattern.rstrip("/"))
        for pattern in patterns
        for name in (absolute if pattern.startswith("/") else relative)
    )
