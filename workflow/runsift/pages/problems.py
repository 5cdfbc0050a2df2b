"""Input that could not be used as it stands."""

from collections.abc import Callable

import polars as pl

from runsift.pages import words
from runsift.pages.markup import Cell, Html, badge, code, join, left_out, prose, table
from runsift.problems import SEVERITIES

MOST_ROWS = 150


def problem_table(problems: pl.DataFrame, link: Callable[[str], Html] | None = None) -> Html:
    """The gravest first. A message that a run has for many files takes one row."""
    merged = (
        problems.group_by("run", "severity", "message", maintain_order=True)
        .agg(pl.col("file", "line").first(), count=pl.len())
        .sort(pl.col("severity").cast(pl.Enum(SEVERITIES)), descending=True, maintain_order=True)
    )
    rows = []
    for row in merged.head(MOST_ROWS).iter_rows(named=True):
        place = row["file"] and (f"{row['file']}:{row['line']}" if row["line"] else row["file"])
        more = f"and {row['count'] - 1:,} more" if row["count"] > 1 else None
        message = Cell(prose(words.shorten(row["message"], 600)), kind="text")
        run = Cell(link(row["run"]), kind="name") if link and row["run"] else ""
        rows.append((badge(row["severity"]), run, message, Cell(code(place), kind="name", below=more)))
    return join(
        [
            table(("Severity", "Run", "Problem", "File"), rows, "stacked"),
            left_out(MOST_ROWS, len(merged), "problems", "tables/problems.parquet"),
        ]
    )
