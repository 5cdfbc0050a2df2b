"""Whether two lines are the same sample, and how likely such a match is by chance."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from runsift.shards.model import Floats, Ints

# Twins usually agree to 1e-6. A looser match still counts, but for less: see `surprise`.
TOLERANCE = 1e-3
SAME_PASS_TOLERANCE = 3e-6
_FLOAT32_STEP = 1e-7


def distance(a: Floats, b: Floats, scale: Floats | float = 0.0) -> Floats:
    """The largest relative gap over the last axis, from 0 to 1. NaN equals NaN."""
    with np.errstate(all="ignore"):
        gap = np.abs(a - b) / (np.abs(a) + np.abs(b) + scale)
    if (undefined := np.isnan(gap)).any():
        gap = np.where(undefined, ~((a == b) | (np.isnan(a) & np.isnan(b))), gap)
    return np.asarray(gap.max(axis=-1), dtype=np.float64)


def typical(rows: Floats) -> Floats:
    """Each column's usual size, which keeps rounding noise around zero from looking like a difference."""
    middle = np.sort(np.abs(rows), axis=0)[(len(rows) - 1) // 2]
    return np.where(np.isfinite(middle), middle, 0.0)


def resolution(row: Floats) -> float:
    """The finest relative step in a row's digits; 1 for counts and shares such as 0, 1 or 2/3."""
    finest = 1.0
    for value in row[np.isfinite(row) & (row != 0)][-4:].tolist():
        is_share = abs(float(Fraction(value).limit_denominator(100)) - value) <= _FLOAT32_STEP * abs(value)
        if not is_share or abs(value) > 1000:
            digits = len(f"{abs(value):.7e}".partition("e")[0].replace(".", "").rstrip("0"))
            finest = min(finest, max(10.0**-digits, _FLOAT32_STEP))
    return finest


def surprise(heads: Floats, gaps: Floats, others: Floats, scale: Floats) -> tuple[float, NDArray[np.bool_]]:
    """Bits of evidence that lines within `gaps` of `heads` are their twins, and which `others` are as near.

    `others` starts with `heads`. A tie in a column of few values is worth little, as many lines share it.
    """
    apart = distance(heads[:, None], others[None], scale)
    radius = np.maximum(2 * gaps, _FLOAT32_STEP)
    near = apart <= np.maximum(radius, SAME_PASS_TOLERANCE)[:, None]
    chance = near.sum(axis=1) / len(others)
    for index in np.flatnonzero(near.sum(axis=1) == 1):
        neighbours = np.sort(apart[index])[1:5]
        count, reach = (len(neighbours), neighbours[-1]) if len(neighbours) else (1, 1.0)
        step = resolution(heads[index])
        if step < 1:
            chance[index] *= min(1.0, count * max(radius[index], step) / reach)
    return float(-np.log2(chance).sum()), near


def is_telling(rows: Floats, copies: int) -> bool:
    """Whether so many other ranks could hardly have these very lines by chance."""
    found = labels(rows)
    distinct = len(np.unique(found))
    if distinct >= max(4, len(rows) // 2) or (
        distinct > 1 and resolution(rows[0]) * resolution(rows[-1]) < 1e-4
    ):
        return True
    # Sorted classes are alike on all ranks of a sampler too, but they seldom change.
    changes = np.count_nonzero(np.diff(found))
    return bool(changes >= 4 and changes * copies >= 10)


def labels(rows: Floats) -> Ints:
    """A number for each row, shared by rows that agree to within rounding."""
    found = np.zeros(len(rows), dtype=np.int64)
    varied = rows[:, np.flatnonzero(distance(rows.T[:, :, None], rows[0][:, None, None]).any(axis=1))]
    for column in varied.T[:: max(1, varied.shape[1] // 4)]:
        order = np.lexsort((column, found))
        ordered = column[order, None]
        is_new = (distance(ordered[1:], ordered[:-1]) > SAME_PASS_TOLERANCE) | (np.diff(found[order]) != 0)
        found[order] = np.concatenate([[0], np.cumsum(is_new)])
    return found
