"""JSON lines with a key that names each row's run or model. Each name is a part."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head
from runsift.formats.parts import RunPart, chosen, named_parts, run_column, runs_among, small_text
from runsift.formats.readers import jsonl
from runsift.formats.tabular import names

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_MAY_NAME_RUNS = re.compile(rf'"({"|".join(names.RUNS)})": ?"')


def recognise(head: Head) -> bool:
    return bool(_MAY_NAME_RUNS.search(head.text)) and jsonl.recognise(head) and len(_runs(head.path)) > 1


def parts(path: Path) -> list[RunPart]:
    return named_parts(_runs(path))


def read(path: Path, reading: Reading) -> None:
    reading.environment = {"name": chosen(reading.options.part, _runs(path))}
    jsonl.read(path, reading)


def _runs(path: Path) -> list[str]:
    rows = jsonl.rows_in(small_text(path).split("\n"))
    column = run_column({names.plain(key) for row in rows for key in row})
    cells = [row.get(column) for row in rows] if column else []
    return (
        runs_among(column, [cell.strip() if isinstance(cell, str) else "" for cell in cells])
        if column
        else []
    )
