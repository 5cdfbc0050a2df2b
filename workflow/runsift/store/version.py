"""The format version of a results folder."""

from runsift.problems import UsageError
from runsift.store.layout import Layout, read_json

FORMAT = 2
FILE = "runsift-format.json"


def check(layout: Layout) -> None:
    """Refuse a folder that a later release wrote, before anything reads or changes it."""
    found = read_json(layout.root / FILE, {"format": FORMAT})["format"]
    if found > FORMAT:
        raise UsageError(
            f"{layout.root} is in format {found}, but this runsift knows only up to {FORMAT}. Upgrade it."
        )


def record(layout: Layout) -> None:
    layout.write_json(layout.root / FILE, {"format": FORMAT})
