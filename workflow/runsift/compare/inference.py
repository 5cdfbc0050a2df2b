"""Intervals and tests for differences of means. Arrays hold one column a channel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.int64]

ALPHA = 0.05
# The same model evaluated on other hardware or ranks agrees to about this share of a value.
ROUNDING = 1e-6
# Past this skew, Hall's transformation would narrow the interval again.
_STEEPEST = 0.2


class Mean(NamedTuple):
    """Means with each independent unit's part in their error: squared parts add up to the variance."""

    value: Floats
    parts: Floats
    units: Floats
    df: Floats


class Difference(NamedTuple):
    """Run minus baseline. Whatever the data cannot give is NaN."""

    baseline_mean: Floats
    mean: Floats
    diff: Floats
    ci_low: Floats
    ci_high: Floats
    relative: Floats
    relative_low: Floats
    relative_high: Floats
    p: Floats
    n_clusters: Floats


def t_quantile(df: Floats | float) -> Floats:
    """How many standard errors a 95% interval reaches to each side."""
    # Imported late: it takes a quarter of a second, and many builds need no test.
    from scipy.special import stdtrit

    distinct, where = np.unique(df, return_inverse=True)
    return np.asarray(stdtrit(distinct, 1 - ALPHA / 2)[where].reshape(np.shape(df)))


def t_test(t: Floats | float, df: Floats | float) -> Floats:
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(df, -np.abs(t)))


def sum_by(values: Floats, labels: Ints) -> Floats:
    """One row for each distinct label, in ascending order of labels."""
    order = np.argsort(labels, kind="stable")
    ordered = labels[order]
    return np.add.reduceat(values[order], np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]]), axis=0)


@np.errstate(all="ignore")
def mean_of(values: Floats, clusters: Ints | None = None, included: Bools | None = None) -> Mean:
    """The cluster-robust error with Bell and McCaffrey's correction; without clusters, the usual one."""
    sizes = np.ones((len(values), 1)) if included is None else included.astype(float)
    sums = values if included is None else np.where(included, values, 0.0)
    if clusters is not None:
        sums, sizes = sum_by(sums, clusters), sum_by(sizes, clusters)
    n = sizes.sum(axis=0)
    mean = sums.sum(axis=0) / n
    parts = (sums - sizes * mean) / np.sqrt(n * (n - sizes))
    units = np.count_nonzero(sizes, axis=0) + np.zeros_like(mean)
    # A few large clusters carry the variance, so unequal ones count as fewer.
    squares = sizes * sizes
    effective = squares.sum(axis=0) ** 2 / (squares * squares).sum(axis=0)
    return Mean(mean, parts, units, np.where(units > 1, np.maximum(effective - 1, 1), np.nan))


@np.errstate(all="ignore")
def interval(mean: Mean) -> tuple[Floats, Floats, Floats]:
    """Low end, high end and p-value: Student's interval, stretched on the side of a long tail.

    Student's alone misses too often on skewed differences, and Hall's transformation alone on
    symmetric ones with heavy tails. Each end is the further of the two.
    """
    squares = mean.parts * mean.parts
    error = np.sqrt(squares.sum(axis=0))
    # Few units mostly miss the tail and so understate the skew; the factor is set by simulation.
    skew = np.nan_to_num((squares * mean.parts).sum(axis=0) / error**3 * (1 + 15 / mean.df)) / 3
    skew = np.clip(skew, -_STEEPEST, _STEEPEST)
    reach = t_quantile(mean.df)

    def untransformed(quantile: Floats) -> Floats:
        root = np.cbrt(1 + 3 * skew * (quantile - skew / 2))
        return np.asarray(3 * (quantile - skew / 2) / (root * root + root + 1))

    low = mean.value - error * np.maximum(reach, untransformed(reach))
    high = mean.value - error * np.minimum(-reach, untransformed(-reach))
    t = np.where(mean.value == 0, 0.0, np.clip(mean.value / error, -1e12, 1e12))
    return low, high, t_test(t, mean.df)


