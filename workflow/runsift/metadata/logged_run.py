"""The view of a stored run that trainers work on."""

from collections.abc import Callable
from functools import cache
from typing import Any

import polars as pl

from runsift.formats.logger import Loggers
from runsift.metadata.file_cache import FileCache
from runsift.roles import role
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.trainers import LoggedRun
from runsift.trainers.run import CurveSummary, EpochSteps


def read_curves(store: RunStore) -> dict[str, CurveSummary]:
    rows = store.read("series").to_dicts()
    return {row["key"]: CurveSummary(*(row.get(name) for name in CurveSummary._fields)) for row in rows}  # type: ignore[arg-type]


def logged_run(
    store: RunStore,
    files: FileCache,
    curves: dict[str, CurveSummary],
    params: dict[str, str],
    loggers: Loggers,
    settings: Settings,
) -> LoggedRun:
    def used() -> pl.LazyFrame:
        return store.scan_curves().filter(status="used")

    @cache
    def values(key: str) -> dict[int, float]:
        points = used().filter(key=key).group_by("step").agg(pl.col("value").mean())
        return dict(points.sort("step").collect().iter_rows())

    @cache
    def epochs() -> dict[int, EpochSteps]:
        stepped = {key: curve for key, curve in curves.items() if curve.step_unit == "step"}
        if not stepped:
            return {}
        validation = [
            key
            for key, curve in stepped.items()
            if role(f"{curve.stage or ''}/{key}", settings.metrics).split == "valid"
        ]
        step, epoch = pl.col("step"), pl.col("epoch")
        rows = (
            used()
            .filter(epoch.is_between(0, 2**31), epoch == epoch.floor(), step_unit="step")
            .group_by(epoch.cast(pl.Int64))
            .agg(first=step.min(), last=step.max(), at=step.filter(pl.col("key").is_in(validation)).unique())
        )
        return {n: EpochSteps(first, last, sorted(at)) for n, first, last, at in rows.collect().iter_rows()}

    def read(pattern: str, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any]:
        contents = (files.get_facts(name, parse) for name in reversed(files.find(pattern)))
        return next(filter(None, contents), {})

    return LoggedRun(params, curves, frozenset(files.names | loggers.keys()), loggers, values, epochs, read)
