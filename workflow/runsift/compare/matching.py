"""Two evaluations of a data set side by side, and the test of the score between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from runsift.compare.inference import ROUNDING, Floats, Ints, Mean, interval, joint_df, mean_of, sum_by
from runsift.compare.primary import PrimaryMetric
from runsift.compare.samples import Pairing, Samples
from runsift.settings import Settings


@dataclass(frozen=True)
class EvaluationPair:
    dataset: str
    run: Samples
    baseline: Samples
    pairing: Pairing
    # Channel names by metric.
    names: dict[str, list[str]]
    baseline_names: dict[str, list[str]]
    settings: Settings

    @cached_property
    def clusters(self) -> Ints | None:
        return self.baseline.clusters(self.settings)

    def obstacle(self, metric: str) -> str | None:
        """Why the metric cannot be compared at all."""
        ours, theirs = self.run.values(metric), self.baseline.values(metric)
        names, baseline_names = self.names[metric], self.baseline_names.get(metric)
        if baseline_names is None:
            return "The baseline has no such metric."
        if ours is None or theirs is None:
            whose = "its" if ours is None else "the baseline's"
            return f"The store lacks some of {whose} values at this step."
        if ours.shape[1] != len(names) or theirs.shape[1] != len(baseline_names):
            return "Its channels at this step are not those of the other steps."
        if len(names) != len(baseline_names):
            return f"It has {len(names):,} channels and the baseline {len(baseline_names):,}."
        if sorted(names) != sorted(baseline_names):
            return "Its channels have other names than the baseline's."
        return None if self.pairing.comparable else self.pairing.reason

    def is_paired(self, metric: str) -> bool:
        per_sample = metric in self.run.per_sample and metric in self.baseline.per_sample
        return per_sample and self.pairing.order is not None

    def arrays(self, metric: str) -> tuple[Floats, Floats]:
        """The run's values and the baseline's, with channels in the run's order and paired rows in line."""
        ours, theirs = self.run.values(metric), self.baseline.values(metric)
        assert ours is not None and theirs is not None
        if self.names[metric] != self.baseline_names[metric]:
            place = {name: column for column, name in enumerate(self.baseline_names[metric])}
            theirs = theirs[:, [place[name] for name in self.names[metric]]]
        return (ours[self.pairing.order] if self.is_paired(metric) else ours), theirs

    def own_clusters(self, samples: Samples, metric: str) -> Ints | None:
        return samples.clusters(self.settings) if metric in samples.per_sample else None

    @property
    def units(self) -> Ints:
        """Names for the paired units, equal where two data sets may share a sample or cluster."""
        if self.clusters is not None:
            return np.unique(self.clusters)
        keys = self.baseline.keys
        return (
            keys.view(np.int64) if keys is not None and self.baseline.identified else self.baseline.positions
        )


class ScoreTest(NamedTuple):
    ci_low: float
    ci_high: float
    relative_low: float
    relative_high: float
    p: float


@np.errstate(all="ignore")
def compare_scores(
    primary: PrimaryMetric, matches: list[EvaluationPair], score: float, baseline: float
) -> ScoreTest | None:
    """By the jackknife: what each sample adds to the score is tested like a channel of its own."""
    wanted: dict[str, dict[str, dict[str, int]]] = {}
    for i, (dataset, metric, name) in enumerate(primary.channels):
        wanted.setdefault(dataset, {}).setdefault(metric, {})[name] = i
    by_name = {match.dataset: match for match in matches}
    geometric = primary.scales is None

    def pull(values: Floats, own: list[int], level: float) -> Floats:
        """On the logarithm of the score, and on the score."""
        if not (finite := np.isfinite(values)).all():
            # A gap in the data pulls nowhere.
            values = np.where(finite, values, values.mean(axis=0, where=finite))
        if primary.scales is None:
            n, sums = len(values), values.sum(axis=0)
            rest = np.where(sums > 0, np.maximum(1 - values / sums, 1 / n), 1)
            pulls = (1 - n) * np.log(rest)
        else:
            pulls = values / primary.scales[own]
        total = (pulls * primary.weights[own]).sum(axis=1)
        return np.asarray(np.outer(total, [1, level if geometric else 1]))

    paired: list[tuple[Mean, Ints]] = []
    independent: list[Mean] = []
    for dataset, metrics in wanted.items():
        match = by_name.get(dataset)
        if match is None or any(metric not in match.names or match.obstacle(metric) for metric in metrics):
            return None
        changes = []
        # Metrics of the same rows move together, so their pulls are added row by row.
        sides: dict[tuple[int, int], tuple[Floats, Ints | None]] = {}
        for metric, channels in metrics.items():
            columns = [i for i, name in enumerate(match.names[metric]) if name in channels]
            own = [channels[match.names[metric][column]] for column in columns]
            ours, theirs = match.arrays(metric)
            pulls = pull(ours[:, columns], own, score), -pull(theirs[:, columns], own, baseline)
            if match.is_paired(metric):
                changes.append(pulls[0] + pulls[1])
                continue
            for side, (samples, rows) in enumerate(zip((match.run, match.baseline), pulls, strict=True)):
                earlier = sides.get((side, len(rows)), (0.0, None))[0]
                sides[side, len(rows)] = (rows + earlier, match.own_clusters(samples, metric))
        if changes:
            paired.append((mean_of(np.sum(changes, axis=0), match.clusters), match.units))
        independent += [mean_of(*side) for side in sides.values()]

    parts = [mean.parts for mean in independent]
    if paired:
        # Data sets can be cut from the same trajectories, so a unit that they share counts once.
        labels = np.concatenate([units for _, units in paired])
        parts.append(sum_by(np.concatenate([mean.parts for mean, _ in paired]), labels))
    stacked = np.concatenate(parts)
    df = np.minimum(joint_df([mean for mean, _ in paired] + independent), len(stacked) - 1)
    value = np.array([np.log(score) - np.log(baseline) if geometric else score - baseline, score - baseline])
    low, high, p = interval(Mean(value, stacked, df + 1, df))
    ratio = np.expm1([low[0], high[0]]) if geometric else np.full(2, np.nan)
    same = abs(score - baseline) <= ROUNDING * abs(baseline)
    return ScoreTest(
        float(low[1]), float(high[1]), float(ratio[0]), float(ratio[1]), 1.0 if same else float(p[0])
    )
