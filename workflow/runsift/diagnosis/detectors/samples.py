"""Trouble within one evaluation: a few samples that carry the mean, or one rank unlike the others."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from runsift.diagnosis.detector import Factor, Flag, Positive, SeriesDetector, Share, number
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import Floats, Ints, start_of_last_stretch

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run


_FEWEST_SAMPLES = 16
_FEW = 10


@dataclass(frozen=True)
class OutlierSamples(SeriesDetector):
    # The few must be this many times worse than the next sample, and make up this share of the total.
    factor: Factor = 10
    share: Share = 0.25

    rule = "outlier_samples"

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        if not series.stats:
            return
        n, top = series.stats["n"], series.stats["max"]
        total = n * series.values
        suspect = (top >= self.factor * series.stats["q75"]) & (top * _FEW >= self.share * total)
        suspect &= (n >= _FEWEST_SAMPLES) & (series.stats["min"] >= 0) & (series.stats["median"] > 0)
        if not suspect.any():
            return
        last = len(n) - 1
        strongest = int(np.argmax(np.where(suspect, top / total, 0)))
        for index in dict.fromkeys((last, strongest)):
            if suspect[index] and (found := self._few(series, run, index, float(total[index]))):
                yield self._describe(series, index, suspect, *found)
                return

    def _few(self, series: Series, run: Run, index: int, total: float) -> tuple[int, float, str] | None:
        """How many they are, their share of the total, and the worst one's name."""
        worst = run.channels.worst_samples(series, int(series.steps[index]))
        values = worst["value"].to_numpy()[: max(2, int(series.stats["n"][index]) // 10) + 1]
        following = values[1:]
        if len(values) and values[-1] > series.stats["q95"][index] * self.factor:
            # They may be more than the store lists.
            following = np.append(following, series.stats["q95"][index] * 3)
        gaps = np.flatnonzero(values[: len(following)] >= self.factor * following)
        if not len(gaps) or (share := values[: gaps[-1] + 1].sum() / total) < self.share:
            return None
        if worst["sample"][0] is None:
            return None
        description = (worst["description"][0] or "")[:80]
        return (
            int(gaps[-1]) + 1,
            share,
            f"sample {worst['sample'][0]}" + (f": {description}" if description else ""),
        )

    def _describe(
        self, series: Series, index: int, suspect: NDArray[np.bool_], count: int, share: float, worst: str
    ) -> Flag:
        weight = series.stats["max"] / series.values
        onset = start_of_last_stretch((suspect & (weight >= weight[index] / 3))[: index + 1])
        passed = index < len(suspect) - 1
        message = (
            f"{count} of {series.stats['n'][index]:,.0f} samples made up {share:.0%} of {series.label} "
            f"at {series.at(index)} (the worst is {worst})."
        )
        return self.flag(
            series,
            "info" if passed else "warning",
            int(series.steps[onset]),
            message,
            value=share,
            threshold=self.share,
            until=int(series.steps[index + 1]) if passed else None,
        )


@dataclass(frozen=True)
class RankSkew(SeriesDetector):
    # How far one rank's mean must be from the others', as a factor and in standard errors.
    factor: Factor = 1.5
    sigmas: Positive = 5

    rule = "rank_skew"
    kinds = ("loss", "score")

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        ranks = run.channels.by_rank(series) if series.stats else None
        if ranks is None or ranks[1].shape[1] < 2:
            return
        counts, means = ranks
        apart = np.fmax.reduce(means, axis=1) > self.factor * np.fmin.reduce(means, axis=1)
        if not apart.any():
            return
        rank, theirs, skewed = self._odd_ranks(series, np.nan_to_num(counts), np.nan_to_num(means))
        if not (skewed := skewed & apart).any():
            return
        index = int(np.flatnonzero(skewed)[-1])
        onset = start_of_last_stretch((skewed & (rank == rank[index]))[: index + 1])
        passed, own = index < len(skewed) - 1, means[index, rank[index]]
        message = (
            f"Rank {rank[index]} averaged {number(own)} on {series.label} at {series.at(index)}, "
            f"and the other ranks {number(theirs[index])}."
        )
        yield self.flag(
            series,
            "info" if passed else "warning",
            int(series.steps[onset]),
            message,
            value=own,
            threshold=theirs[index] * (self.factor if own > theirs[index] else 1 / self.factor),
            until=int(series.steps[index + 1]) if passed else None,
        )

    def _odd_ranks(
        self, series: Series, counts: Floats, means: Floats
    ) -> tuple[Ints, Floats, NDArray[np.bool_]]:
        """At each step: the rank that differs most, the others' mean, and whether chance is ruled out."""
        total, mean = counts.sum(axis=1), series.values
        pull = counts * (means - mean[:, None]) ** 2
        # Of two ranks, name the one that is worse.
        two = (counts > 0).sum(axis=1) == 2
        worse = np.where(counts > 0, means * series.scale.sign, -np.inf).argmax(axis=1)
        rank = np.where(two, worse, pull.argmax(axis=1))
        rows = np.arange(len(rank))
        n, own = counts[rows, rank], means[rows, rank]
        theirs = (total * mean - n * own) / (total - n)
        between = (own - theirs) ** 2 * n * (total - n) / total
        within = ((total - 1) * series.stats["std"] ** 2 - pull.sum(axis=1)).clip(0) / (
            total - (counts > 0).sum(axis=1)
        )
        # Student's tails, with no table. One bad sample inflates `within`, and so proves nothing.
        freedom = total - 2
        significant = freedom * np.log1p(between / within / freedom) > self.sigmas**2
        far = (own > self.factor * theirs) | (theirs > self.factor * own)
        alone = between > 0.7 * pull.sum(axis=1)
        return rank, theirs, significant & far & alone & (n >= 4) & (np.minimum(own, theirs) >= 0)
