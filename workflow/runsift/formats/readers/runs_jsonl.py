"""JSON lines with keys that name each row's training, such as `model` and `seed`. Each is a part."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head, read_head
from runsift.formats.parts import RunPart, labelled_parts, labels_of, lines_of, settings_of
from runsift.formats.readers import jsonl
from runsift.formats.tabular import names
from runsift.formats.tabular.runs import axis_column, label_columns, runs_in_rows
from runsift.logfiles.flatten import encodable

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_SAMPLED_LINES = 20


def recognise(head: Head) -> bool:
    if not label_columns(list(_keys(head))) or not jsonl.recognise(head):
        return False
    return bool(labels_of(head.options.part) or parts(head.path))


def parts(path: Path) -> list[RunPart]:
    keys = _keys(read_head(path))
    header = list(keys)
    if not (columns := label_columns(header)):
        return []
    wanted = [keys[name] for name in (axis_column(header), *columns)]
    return labelled_parts(runs_in_rows(header, _cells(path, wanted)))


def read(path: Path, reading: Reading) -> None:
    reading.config = settings_of(labels_of(reading.options.part), path)
    jsonl.read(path, reading)


def _keys(head: Head) -> dict[str, str]:
    """Those of the first rows that count steps, by their plain names."""
    rows = (row for row in jsonl.rows_in(head.lines[:_SAMPLED_LINES]) if any(map(names.is_axis, row)))
    return {names.plain(key): key for row in rows for key in row}


def _cells(path: Path, keys: list[str]) -> Iterator[tuple[str, ...]]:
    for line in lines_of(path):
        for row in jsonl.rows_in([line]):
            values = (row.get(key, "") for key in keys)
            yield tuple(
                encodable(v.strip()) if isinstance(v, str) else repr(v).removesuffix(".0") for v in values
            )
