"""Results of comparing, kept until what they were worked out from changes."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json, to_json

from runsift.store.frames import write_frame
from runsift.store.freshness import file_states, fingerprint
from runsift.store.layout import Layout

_COLUMNS = {"key": pl.String, "json": pl.String, "parts": pl.String}
# Gives the result of some work, for which it may pickle it and have another process do it.
Helper = Callable[[Callable[[], object]], object]


class Memo:
    """A cache of JSON results in the results folder. Only `save` writes."""

    def __init__(self, layout: Layout, helper: Helper | None = None) -> None:
        self._helper = helper
        self._layout, self._file = layout, layout.state / "compare.parquet"
        # Each result, and the keys of those that were asked for on the way to it.
        self._entries: dict[str, tuple[str, str]] = {}
        self._used: list[str] = []
        with suppress(OSError, pl.exceptions.PolarsError):
            keys, texts, parts = pl.read_parquet(self._file.read_bytes(), schema=_COLUMNS)
            self._entries = dict(
                zip(keys.to_list(), zip(texts.to_list(), parts.to_list(), strict=True), strict=True)
            )

    def get(self, files: Iterable[Path], inputs: object, compute: Callable[[], Any]) -> Any:
        """`compute` gives JSON-like data, and depends on `files` and `inputs` alone."""
        key = fingerprint(self._layout, "compare", file_states(files), inputs)
        if key not in self._entries:
            before = len(self._used)
            self._entries[key] = to_json(compute()).decode(), " ".join(self._used[before:])
        self._used.append(key)
        return from_json(self._entries[key][0])

    def get_with_help(self, files: Iterable[Path], inputs: object, compute: Callable[[], Any]) -> Any:
        """The same for work on samples, which can be pickled and asks this memo for nothing."""
        return self.get(files, inputs, partial(self._helper, compute) if self._helper else compute)

    def save(self) -> None:
        """Keep what was asked for, with its parts."""
        keys = {*self._used, *(part for key in self._used for part in self._entries[key][1].split())}
        rows = [(key, *self._entries[key]) for key in sorted(keys & self._entries.keys())]
        write_frame(self._layout, self._file, pl.DataFrame(rows, _COLUMNS, orient="row"))
        # Format 1 had a file for each.
        shutil.rmtree(self._layout.state / "compare", ignore_errors=True)
