"""A table of curves with a column that names each row's run or model. Each name is a part."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head
from runsift.formats.parts import RunPart, chosen, named_parts, run_column, runs_among, small_text
from runsift.formats.readers import csv
from runsift.formats.tabular import names
from runsift.formats.tabular.header import find_opening
from runsift.logfiles.delimited import split

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_MAY_NAME_RUNS = re.compile(r"(?i)(^|[,;\t])[\" ]*(run|experiment|model)([ _]?(name|id))?[\" ]*($|[,;\t])")


def recognise(head: Head) -> bool:
    if not any(_MAY_NAME_RUNS.search(line[:10_000]) for line in head.lines[:3]) or not csv.recognise(head):
        return False
    return len(_runs(small_text(head.path))) > 1


def parts(path: Path) -> list[RunPart]:
    return named_parts(_runs(small_text(path)))


def read(path: Path, reading: Reading) -> None:
    reading.environment = {"name": chosen(reading.options.part, _runs(small_text(path)))}
    csv.read(path, reading)


def _runs(text: str) -> list[str]:
    lines = text.splitlines()
    if not (opening := find_opening(lines[:200])) or opening.two_lines:
        return []
    rows = (split(line, opening.separator) for line in lines[opening.start :])
    header = [names.plain(name) for name in next(rows)]
    if not (column := run_column(header)):
        return []
    place = header.index(column)
    cells = (row[place].strip() for row in rows if len(row) == len(header) and any(row))
    return runs_among(column, [cell for cell in cells if names.plain(cell) != column])
