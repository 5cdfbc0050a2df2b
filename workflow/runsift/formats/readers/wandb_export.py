"""W&B's CSV of a chart: its axis, then a column `RUN - KEY` for each line. Each run is a part."""

from __future__ import annotations

import math
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head, read_head
from runsift.formats.parts import RunPart, chosen, named_parts
from runsift.formats.source import CUT_SHORT, read_lines
from runsift.formats.tabular.header import BLANKS
from runsift.logfiles.delimited import number, split
from runsift.problems import InputError

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_BOUNDS = ("__MIN", "__MAX")
_UNITS = {"epoch": r"epochs?", "step": r"_?(global_?)?steps?|iter(ations?)?|updates?|\w*_?(time|env_?)steps?"}
_TITLE_LINES = 5


def recognise(head: Head) -> bool:
    return _header(head.lines, head.path) is not None


def parts(path: Path) -> list[RunPart]:
    header, _, _ = _header_of(path)
    return named_parts(_columns(header))


def read(path: Path, reading: Reading) -> None:
    import polars as pl

    header, separator, header_line = _header_of(path)
    runs = _columns(header)
    run = chosen(reading.options.part, list(runs))
    reading.environment = {"name": run}
    columns = dict(runs[run])
    axis, unit = _axis(header, columns.pop("_step", None))
    if unit == "row":
        reading.report("No column counts steps, so the points are numbered in order.", 1, "info")
    counts: Counter[str] = Counter()
    for piece in read_lines(path, reading):
        points = []
        for line, text in enumerate(piece.lines, piece.first_line):
            if line <= header_line or not any(cells := split(text, separator)):
                continue
            if len(cells) != len(header):
                reading.report(
                    "The row is left out: its length is not the header's." if piece.ended else CUT_SHORT, line
                )
                continue
            for key, column in columns.items():
                step, value = counts[key] if unit == "row" else number(cells[axis]), number(cells[column])
                if value is not None and step is not None and abs(step) < 2**62:
                    counts[key] += 1
                    points.append((key, math.floor(step), step if unit == "epoch" else None, value))
                elif cells[column].lower() not in BLANKS:
                    reading.report(f"The value of {key} or its step is no number, and is left out.", line)
        schema = {"key": pl.String, "step": pl.Int64, "epoch": pl.Float64, "value": pl.Float64}
        reading.add_points(pl.DataFrame(points, schema, orient="row").with_columns(step_unit=pl.lit(unit)))


def _axis(header: list[str], step_column: int | None) -> tuple[int, str]:
    """The column that counts the steps, and their unit. On another axis, W&B adds each run's own step."""
    for column, name in enumerate(header):
        for unit, pattern in _UNITS.items() if " - " not in name else ():
            if re.fullmatch(pattern, name.rpartition("/")[2], re.IGNORECASE):
                return column, unit
    return (0, "row") if step_column is None else (step_column, "step")


def _header(lines: list[str], path: Path) -> tuple[list[str], str, int] | None:
    """The header's cells, the separator and the number of its line."""
    is_named = path.name.lower().startswith("wandb_export")
    for line, text in enumerate(lines[:_TITLE_LINES], 1):
        for separator in ",;\t" if " - " in text and (is_named or "__MIN" in text.upper()) else "":
            cells = split(text, separator)
            if len(cells) > 1 and 2 * sum(" - " in cell for cell in cells) >= len(cells):
                return cells, separator, line
    return None


def _header_of(path: Path) -> tuple[list[str], str, int]:
    try:
        header = _header(read_head(path).lines, path)
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}.") from None
    if header is None:
        raise InputError("It has no columns named `RUN - KEY`.")
    return header


def _columns(header: list[str]) -> dict[str, dict[str, int]]:
    """Each run's columns by key. A second run of the same name gets a number."""
    runs: dict[str, dict[str, int]] = {}
    seen: Counter[str] = Counter()
    for column, name in enumerate(header):
        if " - " in name and not name.upper().endswith(_BOUNDS):
            run, _, key = name.rpartition(" - ")
            seen[name] += 1
            runs.setdefault(run if seen[name] == 1 else f"{run} ({seen[name]})", {})[key] = column
    return runs
