"""Shortening one curve to what a page or a tracking server can hold."""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runsift.settings.curves import Reduction

# A histogram of fewer points shows nothing, and more windows than this cannot be told apart in a plot.
HISTOGRAM_POINTS = 20
HISTOGRAM_WINDOWS = 200


def reduce(points: pl.DataFrame, reduction: Reduction, limit: int | None = None) -> pl.DataFrame:
    """At most `reduction.points` rows, or `limit` if that is fewer, in the order of `step`.

    `points` is one curve, with `step`, `value` and any other columns, which are carried along.
    `extremes` and `every_nth` return some of its rows. `windows` returns each window's last row, with
    `value` the mean, and `first_step`, `n`, `n_nonfinite`, `median`, `min` and `max`; the statistics are
    over finite values, and NaN without any. `histograms` adds `counts`: equal bins from `min` to `max`.
    """
    rows = max(min(reduction.points, limit or reduction.points), 6)
    if not points["step"].is_sorted():
        points = points.sort("step", maintain_order=True)
    if reduction.method == "windows":
        return _summaries(points, rows)
    if reduction.method == "histograms":
        windows = min(rows, HISTOGRAM_WINDOWS, max(len(points) // HISTOGRAM_POINTS, 1))
        return _summaries(points, windows, reduction.bins)
    if len(points) <= rows:
        return points
    if reduction.method == "every_nth":
        stride = -(-(len(points) - 1) // (rows - 1))
        return points[np.append(np.arange(0, len(points) - 1, stride), len(points) - 1)]
    return points[_extremes(points["value"].to_numpy(), rows)]


def _edges(length: int, windows: int) -> NDArray[np.int64]:
    windows = min(windows, length)
    return np.arange(windows + 1) * length // max(windows, 1)


def _extremes(values: NDArray[np.float64], rows: int) -> list[int]:
    """Both ends, and of each window the lowest, the highest, the first NaN and the first infinity."""
    all_finite = bool(np.isfinite(values).all())
    edges = _edges(len(values), (rows - 2) // (2 if all_finite else 4)).tolist()
    kept = {0, len(values) - 1}
    for start, stop in pairwise(edges):
        window = values[start:stop]
        if all_finite:
            found = [window.argmin(), window.argmax()]
        else:
            found = [kind.argmax() for kind in (np.isnan(window), np.isinf(window)) if kind.any()]
            if len(finite := np.flatnonzero(np.isfinite(window))):
                found += [finite[window[finite].argmin()], finite[window[finite].argmax()]]
        kept.update(start + int(index) for index in found)
    return sorted(kept)


def _summaries(points: pl.DataFrame, windows: int, bins: int | None = None) -> pl.DataFrame:
    values = points["value"].to_numpy()
    edges = _edges(len(points), windows)
    statistics = np.full((len(edges) - 1, 4), np.nan)
    n_finite = np.zeros(len(edges) - 1, np.int64)
    counts = np.zeros((len(edges) - 1, bins or 1), np.int64)
    for index, window in enumerate(np.split(values, edges[1:-1]) if len(values) else []):
        finite = np.sort(window[np.isfinite(window)])
        n = n_finite[index] = len(finite)
        if not n:
            continue
        # Dividing first keeps the sums and spans of a diverging run from overflowing.
        low, high = finite[0], finite[-1]
        median = finite[(n - 1) // 2] / 2 + finite[n // 2] / 2
        statistics[index] = min(max((finite / n).sum(), low), high), median, low, high
        if bins:
            place = (finite / 2 - low / 2) / ((high / 2 - low / 2) or 1)
            counts[index] = np.bincount(np.minimum((place * bins).astype(int), bins - 1), minlength=bins)
    summaries = points[edges[1:] - 1].with_columns(
        first_step=points["step"].gather(edges[:-1]),
        n=np.diff(edges),
        n_nonfinite=np.diff(edges) - n_finite,
        **dict(zip(("value", "median", "min", "max"), statistics.T, strict=True)),
    )
    if bins:
        return summaries.with_columns(pl.Series("counts", counts.tolist(), pl.List(pl.Int64)))
    return summaries
