"""A logged aggregate that the per-sample values contradict."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from runsift.diagnosis.detector import Flag, Positive, SeriesDetector, number
from runsift.diagnosis.series import Series
from runsift.roles import words
from runsift.text import plural

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run

_STAGE_WORDS = ("val", "valid", "validation", "eval", "test", "epoch")


class ShardMean(NamedTuple):
    """What the shards of one evaluation say about a metric, over all its channels."""

    split: str
    mean: float
    nonfinite: float
    # The range in which a logged mean may honestly lie.
    low: float
    high: float


@dataclass(frozen=True)
class AggregateMismatch(SeriesDetector):
    # Relative, and on top of what the sampler's padding can explain.
    tolerance: Positive = 0.05

    rule = "aggregate_mismatch"
    kinds = ("loss", "score", "neutral")

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        if series.place.key is None or series.unit != "step" or run.evaluations.is_empty():
            return
        name = run.once(_metric_names).get(_signature(series.place.key))
        if name is None:
            return
        means = run.once(_shard_means)[name]
        wrong, compared = [], 0
        for index in np.flatnonzero(np.isin(series.steps, [step - lag for step in means for lag in (0, 1)])):
            step, logged = int(series.steps[index]), float(series.values[index])
            # Lightning logs the validation after step 40 at step 39, and the test at step 40.
            rivals = [(at, actual) for at in (step + 1, step) for actual in means.get(at, ())]
            rivals = [(at, t) for at, t in rivals if series.role.split != "test" or t.split == "test"]
            compared += bool(rivals)
            if rivals and not any(self._agrees(logged, actual) for _, actual in rivals):
                wrong.append((logged, *rivals[0]))
        if not wrong:
            return
        logged, step, actual = wrong[0]
        shards = f"average {number(actual.mean)}"
        if actual.nonfinite:
            shards = f"are {100 * actual.nonfinite:.3g}% NaN or infinite"
        message = (
            f"{series.label} is logged as {number(logged)} at step {step}, but the samples {shards} "
            f"({len(wrong)} of {plural(compared, 'evaluation')} disagree)."
        )
        threshold = None if actual.nonfinite else actual.mean
        yield self.flag(series, "warning", step, message, value=logged, threshold=threshold, cause="logged")

    def _agrees(self, logged: float, actual: ShardMean) -> bool:
        if math.isinf(actual.high):
            return True
        margin = self.tolerance * abs(actual.mean) + 1e-7
        # A mean that leaves out a few missing values is fair, if it is the mean of the rest.
        return actual.nonfinite < 0.5 and actual.low - margin <= logged <= actual.high + margin


def _signature(name: str) -> tuple[str, ...]:
    return tuple(word for word in words(name) if word not in _STAGE_WORDS)


def _metric_names(run: Run) -> dict[tuple[str, ...], tuple[str, str]]:
    """The data set and metric that each signature of a key stands for, where there is only one."""
    pairs = run.channels.stats.select("dataset", "metric").unique().rows()
    found = defaultdict(list)
    for dataset, metric in pairs:
        found[_signature(f"{dataset}/{metric}")].append((dataset, metric))
    return {signature: names[0] for signature, names in found.items() if len(names) == 1}


def _shard_means(run: Run) -> dict[tuple[str, str], dict[int, list[ShardMean]]]:
    means: dict[tuple[str, str], dict[int, list[ShardMean]]] = defaultdict(lambda: defaultdict(list))
    for row in run.channels.totals().iter_rows(named=True):
        mean, low, high = (math.nan if row[name] is None else row[name] for name in ("mean", "min", "max"))
        if not row["complete"]:
            # A partial pass contradicts nothing.
            low, high = -math.inf, math.inf
        elif not row["per_batch"]:
            # The trainer's mean counts the padding samples twice; batches may be weighted in any way.
            padding = row["n_padding"] / max(1, row["n_samples"] + row["n_padding"])
            low, high = mean + padding * (low - mean), mean + padding * (high - mean)
        actual = ShardMean(row["split"], mean, row["nonfinite"], low, high)
        means[row["dataset"], row["metric"]][row["step"]].append(actual)
    return means
