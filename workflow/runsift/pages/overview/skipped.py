"""The entry page's list of the files that could be logs and were not read."""

import os

from runsift.pages.markup import Cell, Html, code, fold, join, left_out, numeric, prose, section, table
from runsift.pages.views import Overview
from runsift.text import plural

MOST_ROWS = 150
_ROWS_IN_VIEW = 10


def skipped(report: Overview) -> Html:
    found = report.read("skipped").sort("files", descending=True, maintain_order=True)
    if found.is_empty():
        return section("Files not read")
    top = os.path.commonpath([*map(os.path.dirname, found["path"]), *report.read("runs")["path"]])
    rows = [
        (
            Cell(code(os.path.relpath(row["path"], top)), kind="name"),
            Cell(report.link(row["run"]), kind="name") if row["run"] else "",
            numeric(row["files"], f"{row['files']:,}"),
            Cell(prose(row["reason"]), kind="text"),
        )
        for row in found.head(MOST_ROWS).iter_rows(named=True)
    ]
    return section(
        "Files not read",
        fold(
            f"{plural(int(found['files'].sum()), 'file')} under {top}",
            table(("File or folder", "Run", "Files", "Why"), rows, "stacked"),
            left_out(MOST_ROWS, len(found), "rows", "tables/skipped.parquet"),
            opened=len(found) <= _ROWS_IN_VIEW,
        ),
        lead=join([code("runsift explain PATH"), " tells what a file is taken for, and what changes that."]),
    )
