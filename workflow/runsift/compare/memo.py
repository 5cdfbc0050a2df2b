"""Results worked out from stored files, kept until those files change."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from runsift.store.freshness import file_states, fingerprint
from runsift.store.layout import Layout, read_json


class Memo:
    """A cache of JSON results in the results folder."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._folder = layout.state / "compare"
        self._used: set[str] = set()

    def get(self, files: Iterable[Path], inputs: object, compute: Callable[[], Any]) -> Any:
        """`compute` gives JSON-like data, and depends on `files` and `inputs` alone."""
        path = self._folder / f"{fingerprint(self._layout, 'compare', file_states(files), inputs)}.json"
        self._used.add(path.name)
        with suppress(ValueError):
            if (known := read_json(path)) is not None:
                return known
        text = json.dumps(compute())
        self._layout.write_bytes(path, text.encode())
        return json.loads(text)

    def forget_unused(self) -> None:
        for path in self._folder.glob("*.json"):
            if path.name not in self._used:
                path.unlink(missing_ok=True)
