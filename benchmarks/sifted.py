"""A folder of logs sent through the readers and detectors, and a z-score rule to compare them with."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from runsift import curves, diagnosis, metadata, shards
from runsift.diagnosis.run import Run
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import Ints
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.store.layout import Layout


class Trial(NamedTuple):
    """Whether each side found the fault, or for a healthy series, raised an alarm."""

    group: str
    name: str
    faulty: bool
    ours: bool
    naive: bool


@dataclass(frozen=True)
class Sifted:
    flags: pl.DataFrame
    series: list[Series]

    def found(self, rules: tuple[str, ...], window: tuple[float, float], key: str | None = None) -> bool:
        flags = self.flags if key is None else self.flags.filter(key=key)
        return (
            len(flags.filter(pl.col("rule").is_in(rules), pl.col("step").fill_null(0).is_between(*window)))
            > 0
        )

    def warned(self, series: Series) -> bool:
        serious = self.flags.filter(pl.col("severity") != "info").select(series.place._fields)
        return tuple(series.place) in serious.rows()

    def naive(self, window: tuple[float, float], key: str | None = None) -> bool:
        alarms = [z_score_alarms(series) for series in self.series if key in (None, series.place.key)]
        return any(((window[0] <= steps) & (steps <= window[1])).any() for steps in alarms)


def z_score_alarms(series: Series) -> Ints:
    """The steps that are not finite, or over three standard deviations from the 50 points before."""
    values = pl.Series(series.values)
    before = values.shift()
    z = (values - before.rolling_mean(50, min_samples=3)) / before.rolling_std(50, min_samples=3)
    far = (z.abs().fill_nan(0) > 3).fill_null(False).to_numpy()
    return np.concatenate((series.steps[far], series.all_steps[series.nonfinite > 0]))


def sift(folder: Path) -> Sifted:
    with tempfile.TemporaryDirectory() as results:
        store, listing, settings = RunStore(Layout(Path(results)), "run"), list_run(folder), Settings()
        for stage in (shards, curves, metadata):
            stage.update(listing, store, settings)
        diagnosis.update(store, settings)
        run = Run(store, settings)
        return Sifted(store.read("flags"), [*run.channels.series(), *run.curves.series(run.curves.rows)])