@np.errstate(all="ignore")
def paired(
    run: Floats, baseline: Floats, clusters: Ints | None = None, included: Bools | None = None
) -> Difference:
    """Row i of both arrays is the same sample."""
    scale = _scale(run, baseline)
    changes = run / scale - baseline / scale
    change, level = mean_of(changes, clusters, included), mean_of(baseline / scale, clusters, included)
    result = _difference(change, level.value, level.parts, scale)
    # Where most samples tie, as with 0/1 errors, the few others could all agree by chance.
    moved = (changes != 0) if included is None else (changes != 0) & included
    n_moved = np.count_nonzero(moved if clusters is None else sum_by(moved * 1.0, clusters), axis=0)
    discrete = (n_moved < change.units) | (result.ci_high - result.ci_low <= ROUNDING * np.abs(result.diff))
    return result._replace(p=np.maximum(result.p, np.where(discrete, 0.5 ** np.maximum(n_moved - 1, 0), 0)))


@np.errstate(all="ignore")
def unpaired(
    run: Floats, baseline: Floats, run_clusters: Ints | None = None, baseline_clusters: Ints | None = None
) -> Difference:
    """Welch's comparison of two independent sets of rows."""
    scale = _scale(run, baseline)
    ours, theirs = mean_of(run / scale, run_clusters), mean_of(baseline / scale, baseline_clusters)
    parts = np.concatenate([ours.parts, -theirs.parts])
    units = np.minimum(ours.units, theirs.units)
    change = Mean(ours.value - theirs.value, parts, units, joint_df([ours, theirs]))
    return _difference(change, theirs.value, np.concatenate([0 * ours.parts, theirs.parts]), scale)


@np.errstate(all="ignore")
def joint_df(means: Sequence[Mean]) -> Floats:
    """Satterthwaite's degrees of freedom for a sum of independent means."""
    variances = np.array([(mean.parts**2).sum(axis=0) for mean in means])
    dfs = np.array([mean.df for mean in means])
    total = variances.sum(axis=0)
    return np.asarray(np.where(total > 0, 1 / ((variances / total) ** 2 / dfs).sum(axis=0), dfs.min(axis=0)))


def holm(p: Floats, weights: Floats) -> Floats:
    """P-values adjusted by Holm's weighted method. NaN marks what was not tested."""
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p[tested] / weights[tested], kind="stable")]
    remaining = np.cumsum(weights[order][::-1])[::-1]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining / weights[order]), 1)
    return adjusted


def _scale(*arrays: Floats) -> Floats:
    """A power of two near each column's largest value, so that cubes of a diverged run stay finite."""
    largest = np.max([np.abs(a).max(axis=0, where=np.isfinite(a), initial=0) for a in arrays], axis=0)
    return np.asarray(np.ldexp(0.5, np.frexp(largest)[1]))


def _difference(change: Mean, level: Floats, level_parts: Floats, scale: Floats) -> Difference:
    low, high, p = interval(change)
    p = np.where(np.abs(change.value) <= ROUNDING * np.abs(level), np.maximum(p, 1), p)
    # Fieller's interval of a ratio. It is unbounded if the baseline's mean could be zero.
    reach = t_quantile(change.df) ** 2
    a = level**2 - reach * (level_parts**2).sum(axis=0)
    b = np.sign(level) * (change.value * level - reach * (change.parts * level_parts).sum(axis=0))
    c = change.value**2 - reach * (change.parts**2).sum(axis=0)
    root = np.where(a > 0, np.sqrt(np.maximum(b * b - a * c, 0)), np.nan)
    relative = np.where(level != 0, change.value / np.abs(level), np.nan)
    return Difference(
        baseline_mean=level * scale,
        mean=(level + change.value) * scale,
        diff=change.value * scale,
        ci_low=low * scale,
        ci_high=high * scale,
        relative=relative,
        relative_low=np.minimum((b - root) / a, relative),
        relative_high=np.maximum((b + root) / a, relative),
        p=p,
        n_clusters=change.units,
    )
