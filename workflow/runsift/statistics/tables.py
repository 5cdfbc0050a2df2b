"""The rows that merged evaluations add to `stats`, `histograms`, `worst_samples` and `rank_stats`."""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runsift import roles
from runsift.settings import Settings
from runsift.shards.merge.rows import NONE, Labels, Metric, Resolved
from runsift.shards.model import Key
from runsift.statistics import channels
from runsift.statistics.names import channel_names, rules_for
from runsift.store.schemas import SCHEMAS

TABLES = ("stats", "histograms", "worst_samples", "rank_stats")
_CHANNEL = ("split", "dataset", "step", "metric", "channel", "channel_index")


class Collector:
    """Gathers plain lists and arrays over many evaluations, since a frame for each would cost more than its sums."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.columns: dict[str, list[Any]] = defaultdict(list)
        self.summaries: list[channels.Summary] = []
        self.worst: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self.worst_descriptions: list[str | None] = []

    def add(self, key: Key, resolved: Resolved) -> list[str]:
        """Returns what is wrong with the configured channel names."""
        alike: dict[Labels, list[Metric]] = defaultdict(list)
        for metric in resolved.metrics:
            if len(metric.labels.used):
                alike[metric.labels].append(metric)
        complaints = []
        for labels, metrics in alike.items():
            first_row = len(self.columns["step"])
            for metric in metrics:
                complaints += self._add_names(key, metric)
            values = np.concatenate([metric.values.T for metric in metrics]).take(labels.used, axis=1)
            ranks = labels.rank[labels.used]
            world = max(resolved.summary["world_size"], int(ranks[-1]) + 1)
            self.summaries.append(channels.summarise(values, ranks, world, self.settings.shards.bins))
            if not metrics[0].per_batch:
                self._add_worst(first_row, values, metrics, resolved.descriptions)
        return complaints

    def frames(self) -> dict[str, pl.DataFrame]:
        """The tables without their `run` column; nothing if no value was used."""
        if not self.summaries:
            return {}
        schema = SCHEMAS["stats"]
        base = pl.DataFrame(self.columns, schema={name: schema[name] for name in self.columns})
        keys = base.select(_CHANNEL)
        measures = np.concatenate([summary.measures for summary in self.summaries])
        stats = base.with_columns(
            *(pl.Series(name, measures[:, i], nan_to_null=True) for i, name in enumerate(channels.MEASURES)),
            n_nonfinite=pl.col("n") - pl.Series(np.concatenate([s.finite for s in self.summaries])),
        )
        counts = _lists([summary.histogram for summary in self.summaries])
        frames = {
            "stats": stats,
            "histograms": keys.with_columns(low=stats["min"], high=stats["max"], counts=counts),
            "rank_stats": keys.with_columns(
                n=_lists([summary.group_counts for summary in self.summaries]),
                mean=_lists([summary.group_means for summary in self.summaries]),
            ),
        }
        if self.worst:
            worst = {name: pl.Series(np.concatenate(parts)) for name, parts in self.worst.items()}
            description = pl.Series(self.worst_descriptions, dtype=pl.String)
            frames["worst_samples"] = keys[worst.pop("row")].with_columns(**worst, description=description)
        return frames

    def _add_names(self, key: Key, metric: Metric) -> list[str]:
        width = metric.values.shape[1]
        rules = rules_for(self.settings.shards.channels, key.split, key.dataset, metric.name)
        shared = {
            "split": key.split,
            "dataset": key.dataset,
            "step": key.step,
            "metric": metric.name,
            "n": len(metric.labels.used),
            "complete": metric.complete,
            "per_batch": metric.per_batch,
        }
        for name, value in shared.items():
            self.columns[name] += [value] * width
        self.columns["channel"] += channel_names(rules, metric.header, width)
        self.columns["channel_index"] += range(width)
        if not rules or any(len(rule.names) == width for rule in rules):
            return []
        return [
            f"shards.channels gives {len(rules[0].names)} names for {metric.name}, "
            f"which has {width} columns in {key.split}/{key.dataset}; they are not used."
        ]

    def _add_worst(
        self, first_row: int, values: channels.Floats, metrics: list[Metric], texts: list[str]
    ) -> None:
        labels = metrics[0].labels
        is_score = [roles.metric_role(m.name, self.settings.metrics).kind == "score" for m in metrics]
        by_channel = np.repeat(is_score, [metric.values.shape[1] for metric in metrics])
        picks = channels.worst(values, by_channel, self.settings.shards.worst_samples)
        row, place = np.indices(picks.shape).reshape(2, -1)
        lines = labels.used[picks.ravel()]
        self.worst["row"].append(first_row + row)
        self.worst["place"].append(place + 1)
        self.worst["sample"].append(labels.sample[lines])
        self.worst["value"].append(values[row, picks.ravel()])
        self.worst_descriptions += [
            None if i == NONE else texts[i] for i in labels.description[lines].tolist()
        ]


def _lists(blocks: list[NDArray[Any]]) -> pl.Series:
    """A list for each row of each block. NaN, which stands for no value here, becomes null."""
    runs: list[list[NDArray[Any]]] = []
    for block in blocks:
        if runs and runs[-1][0].shape[1] == block.shape[1]:
            runs[-1].append(block)
        else:
            runs.append([block])
    matrices = map(np.concatenate, runs)
    return pl.concat(
        [pl.Series(m.ravel(), nan_to_null=True).reshape(m.shape).arr.to_list() for m in matrices]
    )
