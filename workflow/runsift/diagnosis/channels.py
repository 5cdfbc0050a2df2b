"""Per-channel validation statistics as series, and the per-rank and per-sample detail behind them."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from runsift.diagnosis.curves import is_reward
from runsift.diagnosis.series import Checks, Place, Series
from runsift.diagnosis.trend import Floats, Ints
from runsift.roles import Role, Split, is_unknown, matches, metric_role
from runsift.settings.metrics import MetricSettings
from runsift.store.frames import RunStore

_METRIC = ("split", "dataset", "metric")
_STATISTICS = ("n", "std", "min", "q05", "q25", "median", "q75", "q95", "max")
_SPLITS: dict[str | None, Split] = {"train": "train", "test": "test"}


class Channels:
    def __init__(self, store: RunStore, evaluations: pl.DataFrame, metrics: MetricSettings) -> None:
        self._store, self._evaluations, self._metrics = store, evaluations, metrics
        self._sanity_checks = evaluations.filter("sanity_check").select("split", "dataset", "step").rows()
        self.stats, self._rows = _by_channel(store.read("stats"))
        self._widths = Counter(place[:3] for place in self._rows)

    def series(self) -> Iterator[Series]:
        steps = self.stats["step"].to_numpy()
        numbers = self.stats.select(pl.col("mean", "n_nonfinite", *_STATISTICS).cast(pl.Float64))
        columns = {column.name: column.to_numpy() for column in numbers}
        nonfinite = columns["n_nonfinite"] / np.maximum(columns["n"], 1)
        # A partial pass has another mix of samples, so its mean says nothing about the trend.
        usable = self.stats["complete"].to_numpy().astype(bool) & np.isfinite(columns["mean"])
        for place, rows in self._rows.items():
            keep = usable[rows].copy()
            for split, dataset, step in self._sanity_checks:
                if (split, dataset) == place[:2]:
                    keep &= steps[rows] != step
            picked = rows.start + np.flatnonzero(keep)
            yield Series(
                place,
                self._role(place),
                steps[picked],
                columns["mean"][picked],
                steps[rows],
                nonfinite[rows],
                family=place[:3] if self._widths[place[:3]] > 1 else None,
                stats={name: columns[name][picked] for name in _STATISTICS},
                checks=self._checks(str(place.metric)),
                assumed_loss=is_unknown(str(place.metric), self._metrics),
            )

    def totals(self) -> pl.DataFrame:
        """Each metric of each evaluation, averaged over its channels."""
        finite = pl.col("n") - pl.col("n_nonfinite")
        totals = self.stats.group_by(*_METRIC, "step", maintain_order=True).agg(
            pl.col("min", "max").fill_nan(None).mean(),
            pl.col("per_batch").any(),
            pl.col("complete").all(),
            mean=(pl.col("mean").fill_nan(None) * finite).sum() / finite.sum(),
            nonfinite=pl.col("n_nonfinite").sum() / pl.col("n").sum(),
        )
        sizes = self._evaluations.select(
            "split", "dataset", "step", pl.col("n_samples", "n_padding").fill_null(0)
        )
        return totals.join(sizes, on=["split", "dataset", "step"], maintain_order="left")

    def by_rank(self, series: Series) -> tuple[Floats, Floats] | None:
        """Each rank's count and mean, with a row for each of the series' steps; NaN where there is none."""
        steps, counts, means, rows_of = self._ranks
        if (rows := rows_of.get(series.place)) is None:
            return None
        found = rows.start + np.searchsorted(steps[rows], series.steps).clip(0, rows.stop - rows.start - 1)
        absent = (steps[found] != series.steps)[:, None]
        return np.where(absent, np.nan, counts[found]), np.where(absent, np.nan, means[found])

    def worst_samples(self, series: Series, step: int) -> pl.DataFrame:
        """The stored finite samples of a channel at `step`, worst first."""
        frame, rows_of = self._worst
        rows = frame[rows_of.get(series.place, slice(0, 0))]
        at_step = rows[np.flatnonzero(rows["step"].to_numpy() == step)]
        return at_step[np.argsort(-at_step["value"].to_numpy(), kind="stable")]

    def sample_count(self, series: Series, index: int) -> int:
        """The samples in the evaluation at `series.all_steps[index]`."""
        return int(self.stats["n"][self._rows[series.place]][index])

    def nonfinite_samples(self, series: Series, step: int) -> list[tuple[int, str | None]]:
        """The number and description of a channel's first few NaN or infinite samples at `step`."""
        frame, rows_of = self._nonfinite
        rows = frame[rows_of.get(series.place, slice(0, 0))].rows()
        return sorted((sample, text) for at, sample, text in rows if at == step and sample is not None)

    @cached_property
    def _nonfinite(self) -> tuple[pl.DataFrame, dict[Place, slice]]:
        listed = self._store.scan("worst_samples").drop("run").filter(~pl.col("value").is_finite())
        frame, rows = _by_channel(listed.collect())
        return frame.select("step", "sample", "description"), rows

    @cached_property
    def _ranks(self) -> tuple[Ints, Floats, Floats, dict[Place, slice]]:
        frame, rows = _by_channel(self._store.read("rank_stats"))
        return frame["step"].to_numpy(), _padded(frame["n"]), _padded(frame["mean"]), rows

    @cached_property
    def _worst(self) -> tuple[pl.DataFrame, dict[Place, slice]]:
        finite = self._store.scan("worst_samples").drop("run").filter(pl.col("value").is_finite())
        frame, rows = _by_channel(finite.collect())
        return frame.select("step", "sample", "description", "value"), rows

    def _role(self, place: Place) -> Role:
        role = metric_role(str(place.metric), self._metrics)
        moves = role.kind == "score" and is_reward(str(place.metric))
        return Role(role.kind, _SPLITS.get(place.split, "valid"), moves)

    def _checks(self, metric: str) -> Checks:
        if matches(metric, self._metrics.neutral):
            return "nan"
        return "scale" if metric_role(metric, self._metrics).kind == "neutral" else "all"


def _by_channel(frame: pl.DataFrame) -> tuple[pl.DataFrame, dict[Place, slice]]:
    """The frame sorted by channel and step, and the rows of each channel."""
    if frame.is_empty():
        return frame, {}
    frame = frame.sort(*_METRIC, "channel_index", "channel", "step", maintain_order=True)
    changes = pl.any_horizontal(pl.col(*_METRIC, "channel").ne_missing(pl.col(*_METRIC, "channel").shift()))
    starts = np.flatnonzero(frame.select(changes).to_series().to_numpy())
    names = frame[starts].select(*_METRIC, "channel").rows()
    bounds = [*starts.tolist(), len(frame)]
    return frame, {Place(*name): slice(*bounds[i : i + 2]) for i, name in enumerate(names)}


def _padded(lists: pl.Series) -> Floats:
    lengths = lists.list.len().fill_null(0).to_numpy()
    filled = np.arange(lengths.max(initial=0)) < lengths[:, None]
    matrix = np.full(filled.shape, np.nan)
    matrix[filled] = lists.filter(lengths > 0).explode().cast(pl.Float64).to_numpy()
    return matrix
