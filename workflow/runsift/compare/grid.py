"""A run's means by step and channel, whether they come from shards or from curves."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from runsift.compare.inference import Bools, Floats, Ints
from runsift.compare.wording import join_datasets
from runsift.digest import digest_bytes
from runsift.roles import Direction

_NUMBERS = ("cell", "step", "mean", "complete", "per_batch", "void", "gap")


class Channel(NamedTuple):
    """A curve has its key as `metric`, and neither data set nor name."""

    dataset: str
    metric: str
    name: str


@dataclass(frozen=True)
class Grid:
    """One split. `means` is NaN where any value is non-finite, or where nothing is `present`."""

    channels: list[Channel] = field(default_factory=list)
    steps: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    means: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    present: Bools = field(default_factory=lambda: np.zeros((0, 0), bool))
    # Steps at which every data set was evaluated in full.
    complete: Bools = field(default_factory=lambda: np.zeros(0, bool))
    per_batch: frozenset[tuple[str, str]] = frozenset()
    # Channels that never held a finite value.
    void: frozenset[Channel] = frozenset()
    sizes: dict[str, int] = field(default_factory=dict)
    evaluated: dict[str, list[int]] = field(default_factory=dict)
    # Whether some means leave out samples that the data lack.
    has_gaps: bool = False
    # What the files or the trainer say of their metrics: (metric, direction).
    directions: frozenset[tuple[str, Direction]] = frozenset()
    # By data set and metric, the name of the tool's own figure where that is no mean over stored samples.
    aggregates: dict[tuple[str, str], str] = field(default_factory=dict)
    # By data set and step, why the evaluation may not hold each sample once.
    doubts: dict[tuple[str, int], str] = field(default_factory=dict)
    # By data set and step, what the merge had to assume, or that a curve's values were averaged.
    assumptions: dict[tuple[str, int], str] = field(default_factory=dict)

    def doubts_at(self, step: int, datasets: Iterable[str]) -> list[str]:
        return [self.doubts[dataset, step] for dataset in datasets if (dataset, step) in self.doubts]

    @cached_property
    def fingerprint(self) -> str:
        # Other runs have a say in its doubts.
        doubts = repr(sorted(self.doubts.items())).encode()
        return digest_bytes(self.steps.tobytes(), self.means.tobytes(), self.complete.tobytes(), doubts)

    @cached_property
    def columns(self) -> dict[Channel, int]:
        return {channel: column for column, channel in enumerate(self.channels)}

    @cached_property
    def names(self) -> dict[str, dict[str, list[str]]]:
        """Channel names by data set and metric, in the order of their columns."""
        names: dict[str, dict[str, list[str]]] = {}
        for dataset, metric, name in self.channels:
            names.setdefault(dataset, {}).setdefault(metric, []).append(name)
        return names

    @cached_property
    def complete_steps(self) -> list[int]:
        return list(self.steps[self.complete].tolist())

    def take(self, channels: list[Channel]) -> tuple[Floats, Bools]:
        """`means` and `present` of these channels, which the run need not have."""
        if channels == self.channels:
            return self.means.copy(), self.present.copy()
        columns = [self.columns.get(channel, -1) for channel in channels]
        absent = np.zeros((len(self.steps), 1), bool)
        return np.hstack([self.means, absent + np.nan])[:, columns], np.hstack([self.present, absent])[
            :, columns
        ]

    def at(self, step: int, channels: list[Channel]) -> Floats:
        """The means at a complete step; NaN if there is none."""
        rows = np.flatnonzero((self.steps == step) & self.complete)
        row = np.append(self.means[rows[0]], np.nan) if len(rows) else np.full(len(self.channels) + 1, np.nan)
        return row[[self.columns.get(channel, -1) for channel in channels]]


def grids_of(stats: pl.LazyFrame, evaluations: pl.LazyFrame) -> dict[tuple[str, str], Grid]:
    """By run and split."""
    identity = ["dataset", "metric", "channel_index", "channel"]
    rows = stats.select(
        "run",
        "split",
        "step",
        *identity,
        "n",
        "n_nonfinite",
        "mean",
        "direction",
        "aggregate",
        pl.col("complete", "per_batch").fill_null(False),
        void=pl.col("n") == pl.col("n_nonfinite"),
        cell=pl.struct(identity).hash(),
    ).collect()
    rows = _mark_gaps(rows).with_columns(
        pl.when((pl.col("n_nonfinite") == 0) | pl.col("gap")).then("mean").fill_null(np.nan)
    )
    # Calls into polars for each run would cost more than the work, so all runs are taken apart at once.
    cells = rows.select("cell", *identity).unique("cell").rows_by_key("cell", unique=True)
    numbers = {name: rows[name].to_numpy() for name in _NUMBERS}
    columns = "dataset", "step", "n_samples", "complete", "sanity_check", "doubt", "assumption"
    passes = _by_split(evaluations.sort("step").collect(), *columns)
    directions = _stated(rows, "metric", "direction")
    aggregates = _stated(rows, "dataset", "metric", "aggregate")
    grids = {}
    places = rows.with_row_index().group_by("run", "split", maintain_order=True).agg("index")
    for run, split, place in zip(*places, strict=True):
        if (key := (run, split)) in passes:
            own = place.to_numpy()
            grids[key] = replace(
                _grid(run, {name: column[own] for name, column in numbers.items()}, cells, passes[key]),
                directions=frozenset(directions.get(key, ())),
                aggregates={(dataset, metric): name for dataset, metric, name in aggregates.get(key, ())},
            )
    return grids


def _mark_gaps(rows: pl.DataFrame) -> pl.DataFrame:
    """If 3 samples are NaN in every run, they are treated as missing data and left out."""
    faults, alike = pl.col("n_nonfinite"), ("split", "cell", "n")
    gap = pl.col("complete") & (faults > 0) & (2 * faults < pl.col("n"))
    if rows.select(gap.any()).item():
        fewest = faults == faults.filter(pl.col("complete")).min()
        gap &= (fewest & ((fewest & pl.col("complete")).sum() > 1)).over(alike)
    return rows.with_columns(gap=gap.fill_null(False))


def _by_split(rows: pl.DataFrame, *columns: str) -> dict[tuple[str, str], list[tuple[Any, ...]]]:
    return dict(rows.select("run", "split", *columns).rows_by_key(["run", "split"]))


def _stated(rows: pl.DataFrame, *columns: str) -> dict[tuple[str, str], list[tuple[Any, ...]]]:
    """The distinct rows in which the last column is filled in."""
    filled = rows.select("run", "split", *columns).drop_nulls()
    return _by_split(filled.unique(maintain_order=True), *columns)


def _grid(
    run: str, rows: dict[str, Any], cells: dict[int, tuple[Any, ...]], evaluations: list[tuple[Any, ...]]
) -> Grid:
    """`cells` gives the data set, metric, index and name that each cell stands for."""
    present_cells, cell = np.unique(rows["cell"], return_inverse=True)
    identities = [cells[one] for one in present_cells.tolist()]
    order = sorted(range(len(identities)), key=identities.__getitem__)
    channels = [
        Channel(dataset, metric, name) for dataset, metric, _, name in map(identities.__getitem__, order)
    ]
    column = np.argsort(order)[cell]
    steps, row = np.unique(rows["step"], return_inverse=True)
    means = np.full((len(steps), len(channels)), np.nan)
    present = np.zeros(means.shape, bool)
    means[row, column] = rows["mean"]
    present[row, column] = rows["complete"]
    means[~(present & np.isfinite(means))] = np.nan

    def ever(condition: Bools) -> list[Channel]:
        return [channels[i] for i in np.unique(column[condition])]

    evaluated: dict[str, list[int]] = {}
    whole: dict[str, dict[int, int]] = {channel.dataset: {} for channel in channels}
    doubts, assumptions = {}, {}
    for dataset, step, size, complete, sanity_check, doubt, assumption in evaluations:
        if assumption:
            assumptions[dataset, step] = assumption
        if doubt:
            doubts[dataset, step] = (
                f"The evaluation of {run} on {join_datasets([dataset])} is in doubt. {doubt}"
            )
        evaluated.setdefault(dataset, []).append(step)
        if complete and not sanity_check and dataset in whole:
            whole[dataset][step] = size
    return Grid(
        channels,
        steps,
        means,
        present,
        complete=np.array([all(step in sizes for sizes in whole.values()) for step in steps.tolist()], bool),
        per_batch=frozenset(channel[:2] for channel in ever(rows["per_batch"])),
        void=frozenset(channels) - frozenset(ever(~rows["void"])),
        sizes={dataset: sizes[max(sizes)] for dataset, sizes in whole.items() if sizes},
        evaluated=evaluated,
        has_gaps=bool(rows["gap"].any()),
        doubts=doubts,
        assumptions=assumptions,
    )
