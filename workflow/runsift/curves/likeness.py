"""Whether two loggers wrote the same numbers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from runsift.curves.points import Curve, Mask, locate

SAMPLE = 64
# Ultralytics writes five significant digits.
TOLERANCE = 1e-4
Values = NDArray[np.float32]


def alike(ours: Values, theirs: Values) -> Mask:
    """Equal, but for the rounding of a number that was written with few digits."""
    with np.errstate(all="ignore"):
        same: Mask = np.isclose(ours, theirs, rtol=TOLERANCE, atol=0, equal_nan=True)
        for decimals in () if same.all() else (3, 4, 5, 6):
            same |= (ours == theirs.round(decimals)) | (theirs == ours.round(decimals))
    return same


def rounding_of(values: Values) -> NDArray[np.float64]:
    """How far printing may have moved each value: half a unit of the last decimal or significant digit."""
    finite = np.isfinite(values) & (values != 0)
    spelt = [np.format_float_scientific(value).partition("e") for value in values[finite][:SAMPLE]]
    digits = [(len(mantissa.partition(".")[2]), int(exponent)) for mantissa, _, exponent in spelt]
    decimals = max((count - exponent for count, exponent in digits), default=9)
    significant = max((count for count, _ in digits), default=9)
    magnitude = np.floor(np.log10(np.abs(np.where(finite, values, 1e-30)), dtype=np.float64))
    return np.asarray(0.5 * 10.0 ** np.maximum(-decimals, magnitude - significant))


def within(printed: Values, logged: Values, rounding: NDArray[np.float64]) -> Mask:
    with np.errstate(all="ignore"):
        return np.isclose(printed, logged, rtol=1e-6, atol=rounding, equal_nan=True)


def agreement(ours: Curve, theirs: Sequence[Curve]) -> Mask:
    """For a sample of our steps that they have too, in our order: whether any of them has our value there."""
    theirs = [curve for curve in theirs if curve.low <= ours.high and ours.low <= curve.high]
    if not theirs:
        return np.zeros(0, bool)
    steps = ours.steps
    inside = (steps >= min(curve.low for curve in theirs)) & (steps <= max(curve.high for curve in theirs))
    inside[1:] &= steps[1:] != steps[:-1]
    sample = _spread(np.flatnonzero(inside))
    shared, same = np.zeros((2, len(sample)), bool)
    values = ours.values[sample]
    for curve in theirs:
        for here, there in locate(steps[sample], curve.steps):
            shared[here] = True
            same[here] |= alike(values[here], curve.values[there])
    agreed: Mask = same[shared]
    return agreed


def mirrored(ours: Curve, theirs: Curve) -> bool:
    """Whether the two begin with the same values, at whatever steps."""
    length = min(len(ours), len(theirs), SAMPLE)
    return bool(alike(ours.values[:length], theirs.values[:length]).all())


def _spread(positions: NDArray[np.integer]) -> NDArray[np.integer]:
    if len(positions) <= SAMPLE:
        return positions
    return positions.take(np.linspace(0, len(positions) - 1, SAMPLE).astype(np.intp))
