"""Training curves at the size of a page: which matter most, and their reduced points."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from runsift.roles import role, words
from runsift.settings import Settings
from runsift.settings.curves import Reduction
from runsift.store.reduce import reduce

AXES = ("epoch", "samples", "wall_time")
POINTS_AT_ONCE = 1_000_000
NOISY_LENGTH = 300


class Trace(NamedTuple):
    # Rows as `reduce` gives them; a window that holds a non-finite value has the value NaN.
    points: pl.DataFrame
    # Window means of a long curve. Smoothing its extremes instead would give a wrong level.
    trend: pl.DataFrame | None
    length: int


def importance(key: str, settings: Settings) -> tuple[int, int, str]:
    """Sorts losses and scores first, totals before their parts, and system metrics last."""
    kind, parts = role(key, settings.metrics).kind, words(key)
    if kind in ("loss", "score"):
        return (0 if len(parts) <= 3 else 2), len(parts), key
    if kind == "gradient" or "lr" in parts or parts[-2:] == ("learning", "rate"):
        return (1 if len(parts) <= 4 else 3), len(parts), key
    return (5 if key.startswith("system") else 4), len(parts), key


def traces(
    points: pl.LazyFrame, series: Sequence[Mapping[str, Any]], reduction: Reduction, limit: int
) -> dict[str, Trace]:
    """The reduced curve for each row of `series`, reading no more at once than memory allows."""
    found = {}
    for row in series:
        if row["n"] > POINTS_AT_ONCE:
            curve = points.filter(key=row["key"])
            trace = _trace(curve.select("step", "value").collect(), reduction, limit)
            found[row["key"]] = _with_axes(trace, curve)
    for keys in _batches([row for row in series if row["key"] not in found]):
        frame = points.filter(pl.col("key").is_in(keys)).select("key", "step", "value", *AXES).collect()
        for (key,), part in frame.partition_by("key", as_dict=True, include_key=False).items():
            found[key] = _trace(part, reduction, limit)
    return found


def _batches(series: Sequence[Mapping[str, Any]]) -> Iterator[list[str]]:
    keys: list[str] = []
    size = 0
    for row in series:
        if keys and size + row["n"] > POINTS_AT_ONCE:
            yield keys
            keys, size = [], 0
        keys.append(row["key"])
        size += row["n"]
    if keys:
        yield keys


def _trace(curve: pl.DataFrame, reduction: Reduction, limit: int) -> Trace:
    points, trend = _unbridged(reduce(curve, reduction, limit)), None
    if "n" not in points.columns and len(curve) > min(NOISY_LENGTH, len(points)):
        windows = min(150, max(len(points) // 2, 10))
        trend = _unbridged(reduce(curve, reduction.model_copy(update={"method": "windows"}), windows))
    return Trace(points, trend, len(curve))


def _unbridged(rows: pl.DataFrame) -> pl.DataFrame:
    if "n_nonfinite" not in rows.columns:
        return rows
    return rows.with_columns(value=pl.when(pl.col("n_nonfinite") == 0).then("value").otherwise(float("nan")))


def _with_axes(trace: Trace, curve: pl.LazyFrame) -> Trace:
    steps = [*trace.points["step"], *(() if trace.trend is None else trace.trend["step"])]
    axes = curve.filter(pl.col("step").is_in(steps)).group_by("step").agg(pl.col(AXES).max()).collect()
    points = trace.points.join(axes, on="step", how="left", maintain_order="left")
    trend = (
        None if trace.trend is None else trace.trend.join(axes, on="step", how="left", maintain_order="left")
    )
    return Trace(points, trend, trace.length)
