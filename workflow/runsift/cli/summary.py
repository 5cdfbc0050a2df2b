"""The last lines of a build."""

import polars as pl

from runsift.cli import status
from runsift.store.frames import scan_table
from runsift.store.layout import Layout
from runsift.text import plural


def summary(layout: Layout, with_pages: bool) -> str:
    """The runs that need attention, how many files were not read, and last where the results are."""
    *lines, where = status.summary(layout, with_pages).split("\n")
    if unread := scan_table(layout, "skipped").select(pl.col("files").sum()).collect().item():
        lines.append(f"Not read: {plural(unread, 'file')}. {layout.table('skipped')} says which and why.")
    return "\n".join([*lines, where])
