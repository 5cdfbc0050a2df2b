"""What it means when a start logs at steps that earlier starts have passed."""

from enum import Enum, auto

import numpy as np

from runsift.curves.points import Mask, Steps, among

# This many old steps on either side of the new ones show how often the run logs.
CONTEXT = 64


class Overlap(Enum):
    # It goes on after them, or fills their gaps as a worker does that takes its turn.
    NONE = auto()
    # It covers their ground again.
    RESTART = auto()
    UNCLEAR = auto()


def judge(old: Steps, new: Steps, *, simultaneous: bool) -> Overlap:
    """Both are sorted and distinct. `simultaneous` says that they were written over the same period."""
    first, last = np.searchsorted(old, new[0]), np.searchsorted(old, new[-1], "right")
    before, lost = int(first), len(old) - int(first)
    old_within = old[first:last]
    old = old[max(first - CONTEXT, 0) : last + CONTEXT]
    new_within = new[np.searchsorted(new, old[0]) : np.searchsorted(new, old[-1], "right")]
    on_old, on_new = int(_covered(new_within, old).sum()), int(_covered(old_within, new).sum())
    if not on_old and not on_new:
        return Overlap.NONE
    repeats = bool(among(old_within, new).any())
    if simultaneous:
        return Overlap.UNCLEAR if repeats else Overlap.NONE
    if len(new) == 1:
        # A last evaluation or summary is often logged at the last step again.
        return Overlap.NONE if repeats and lost == 1 else Overlap.UNCLEAR
    if not on_old or not on_new or 2 * (on_old + on_new) < len(new_within) + len(old_within):
        return Overlap.UNCLEAR
    if not repeats and before < 2:
        # Interleaved from the very beginning: a restart from there would have logged at the same steps.
        return Overlap.UNCLEAR
    # One stray point is too little to give up a stretch of training for.
    return Overlap.RESTART if on_old > 1 or lost == 1 else Overlap.UNCLEAR


def _covered(steps: Steps, by: Steps) -> Mask:
    """Which steps are in `by`, or between two of its steps that have no gap between them."""
    after = np.minimum(np.searchsorted(by, steps), len(by) - 1)
    covered: Mask = by[after] == steps
    if len(by) > 1:
        inside = (after > 0) & (steps < by[after])
        covered |= inside & (by[after] - by[after - 1] < _gap(by))
    return covered


def _gap(steps: Steps) -> int:
    """The distance from which two neighbouring steps have a gap between them."""
    intervals = np.sort(np.diff(steps[:10_000]))
    usual = intervals[(len(intervals) - 1) // 2]
    # Episodes, for one, end at irregular steps.
    regular = 2 * np.count_nonzero(intervals == usual) >= len(intervals)
    return int(usual) * (2 if regular else 5)
