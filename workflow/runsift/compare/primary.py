"""The primary metric: one number a step that ranks a task's runs and checkpoints."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from runsift.compare.grid import Channel, Grid
from runsift.compare.inference import Floats
from runsift.compare.logged import SMOOTH_OVER
from runsift.compare.runs import StoredRun
from runsift.compare.wording import join_names
from runsift.digest import digest
from runsift.roles import matches, metric_role
from runsift.settings import Settings
from runsift.text import plural

Direction = Literal["lower", "higher"]


@dataclass(frozen=True)
class PrimaryMetric:
    """A weighted geometric mean of channel means, or, given `scales`, a weighted mean of mean / scale."""

    channels: list[Channel]
    weights: Floats
    scales: Floats | None
    # Stands in for a mean of zero in a run that never had another.
    typical: Floats
    direction: Direction
    # A non-finite value in one of these leaves a step without a score.
    guarded: frozenset[Channel]
    words: str
    from_setting: bool
    on_validation: bool

    @property
    def sign(self) -> int:
        """Multiplied by this, lower is better."""
        return 1 if self.direction == "lower" else -1

    @cached_property
    def identity(self) -> str:
        """SampleChanges with whatever a test of the score depends on."""
        scales = None if self.scales is None else self.scales.tolist()
        return digest(self.channels, scales, self.direction)

    def scores(self, grid: Grid) -> dict[int, float]:
        """By complete step; NaN where values are not finite."""
        means, present = grid.take(self.channels)
        others, there = grid.take([channel for channel in grid.channels if channel in self.guarded])
        usable = grid.complete & present.all(axis=1)
        scores = self._combine(means)
        scores[(there & np.isnan(others)).any(axis=1)] = np.nan
        return dict(zip(grid.steps[usable].tolist(), scores[usable].tolist(), strict=True))

    def _combine(self, means: Floats) -> Floats:
        if self.scales is not None:
            return np.asarray((means / self.scales * self.weights).sum(axis=1))
        # One channel at zero would decide a geometric mean alone, so it counts as the run's lowest so far.
        lowest = np.fmin.accumulate(np.where(means > 0, means, np.nan), axis=0)
        floor = np.where(np.isnan(lowest), self.typical, lowest) * (1 if self.direction == "lower" else 0.5)
        return np.asarray(np.exp((np.log(np.where(means <= 0, floor, means)) * self.weights).sum(axis=1)))


def direction_of(metric: str, settings: Settings) -> Direction | None:
    kind = metric_role(metric, settings.metrics).kind
    return "lower" if kind == "loss" else "higher" if kind == "score" else None


def choose_primary(
    runs: list[StoredRun], keys: list[str], smooth: bool, on_validation: bool, settings: Settings
) -> PrimaryMetric | None:
    """`keys` are the curves that score a task without shards."""
    grids = [run.valid for run in runs if run.valid.complete.any()]
    if not grids:
        return None
    directions = {
        metric: direction_of(metric, settings) for metric in {c.metric for g in grids for c in g.channels}
    }
    judged = {c for grid in grids for c in grid.channels if directions[c.metric] and c not in grid.void}
    channels = [Channel("", key, "") for key in keys] or [c for c in grids[0].channels if c in judged]
    for grid in grids:
        ever = np.asarray(grid.present[grid.complete].any(axis=0))
        channels = [c for c in channels if c in grid.columns and ever[grid.columns[c]]]
    means = [grid.take(channels)[0][grid.complete] for grid in grids]
    nonzero = np.sum([(np.abs(m) > 0).any(axis=0) for m in means], axis=0)
    finite = np.sum([np.isfinite(m).any(axis=0) for m in means], axis=0)
    signed = np.any([(m < 0).any(axis=0) for m in means], axis=0)
    signed_metrics = {channel[:2] for channel, negative in zip(channels, signed, strict=True) if negative}
    per_batch = frozenset().union(*(grid.per_batch for grid in grids))

    picked = [i for i, c in enumerate(channels) if not keys and _is_chosen(c, settings)]
    from_setting = bool(picked) or any(_is_chosen(Channel("*", key, "*"), settings) for key in keys)
    picked = picked or list(range(len(channels)))
    for preferred in (
        lambda i: 2 * nonzero[i] > finite[i],
        # A per-batch value, such as a maximum, changes with the batch size.
        lambda i: channels[i][:2] not in per_batch,
        lambda i: from_setting or channels[i][:2] not in signed_metrics,
        lambda i: directions[channels[i].metric] == "lower",
    ):
        picked = list(filter(preferred, picked)) or picked
    if not picked:
        return None

    chosen = [channels[i] for i in picked]
    first = next((m[:, picked] for m in means if np.isfinite(m[:, picked]).any()), means[0][:, picked])
    size = np.nan_to_num(np.abs(first[np.isfinite(first).any(axis=1).argmax()]))
    size = np.where(size > 0, size, 1.0)
    scales = np.ones(1) if len(picked) == 1 else size if signed[picked].any() else None
    on_validation |= from_setting
    return PrimaryMetric(
        channels=chosen,
        weights=_weights(chosen),
        scales=scales,
        typical=size,
        direction=directions[chosen[0].metric] or "lower",
        guarded=frozenset(chosen if keys else judged),
        words=_in_words(chosen, grids[0], scales is None, smooth, on_validation),
        from_setting=from_setting,
        on_validation=on_validation,
    )


def _is_chosen(channel: Channel, settings: Settings) -> bool:
    if not (primary := settings.compare.primary):
        return False
    # The trainer logs `short/var/nrmse`, and writes it to the file `var_nrmse` of the data set `short`.
    spellings = [channel.metric]
    if primary.metric.startswith(f"{channel.dataset}/"):
        spellings.append(f"{channel.dataset}/{channel.metric}")
    return (
        any(matches(name.replace("/", "_"), [primary.metric.replace("/", "_")]) for name in spellings)
        and matches(channel.dataset, [primary.dataset])
        and matches(channel.name, [primary.channel])
    )


def _weights(channels: list[Channel]) -> Floats:
    """Data sets count equally, as do the metrics of a data set and the channels of a metric."""
    widths = Counter(channel[:2] for channel in channels)
    metrics = Counter(dataset for dataset, _ in widths)
    return np.array([1 / (len(metrics) * metrics[c.dataset] * widths[c[:2]]) for c in channels])


def _in_words(channels: list[Channel], grid: Grid, geometric: bool, smooth: bool, on_validation: bool) -> str:
    dataset, metric, name = channels[0]
    text = join_names(sorted({channel.metric for channel in channels}), "metric")
    if dataset:
        if len(channels) == 1 and len(grid.names[dataset][metric]) > 1:
            text += f" in channel {name}"
        text += " on " + join_names(sorted({channel.dataset for channel in channels}), "data set")
    if len(channels) > 1:
        text = f"geometric mean of {text}" if geometric else f"mean of {text}, each over its first value"
    if dataset:
        return (
            f"{text} (validation, {plural(len(channels), 'channel')})"
            if channels[1:]
            else f"mean validation {text}"
        )
    remarks = [f"running mean of {SMOOTH_OVER} points"] * smooth + ["no validation curve"] * (
        not on_validation
    )
    return f"{text} ({', '.join(remarks)})" if remarks else text
