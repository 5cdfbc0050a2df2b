"""Matching runs with the patterns of `include`, `exclude` and `discovery.runs`."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path


def matches(run: str, path: Path, roots: Iterable[Path], patterns: Collection[str]) -> bool:
    """Whether a pattern fits the run's id, or any stretch of the folders from its root down to it."""
    if not patterns:
        return False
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


class RunPatterns:
    """The patterns of `discovery.runs`. Each is matched with the end of a path below a root."""

    def __init__(self, patterns: Iterable[str] = (), roots: Iterable[Path] = ()) -> None:
        self.unused = dict.fromkeys(patterns)
        self._patterns, self._roots = list(self.unused), list(roots)

    def match(self, path: Path) -> str | None:
        """The first pattern that fits."""
        for pattern in self._patterns:
            if self._fits(path, pattern):
                self.unused.pop(pattern, None)
                return pattern
        return None

    def _fits(self, path: Path, pattern: str) -> bool:
        if not Path(pattern).parts:
            return path in self._roots
        if not pattern.startswith("/"):
            path = path.relative_to(next((r for r in self._roots if path.is_relative_to(r)), path.parent))
        return path.match(pattern.removeprefix("**/"))
