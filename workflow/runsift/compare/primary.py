"""The primary metric: one number a step that ranks a task's runs and checkpoints."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from runsift.compare.curve_grids import SMOOTH_OVER
from runsift.compare.directions import Directions
from runsift.compare.grid import Channel, Grid
from runsift.compare.inference import Bools, Floats
from runsift.compare.runs import StoredRun
from runsift.compare.wording import join_datasets, join_names
from runsift.digest import digest
from runsift.roles import Direction, matches
from runsift.settings import Settings
from runsift.text import DEFAULT_DATASET, plural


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
    split: str = "valid"
    is_smoothed: bool = False

    @cached_property
    def positions(self) -> dict[str, dict[str, dict[str, int]]]:
        """Where in `channels` each one is, by data set, metric and name."""
        positions: dict[str, dict[str, dict[str, int]]] = {}
        for i, (dataset, metric, name) in enumerate(self.channels):
            positions.setdefault(dataset, {}).setdefault(metric, {})[name] = i
        return positions

    @cached_property
    def datasets(self) -> list[str]:
        return sorted(self.positions)

    @property
    def sign(self) -> int:
        """Multiplied by this, lower is better."""
        return 1 if self.direction == "lower" else -1

    @cached_property
    def identity(self) -> str:
        """Changes with whatever a test of the score depends on."""
        scales = None if self.scales is None else self.scales.tolist()
        return digest(self.channels, scales, self.direction, self.split)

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


def choose_primary(
    runs: list[StoredRun], keys: list[str], smooth: bool, on_validation: bool, directions: Directions
) -> PrimaryMetric | None:
    """`keys` are the curves that score a task without shards."""
    grids = [run.valid for run in runs if run.valid.complete.any()]
    if not grids:
        return None
    ways = {metric: directions.of(metric) for metric in {c.metric for g in grids for c in g.channels}}
    filled = {c for grid in grids for c in grid.channels if c not in grid.void}
    channels = [Channel("", key, "") for key in keys] or [
        c for c in grids[0].channels if c in filled and ways[c.metric]
    ]
    for grid in grids:
        ever = np.asarray(grid.present[grid.complete].any(axis=0))
        channels = [c for c in channels if c in grid.columns and ever[grid.columns[c]]]
    named = [
        c for c in channels if _is_chosen(Channel("*", c.metric, "*") if keys else c, directions.settings)
    ]
    channels = _preferred(channels if keys else named or channels, grids, directions, bool(named))
    if not channels:
        return None

    direction = ways[channels[0].metric] or "lower"
    means = np.concatenate([grid.take(channels)[0][grid.complete] for grid in grids])
    first = np.nan_to_num(np.abs(means[np.isfinite(means).any(axis=1).argmax()]))
    size = np.where(first > 0, first, 1.0)
    scales = np.ones(1) if len(channels) == 1 else size if (means < 0).any() else None
    split = runs[0].split
    on_validation |= bool(named and keys)
    return PrimaryMetric(
        channels=channels,
        weights=_weights(channels),
        scales=scales,
        typical=size if direction == "lower" else means.min(axis=0, where=means > 0, initial=size.max()),
        direction=direction,
        guarded=frozenset(
            channels if keys else (c for c in filled if ways[c.metric] or c.metric in directions.unknown)
        ),
        words=_in_words(channels, grids[0], scales is None, split)
        + _remarks(smooth, on_validation or not keys),
        from_setting=bool(named),
        on_validation=on_validation,
        split=split,
        is_smoothed=smooth,
    )


def _preferred(
    channels: list[Channel], grids: list[Grid], directions: Directions, named: bool
) -> list[Channel]:
    """Each preference in turn narrows the channels down, unless it would leave none."""
    means = [grid.take(channels)[0][grid.complete] for grid in grids]

    def runs_with(condition: Callable[[Floats], Bools]) -> dict[Channel, int]:
        return dict(zip(channels, np.sum([condition(m).any(axis=0) for m in means], axis=0), strict=True))

    nonzero, finite = runs_with(lambda m: np.abs(m) > 0), runs_with(np.isfinite)
    signed = {channel[:2] for channel, count in runs_with(lambda m: m < 0).items() if count}
    per_batch = frozenset().union(*(grid.per_batch for grid in grids))
    preferences: list[Callable[[Channel], bool]] = [
        lambda c: 2 * nonzero[c] > finite[c],
        # A per-batch value, such as a maximum, changes with the batch size.
        lambda c: c[:2] not in per_batch,
        lambda c: named or c.metric not in directions.inferred,
        lambda c: named or c[:2] not in signed,
    ]
    for preferred in preferences:
        channels = list(filter(preferred, channels)) or channels
    losses, scores = ([c for c in channels if directions.of(c.metric) == way] for way in ("lower", "higher"))
    return max(losses, scores, key=lambda chosen: len({channel.dataset for channel in chosen}))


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


def _in_words(channels: list[Channel], grid: Grid, geometric: bool, split: str) -> str:
    dataset, metric, name = channels[0]
    text = join_names(sorted({channel.metric for channel in channels}), "metric")
    if dataset:
        if len(channels) == 1 and len(grid.names[dataset][metric]) > 1:
            text += f" in channel {name}"
        if (datasets := {channel.dataset for channel in channels}) != {DEFAULT_DATASET}:
            text += f" on {join_datasets(datasets)}"
    if len(channels) > 1:
        text = f"geometric mean of {text}" if geometric else f"mean of {text}, each over its first value"
    split = "validation" if split == "valid" else split
    if not dataset:
        return text
    if channels[1:]:
        return f"{text} ({split}, {plural(len(channels), 'channel')})"
    return f"{split} {text}" if (dataset, metric) in grid.aggregates else f"mean {split} {text}"


def _remarks(smooth: bool, on_validation: bool) -> str:
    remarks = [f"running mean of {SMOOTH_OVER} points"] * smooth + ["no validation curve"] * (
        not on_validation
    )
    return f" ({', '.join(remarks)})" if remarks else ""
