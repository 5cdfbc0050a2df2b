"""Tables with a header: Lightning, Keras, Ultralytics, per-channel logs and plain ones."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head
from runsift.formats.tabular.header import BLANKS, find_opening, is_heading, make_header
from runsift.formats.tabular.likeness import Row, holds_curves
from runsift.formats.tabular.records import join_records
from runsift.logfiles.delimited import number, split

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_SAMPLED_CELLS = 20_000


def recognise(head: Head) -> bool:
    return holds_curves(first_rows(head), head.path, head.options.step)


def first_rows(head: Head) -> list[Row] | None:
    if head.text.lstrip().startswith(("{", "[")):
        return None
    lines, whole = join_records(head.lines)
    if whole < len(lines):
        lines = join_records(head.text.splitlines()[: None if head.is_whole_file else -1])[0]
    if not (opening := find_opening(lines)):
        return None
    table = [cells for line in lines[opening.start :] if any(cells := split(line, opening.separator))]
    header = make_header(table[1], table[0]) if opening.two_lines else make_header(table[0])
    body = [cells for cells in table[1 : 4 + _SAMPLED_CELLS // len(table[0])] if not is_heading(cells)]
    return [
        {
            name: cell if (value := number(cell)) is None else value
            for name, cell in zip(header.names, cells, strict=False)
            if cell.lower() not in BLANKS
        }
        for cells in body
        if len(cells) >= len(header.names)
    ]


def read(path: Path, reading: Reading) -> None:
    from runsift.formats.tabular.delimited import read_delimited

    read_delimited(path, reading)
