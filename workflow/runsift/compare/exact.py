"""Exact tests for metrics whose values are all 0 or 1. Arrays hold one column or entry a channel."""

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Counts = NDArray[np.int64]


def is_binary(*arrays: _Floats) -> NDArray[np.bool_]:
    """Missing values aside. The first row rules out most channels, so the rest is seldom read."""

    def holds(values: _Floats) -> NDArray[np.bool_]:
        return np.asarray(((values == 0) | (values == 1) | np.isnan(values)).all(axis=0))

    found = holds(arrays[0][:1])
    for values in arrays if found.any() else ():
        found &= holds(values)
    return found


def sign_test(up: _Counts, down: _Counts) -> _Floats:
    """Two-sided. On the discordant samples of a 0/1 metric, this is McNemar's exact test."""
    from scipy.special import bdtr

    return np.asarray(np.minimum(2 * bdtr(np.minimum(up, down), up + down, 0.5), 1))


def net_gain_interval(up: _Counts, down: _Counts, alpha: float) -> tuple[_Floats, _Floats]:
    """Clopper and Pearson's interval for `up - down`. It excludes zero when `sign_test` rejects."""
    from scipy.special import betaincinv

    def lowest(wins: _Counts, losses: _Counts) -> _Floats:
        share = np.where(wins > 0, betaincinv(np.maximum(wins, 1), losses + 1, alpha / 2), 0)
        return np.asarray((2 * share - 1) * (wins + losses))

    return lowest(up, down), -lowest(down, up)


def fisher_test(run: _Floats, baseline: _Floats) -> _Floats:
    """Two-sided, by doubling the smaller tail, for two independent sets of rows."""
    from scipy.stats import hypergeom

    ones = (run == 1).sum(axis=0)
    table = len(run) + len(baseline), ones + (baseline == 1).sum(axis=0), len(run)
    return np.asarray(
        np.minimum(2 * np.minimum(hypergeom.cdf(ones, *table), hypergeom.sf(ones - 1, *table)), 1)
    )
