"""The rows that merged evaluations add to `stats`, `histograms`, `worst_samples` and `rank_stats`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runsift import roles
from runsift.settings import Settings
from runsift.shards.merge.rows import NONE, Labels, Metric, Resolved
from runsift.shards.model import Floats, Ints, Key
from runsift.shards.statistics import channels
from runsift.shards.statistics.names import channel_names, rules_for
from runsift.store.schemas import SCHEMAS

TABLES = ("stats", "histograms", "worst_samples", "rank_stats")
_CHANNEL = ("split", "dataset", "step", "metric", "channel", "channel_index")
_OF_A_METRIC = ("split", "dataset", "step", "metric", "n", "complete", "per_batch", "direction", "aggregate")


class _Worst(NamedTuple):
    """A row for each channel and a column for each place."""

    samples: Ints
    values: Floats
    descriptions: list[str | None]


class _MetricGroup(NamedTuple):
    """The metrics of one evaluation whose lines lie alike, and so are worked out together."""

    metrics: list[tuple[Any, ...]]
    names: list[list[str]]
    summary: channels.ChannelSummary
    worst: _Worst


class Collector:
    """Gathers arrays over many evaluations, since a frame for each would cost more than its sums."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.blocks: dict[Key, list[_MetricGroup]] = {}

    def add(self, key: Key, resolved: Resolved) -> None:
        """Replaces what was added for this evaluation before."""
        alike: dict[Labels, list[Metric]] = defaultdict(list)
        for metric in resolved.metrics:
            if len(metric.labels.used):
                alike[metric.labels].append(metric)
        self.blocks[key] = [self._block(key, metrics, resolved) for metrics in alike.values()]

    def frames(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Each table's new rows, without the `run` column."""
        blocks = list(chain.from_iterable(self.blocks.values()))
        if not blocks:
            yield from ((name, pl.DataFrame()) for name in TABLES)
            return
        summaries = [block.summary for block in blocks]
        base = _channel_rows(blocks)
        keys = base[list(_CHANNEL)]
        measures = np.concatenate([summary.measures for summary in summaries]).T
        stats = base.with_columns(
            *(
                pl.Series(name, row, nan_to_null=True)
                for name, row in zip(channels.MEASURES, measures, strict=True)
            ),
            n_nonfinite=base["n"] - pl.Series(np.concatenate([summary.finite for summary in summaries])),
        )
        yield "stats", stats
        counts = _lists(summary.histogram for summary in summaries)
        yield "histograms", keys.with_columns(low=stats["min"], high=stats["max"], counts=counts)
        yield "worst_samples", _worst_rows(keys, [block.worst for block in blocks])
        means = _lists(summary.group_means for summary in summaries)
        yield "rank_stats", keys.with_columns(n=_lists(s.group_counts for s in summaries), mean=means)

    def _direction(self, metric: Metric) -> str | None:
        """By the settings, the file's own word, then the name."""
        by_name = roles.direction(metric.name, self.settings.metrics)
        return by_name if roles.is_set(metric.name, self.settings.metrics) else metric.direction or by_name

    def _block(self, key: Key, metrics: list[Metric], resolved: Resolved) -> _MetricGroup:
        labels, settings = metrics[0].labels, self.settings.shards
        ends = list(accumulate((metric.width for metric in metrics), initial=0))
        values = np.empty((ends[-1], len(labels.used)))
        for metric, (start, stop) in zip(metrics, pairwise(ends), strict=True):
            # The default mode would go through a copy.
            metric.values.T.take(labels.used, axis=1, out=values[start:stop], mode="clip")
        ranks = labels.rank[labels.used]
        world = max(resolved.summary["world_size"], int(ranks[-1]) + 1)
        is_score = [self._direction(metric) == "higher" for metric in metrics]
        by_channel = np.repeat(is_score, [metric.width for metric in metrics])
        picks = channels.worst(values, by_channel, 0 if metrics[0].per_batch else settings.worst_samples)
        lines = labels.used[picks]
        texts = [
            None if i == NONE else resolved.descriptions[i]
            for i in labels.description[lines].ravel().tolist()
        ]
        return _MetricGroup(
            [
                (*key, m.name, len(labels.used), m.complete, m.per_batch, m.direction, m.aggregate)
                for m in metrics
            ],
            [channel_names(rules_for(settings.channels, key, m.name), m.header, m.width) for m in metrics],
            channels.summarise(values, ranks, world, settings.bins),
            _Worst(labels.sample[lines], np.take_along_axis(values, picks, axis=1), texts),
        )


def _channel_rows(blocks: list[_MetricGroup]) -> pl.DataFrame:
    names = [names for block in blocks for names in block.names]
    metrics = pl.DataFrame(
        [metric for block in blocks for metric in block.metrics],
        schema={name: SCHEMAS["stats"][name] for name in _OF_A_METRIC},
        orient="row",
    )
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
