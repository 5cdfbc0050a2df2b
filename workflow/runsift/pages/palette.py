"""Colours that colour-blind readers can tell apart, each with a dash pattern as a second signal."""

from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple

# From the schemes of Okabe and Ito and of Paul Tol, without those too pale for a line on white.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#d55e00", "#56b4e9", "#882255", "#999933")
DASHES = ("", "7 3", "2 2", "8 3 2 3")
INK, MUTED, GRID, ALARM = "#1c2430", "#5d6877", "#e8ebef", "#b42318"
VERDICT_COLOURS = {"better": "#1665ad", "worse": "#c2410c"}


class Style(NamedTuple):
    colour: str
    dash: str


def style(slot: int) -> Style:
    return Style(COLOURS[slot % len(COLOURS)], DASHES[slot // len(COLOURS) % len(DASHES)])


def assign_slots(known: Mapping[str, int], runs: Iterable[str]) -> dict[str, int]:
    """Runs keep their slots; new ones take the lowest that are free."""
    runs = sorted(runs)
    taken = {known[run] for run in runs if run in known}
    free = (slot for slot in count() if slot not in taken)
    return {run: known[run] if run in known else next(free) for run in runs}
