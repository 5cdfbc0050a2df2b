"""Whether two lines are the same sample, and how likely such a match is by chance."""

from fractions import Fraction

import numpy as np

from runsift.shards.model import Floats, Ints

# Twins usually agree to 1e-6. A looser match still counts, but for less: see `repeat_from`.
TOLERANCE = 1e-3
CLOSE = 3e-6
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


def repeat_from(rows: Floats, size: int, scale: Floats, bits: float) -> bool:
    """Whether the rows from `size` on repeat the first ones, as chance would once in 2**`bits` times."""
    gaps = distance(rows[size:], rows[np.arange(len(rows) - size) % size], scale)
    if gaps.max() > TOLERANCE:
        return False
    others, pairs = rows[: min(size, 128)], min(size, len(gaps), 32)
    apart = distance(others[:pairs, None], others[None], scale)
    near = apart <= np.maximum(2 * gaps[:pairs], CLOSE)[:, None]
    for index, alike in enumerate(near):
        # A tie in a column of few values is worth little, and a value that came before nothing.
        if not alike[:index].any():
            rarity = _by_chance(rows[index], gaps[index], apart[index][~alike]) if alike.sum() == 1 else 1
            bits += np.log2(alike.mean() * rarity)
    # Even round numbers identify samples if no two are equal.
    return bool(bits <= 0 or (not gaps.any() and 8 <= size == len(np.unique(rows, axis=0))))


def twins_of(rows: Floats, index: int, most: int) -> Ints:
    """The other rows that equal this one, unless it is a common value or chance would do as much."""
    apart = distance(rows, rows[index])
    alike = apart <= CLOSE
    if not 1 < alike.sum() <= most or _by_chance(rows[index], apart[alike].max(), apart[~alike]) > 1e-3:
        return np.empty(0, np.int64)
    alike[index] = False
    return np.flatnonzero(alike)


def restarts(values: Floats) -> list[int]:
    """Positions at which one file goes through its opening lines again."""
    again = (np.flatnonzero(distance(values[1:], values[:1]) <= CLOSE) + 1).tolist()
    if not again or _is_periodic(values[:256]):
        return []
    certain = twins_of(values, 0, 32).tolist()
    is_fine = resolution(values[0]) < 1 and len(again) < 32
    second = distance(values[1:], values[1]) <= CLOSE

    def opens_again(at: int) -> bool:
        """Coarse values tell only if a long stretch comes again."""
        count = min(4 if is_fine else 64, at, len(values) - at)
        if count < 2 or (count * values.shape[1] < 6 and not is_fine) or not second[at]:
            return False
        opening = values[:count]
        return distance(values[at : at + count], opening).max() <= CLOSE and is_telling(opening, 1)

    return [at for at in again if at in certain or opens_again(at)]


def are_alike(readings: list[list[Floats]]) -> bool:
    """Whether all have the same values of each metric, in whatever order."""
    ordered = [[np.sort(rows, axis=0) for rows in reading] for reading in readings if len(readings) > 1]
    pairs = [pair for other in ordered[1:] for pair in zip(ordered[0], other, strict=False)]
    return all(a.shape == b.shape and np.allclose(a, b, 1e-5, 0, equal_nan=True) for a, b in pairs)


def is_telling(rows: Floats, copies: int) -> bool:
    """Whether these very lines could hardly come so many more times by chance."""
    distinct = len(np.unique(rows, axis=0))
    is_fine = distinct > 1 and resolution(rows[0]) * resolution(rows[-1]) < 1e-4
    if _is_periodic(rows):
        return False
    if is_fine or distinct >= max(4, len(rows) // 2):
        return True
    # Sorted classes are alike on all ranks of a sampler too, but they seldom change.
    changes = np.count_nonzero(distance(rows[1:], rows[:-1]))
    return bool(changes >= 4 and changes * copies >= 10)


def _is_periodic(rows: Floats) -> bool:
    """Whether a few values go round and round, as they do where the data set is ordered that way."""
    periods = np.flatnonzero((rows[1 : len(rows) // 6 + 1] == rows[0]).all(axis=1)) + 1
    return any(np.array_equal(rows[period:], rows[:-period]) for period in periods)


def _by_chance(row: Floats, gap: float, others_apart: Floats) -> float:
    """How many rows would lie this near by chance, going by the nearest others."""
    if (step := resolution(row)) == 1:
        return 1.0
    nearest = np.sort(others_apart)[:4]
    count, reach = (len(nearest), nearest[-1]) if len(nearest) else (1, 1.0)
    return float(min(1.0, count * max(2 * gap, step) / reach))
