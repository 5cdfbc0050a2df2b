"""Matching runs with the patterns of `include` and `exclude`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path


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
