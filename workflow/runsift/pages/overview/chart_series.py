"""The series that the interactive chart offers, in the order in which they get room on the page."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Any

import polars as pl

from runsift.pages import words
from runsift.pages.traces import AXES, importance, traces
from runsift.pages.views import Overview, Row
from runsift.settings.curves import Reduction
from runsift.store.frames import RunStore
from runsift.store.joined_curves import scan_joined, stored_links
from runsift.store.reduce import reduce

SHARD_KEYS = ("split", "dataset", "metric", "channel")
SHARDS_REMARK = "Mean over the samples of each complete evaluation."
LOGGED_REMARK = "As the trainer logged it."
# Curves are shortened down to the first of these before any series is left out.
POINTS = (120, 250, 500, 1000, 2000)
LEADING_CURVES = 6


@dataclass
class ChartSeries:
    # What the menus show: task, metric, data set, channel.
    path: tuple[str, str, str, str]
    unit: str
    remark: str
    # How many points each run has.
    lengths: dict[str, int]
    key: str | None = None
    shard: tuple[str, ...] | None = None
    # Each run's points and, for a shortened curve, its window means.
    lines: dict[str, tuple[pl.DataFrame, pl.DataFrame | None]] = field(default_factory=dict)

    def cost(self, points: int) -> int:
        """Bytes in the page, roughly. A shortened curve has steps and other axes of its own."""
        whole, shortened = (9, 24) if self.key else (5.4, 11)
        return sum(70 + int(n * whole if n <= points else points * shortened) for n in self.lengths.values())


def chart_series(report: Overview) -> list[ChartSeries]:
    """Tasks take turns, so that each gets its score and main curves before any gets all its channels."""
    return _in_turns(*(list(_of_task(report, task, rows)) for task, rows in report.tasks.items()))


def within_budget(wanted: list[ChartSeries], budget: int) -> tuple[list[ChartSeries], int]:
    """The series that fit, and the points that each line may have."""
    points = max((n for n in POINTS if sum(series.cost(n) for series in wanted) <= budget), default=POINTS[0])
    chosen: list[ChartSeries] = []
    for series in wanted:
        if series.cost(points) <= budget or not chosen:
            chosen.append(series)
            budget -= series.cost(points)
    return chosen, points


def fill_lines(report: Overview, chosen: list[ChartSeries], limit: int) -> None:
    """Read one run at a time, and only what was chosen."""
    links, scores = stored_links(report.layout), report.read("scores").partition_by("run", as_dict=True)
    by_run: dict[str, list[ChartSeries]] = defaultdict(list)
    for series in chosen:
        for run in series.lengths:
            by_run[run].append(series)
    for run in report.ranking:
        store, own = RunStore(report.layout, run), by_run[run]
        means = (
            _means(store).collect().partition_by(SHARD_KEYS, as_dict=True, include_key=False)
            if any(o.shard for o in own)
            else {}
        )
        keys = [{"key": series.key, "n": series.lengths[run]} for series in own if series.key]
        curves = traces(scan_joined(report.layout, run, links), keys, report.settings.curves.reduction, limit)
        start = min((time for trace in curves.values() if (time := _start(trace.points))), default=0.0)
        for series in own:
            if series.key in curves:
                points, trend, length = curves[series.key]
                means_only = (
                    _axes(trend.drop("n"), start) if trend is not None and len(points) < length else None
                )
                series.lines[run] = _axes(points, start), means_only
            elif not series.key:
                rows = means[series.shard] if series.shard else scores[run,].select("step", value="score")
                series.lines[run] = reduce(rows, Reduction.model_validate({}), limit), None


def _of_task(report: Overview, task: str, rows: list[Row]) -> Iterator[ChartSeries]:
    first, runs = rows[0], [row["run"] for row in rows]
    scored = report.scan("scores").filter(pl.col("run").is_in(runs)).group_by("run").len().collect()
    if len(scored) and not first["key"]:
        remark = f"Score: {first['primary_metric']}; {first['direction']} is better."
        yield ChartSeries((task, "Score", "", ""), words.step_name(first), remark, dict(scored.iter_rows()))
    stores = [RunStore(report.layout, run) for run in runs]
    curves = sorted(
        _curves(task, stores), key=lambda o: (o.key != first["key"], importance(o.key or "", report.settings))
    )
    metrics: dict[tuple[str, str], list[ChartSeries]] = defaultdict(list)
    for series in _channels(task, stores):
        metrics[series.path[1:3]].append(series)
    yield from curves[:LEADING_CURVES]
    yield from _in_turns(*map(_coarse_to_fine, metrics.values()))
    yield from curves[LEADING_CURVES:]


def _curves(task: str, stores: list[RunStore]) -> list[ChartSeries]:
    found: dict[tuple[str, str], ChartSeries] = {}
    for store in stores:
        for key, unit, n in store.scan("series").select("key", "step_unit", "n").collect().iter_rows():
            if (key, unit) not in found:
                # The same name may count steps in one run and epochs in another.
                name = f"{key} (by {unit})" if any(key == other for other, _ in found) else key
                found[key, unit] = ChartSeries((task, name, "", ""), unit, LOGGED_REMARK, {}, key=key)
            found[key, unit].lengths[store.run] = n
    return [
        series for series in found.values() if max(series.lengths.values()) > 1 or len(series.lengths) > 1
    ]


def _channels(task: str, stores: list[RunStore]) -> list[ChartSeries]:
    found: dict[tuple[str, ...], ChartSeries] = {}
    for store in stores:
        counts = _means(store).group_by(SHARD_KEYS, maintain_order=True).len().collect()
        for split, dataset, metric, channel, n in counts.iter_rows():
            shard = (split, dataset, metric, channel)
            if shard not in found:
                path = (task, metric, words.dataset_name(split, dataset), channel)
                found[shard] = ChartSeries(path, "step", SHARDS_REMARK, {}, shard=shard)
            found[shard].lengths[store.run] = n
    return list(found.values())


def _means(store: RunStore) -> pl.LazyFrame:
    value = pl.when(pl.col("n_nonfinite") == 0).then("mean").otherwise(float("nan"))
    stats = (
        store.scan("stats")
        .filter("complete")
        .sort(pl.col("split") == "test", "dataset", "metric", "channel_index", "step")
    )
    return stats.select(*SHARD_KEYS, "step", value=value)


def _start(points: pl.DataFrame) -> Any:
    return points["wall_time"].min()


def _axes(points: pl.DataFrame, start: float) -> pl.DataFrame:
    """The columns that the chart can use. Wall time becomes hours since the run's first point."""
    axes = [
        axis for axis in AXES if not points[axis].has_nulls() and points[axis].min() != points[axis].max()
    ]
    envelope = ["min", "max"] if "n" in points.columns and points["n"].max() != 1 else []
    rows = points.select("step", "value", *axes, *envelope)
    return rows.with_columns((pl.col("wall_time") - start) / 3600) if "wall_time" in axes else rows


def _coarse_to_fine(channels: list[ChartSeries]) -> list[ChartSeries]:
    """Ordered so that any number of the first is spread over all: the last, every 8th, every 4th, ..."""
    order = sorted(range(len(channels)), key=lambda i: (i != len(channels) - 1, -(i & -i)))
    return [channels[i] for i in order]


def _in_turns(*queues: list[ChartSeries]) -> list[ChartSeries]:
    return [series for series in chain.from_iterable(zip_longest(*queues)) if series]
