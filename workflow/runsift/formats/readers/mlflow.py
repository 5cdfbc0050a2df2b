"""One metric of an MLflow file store: lines of `milliseconds value step`, named by its path."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head
from runsift.formats.source import CUT_SHORT, read_lines
from runsift.formats.tabular.header import may_be_torn

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

# Old clients wrote no step, and new ones may add a data set's name and digest. The copy that a logged model
# keeps has a run's id there instead, and does not match.
_LINE = r"^(?P<time>-?\d+) (?P<value>\S+)(?: (?P<step>-?\d+)(?: (?P<dataset>\S+) \S+)?)? *$"


def recognise(head: Head) -> bool:
    folder = _metrics_folder(head.path)
    if not folder or not head.lines or not (first := re.match(_LINE, head.lines[0])):
        return False
    return len(first["time"]) == 13 or (folder.parent / "meta.yaml").is_file()


def read(path: Path, reading: Reading) -> None:
    import polars as pl

    key = path.absolute().relative_to(_metrics_folder(path) or path.absolute().parent).as_posix()
    previous: list[str] = []
    for piece in read_lines(path, reading):
        cells = piece.lines[-1].split(" ")
        if not piece.ended and (len(cells) < (len(previous) or 3) or may_be_torn(cells[-1], previous[-1:])):
            reading.report(CUT_SHORT, piece.first_line, "info")
            break
        previous = cells
        lines = pl.Series(piece.lines, dtype=pl.String)
        rows = lines.str.extract_groups(_LINE).struct.unnest()
        points = rows.select(
            key=pl.lit(key),
            step=pl.col("step")
            .cast(pl.Int64, strict=False)
            .fill_null(pl.int_range(pl.len()) + piece.first_line - 1),
            step_unit=pl.when(pl.col("step").is_null()).then(pl.lit("row")).otherwise(pl.lit("step")),
            stage=pl.col("dataset"),
            wall_time=pl.col("time").cast(pl.Float64, strict=False) / 1000,
            value=pl.col("value").cast(pl.Float64, strict=False),
        )
        for index in (points["value"].is_null() & (lines.str.strip_chars() != "")).arg_true().head(50):
            reading.report("The line is not `time value step` and is left out.", piece.first_line + index)
        reading.add_points(points.drop_nulls("value"))


def _metrics_folder(path: Path) -> Path | None:
    """A metric may itself be called `metrics/loss`, so the folder beside `meta.yaml` is preferred."""
    folders = [folder for folder in path.absolute().parents if folder.name == "metrics"]
    return next((folder for folder in folders if (folder.parent / "meta.yaml").is_file()), None) or next(
        iter(folders), None
    )
