"""The rows that merged evaluations add to `stats`, `histograms`, `worst_samples` and `rank_stats`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import accumulate, chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runsift import roles
from runsift.settings import Settings
from runsift.shards.model import Floats, Ints, Key
from runsift.shards.resolved import NONE, Labels, Metric, Resolved
from runsift.shards.statistics import channels
from runsift.shards.statistics.names import channel_names, rules_for
from runsift.store.schemas import SCHEMAS

TABLES = ("stats", "histograms", "worst_samples", "rank_stats")
_CHANNEL = ("split", "dataset", "step", "metric", "channel", "channel_index")
_OF_A_METRIC = ("split", "dataset", "step", "metric", "n", "complete", "per_batch", "direction", "aggregate")
# As many as the processor's cache holds.
_BLOCK_VALUES = 2**19


class _Worst(NamedTuple):
    """A row for each channel and a column for each place."""

    samples: Ints
    values: Floats
    descriptions: list[str | None]


class _Member(NamedTuple):
    key: Key
    metric: Metric
    descriptions: "list[str] | pl.Series"


class _MetricGroup(NamedTuple):
    """Metrics whose lines lie alike, of any evaluations, and so are worked out together."""

    metrics: list[tuple[Any, ...]]
    names: list[list[str]]
    summary: channels.ChannelSummary
    worst: _Worst


class Collector:
    """Gathers arrays over many evaluations, since a frame for each would cost more than its sums."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.blocks: list[_MetricGroup] = []
        # For each evaluation, the first block that may hold its current statistics.
        self.added: dict[Key, int] = {}
        self._is_score = cache(self._higher_is_better)

    def add(self, evaluations: Mapping[Key, Resolved]) -> None:
        """Replaces what was added for these evaluations before."""
        alike: dict[tuple[Labels, int, bool], list[_Member]] = defaultdict(list)
        for key, resolved in evaluations.items():
            self.added[key] = len(self.blocks)
            for metric in resolved.metrics:
                if len(metric.labels.used):
                    kind = metric.labels, resolved.summary["world_size"], metric.per_batch
                    alike[kind].append(_Member(key, metric, resolved.descriptions))
        for (_, world, _), members in alike.items():
            before = accumulate((member.metric.values.size for member in members), initial=0)
            for _, some in groupby(zip(members, before, strict=False), lambda pair: pair[1] // _BLOCK_VALUES):
                self.blocks.append(self._block([member for member, _ in some], world))

    def frames(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Each table's new rows, without the `run` column."""
        if not (blocks := self.blocks):
            yield from ((name, pl.DataFrame()) for name in TABLES)
            return
        summaries = [block.summary for block in blocks]
        is_current = [self.added[Key(*m[:3])] <= at for at, block in enumerate(blocks) for m in block.metrics]
        base = _channel_rows(blocks, is_current)
        keys = base[[*_CHANNEL, "is_current"]]
        measures = np.concatenate([summary.measures for summary in summaries]).T
        stats = base.with_columns(
            *(
                pl.Series(name, row, nan_to_null=True)
                for name, row in zip(channels.MEASURES, measures, strict=True)
            ),
            n_nonfinite=base["n"] - pl.Series(np.concatenate([summary.finite for summary in summaries])),
        )
        counts = _lists(summary.histogram for summary in summaries)
        means = _lists(summary.group_means for summary in summaries)
        frames = (
            stats,
            keys.with_columns(low=stats["min"], high=stats["max"], counts=counts),
            _worst_rows(keys, [block.worst for block in blocks]),
            keys.with_columns(n=_lists(s.group_counts for s in summaries), mean=means),
        )
        yield from zip(TABLES, (frame.filter("is_current") for frame in frames), strict=True)

    def _higher_is_better(self, name: str, stated: str | None) -> bool:
        """By the settings, the file's own word, then the name."""
        by_name = roles.direction(name, self.settings.metrics)
        return (by_name if roles.is_set(name, self.settings.metrics) else stated or by_name) == "higher"

    def _block(self, members: list[_Member], world: int) -> _MetricGroup:
        metrics, settings = [member.metric for member in members], self.settings.shards
        labels, widths = metrics[0].labels, [metric.width for metric in metrics]
        spans = list(pairwise(accumulate(widths, initial=0)))
        values = np.empty((sum(widths), len(labels.used)))
        for metric, (start, stop) in zip(metrics, spans, strict=True):
            if metric.width == 1:
                # The default mode would go through a copy.
                metric.values.take(labels.used, out=values[start], mode="clip")
            else:
                values[start:stop] = metric.values.take(labels.used, axis=0).T
        # Lines lie in the order of their ranks, so this is where each rank's used ones begin.
        world = max(world, int(labels.rank[labels.used[-1]]) + 1)
        starts = np.searchsorted(labels.used, np.searchsorted(labels.rank, np.arange(world)))
        is_score = np.repeat([self._is_score(metric.name, metric.direction) for metric in metrics], widths)
        picks = channels.worst(values, is_score, 0 if metrics[0].per_batch else settings.worst_samples)
        lines = labels.used[picks]
        described = labels.description[lines]
        texts = [
            None if index == NONE else descriptions[index]
            for (*_, descriptions), (start, stop) in zip(members, spans, strict=True)
            for index in described[start:stop].ravel().tolist()
        ]
        return _MetricGroup(
            [
                (*key, m.name, len(labels.used), m.complete, m.per_batch, m.direction, m.aggregate)
                for key, m, _ in members
            ],
            [
                channel_names(rules_for(settings.channels, k, m.name), m.header, m.width)
                for k, m, _ in members
            ],
            channels.summarise(values, starts, settings.bins),
            _Worst(labels.sample[lines], np.take_along_axis(values, picks, axis=1), texts),
        )


def _channel_rows(blocks: list[_MetricGroup], is_current: list[bool]) -> pl.DataFrame:
    names = [names for block in blocks for names in block.names]
    metrics = pl.DataFrame(
        [metric for block in blocks for metric in block.metrics],
        schema={name: SCHEMAS["stats"][name] for name in _OF_A_METRIC},
        orient="row",
    ).with_columns(is_current=pl.Series(is_current))
    rows, index = _unrolled(np.array([len(each) for each in names]))
    channel = pl.Series(list(chain.from_iterable(names)), dtype=pl.String)
    return metrics[rows].with_columns(channel=channel, channel_index=pl.Series(index))


def _worst_rows(keys: pl.DataFrame, worst: list[_Worst]) -> pl.DataFrame:
    heights, places = zip(*(each.values.shape for each in worst), strict=True)
    rows, index = _unrolled(np.repeat(places, heights))
    return keys[rows].with_columns(
        place=pl.Series(index + 1),
        sample=pl.Series(np.concatenate([each.samples.ravel() for each in worst])),
        description=pl.Series([text for each in worst for text in each.descriptions], dtype=pl.String),
        value=pl.Series(np.concatenate([each.values.ravel() for each in worst])),
    )


def _unrolled(counts: Ints) -> tuple[Ints, Ints]:
    """Each position as often as it is counted, and which of its repeats that is."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


def _lists(blocks: Iterable[NDArray[Any]]) -> pl.Series:
    """A list for each row of each block. NaN, which stands for no value here, becomes null."""
    matrices = (np.concatenate(list(run)) for _, run in groupby(blocks, key=lambda block: block.shape[1]))
    return pl.concat(
        [pl.Series(m.ravel(), nan_to_null=True).reshape(m.shape).arr.to_list() for m in matrices]
    )
