"""Results worked out from stored files, kept until those files change."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from runsift import __version__
from runsift.digest import digest
from runsift.store.layout import Layout, read_json


class Memo:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._folder = layout.state / "compare"
        self._used: set[str] = set()
        # An edited checkout keeps its version number.
        self._code = digest(__version__, _states(sorted(Path(__file__).parent.glob("*.py"))))

    def get(self, files: Iterable[Path], inputs: object, compute: Callable[[], Any]) -> Any:
        """`compute` gives JSON-like data, and depends on `files` and `inputs` alone."""
        path = self._folder / f"{digest(self._code, _states(files), inputs)}.json"
        self._used.add(path.name)
        with suppress(ValueError):
            if (known := read_json(path)) is not None:
                return known
        self._layout.write_json(path, compute())
        return read_json(path)

    def forget_unused(self) -> None:
        for path in self._folder.glob("*.json"):
            if path.name not in self._used:
                path.unlink(missing_ok=True)


def _states(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    states = []
    for file in files:
        with suppress(FileNotFoundError):
            state = file.stat()
            states.append((str(file), state.st_size, state.st_ctime_ns))
    return states
