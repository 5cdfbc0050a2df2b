"""Curves side by side: a row for each step, and a column for each stream and channel."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from typing import NamedTuple

import polars as pl

from runsift.api import Results
from runsift.curves.streams import TOTALS
from runsift.export.portions import by_step

_CLOCKS = ("epoch", "samples", "wall_time")
_AXES = ("run", "stage", "step", "step_unit", *_CLOCKS)
CELLS_AT_ONCE = 2_000_000


class Column(NamedTuple):
    stream: str
    name: str


class WideTable:
    def __init__(self, curves: Mapping[str, pl.LazyFrame], results: Results) -> None:
        self._curves = curves
        found = [
            points.group_by("key").agg(pl.col("stream", "channel").first(), pl.col(_CLOCKS).count()).collect()
            for points in curves.values()
        ]
        keys = [row for frame in found for row in frame.iter_rows(named=True)]
        self._clocks = [clock for clock in _CLOCKS if any(row[clock] for row in keys)]
        self._columns = {row["key"]: _column(row["key"], row["stream"], row["channel"]) for row in keys}
        self._stages = self._tell_apart(results)

    def _tell_apart(self, results: Results) -> dict[str, str]:
        """Keys that would share a column go in rows of their stage, under longer names if need be."""
        claims = Counter(self._columns.values())
        shared = [key for key, column in self._columns.items() if claims[column] > 1]
        if not shared:
            return {}
        series = results["series"].filter(pl.col("key").is_in(shared), pl.col("stage").is_not_null())
        stages: dict[str, str] = dict(series.select("key", "stage").collect().iter_rows())
        for whole in (False, True):
            staged = Counter((column, stages.get(key)) for key, column in self._columns.items())
            for key in shared:
                if staged[self._columns[key], stages.get(key)] > 1:
                    stream = self._columns[key].stream
                    self._columns[key] = Column(stream, key if whole else key.split(f"{stream}.", 1)[-1])
        return stages

    def by_stream(self) -> dict[str, "WideTable"]:
        streams: dict[str, dict[str, Column]] = defaultdict(dict)
        for key, column in sorted(self._columns.items()):
            streams[column.stream][key] = column
        tables = {stream: copy(self) for stream in streams}
        for stream, table in tables.items():
            table._columns = streams[stream]
        return tables

    @property
    def _axes(self) -> list[str]:
        staged = not self._stages.keys().isdisjoint(self._columns)
        return [*["run"] * (len(self._curves) > 1), *["stage"] * staged, "step", "step_unit", *self._clocks]

    @property
    def _ordered(self) -> list[Column]:
        return sorted(set(self._columns.values()), key=lambda column: (column.stream != TOTALS, column))

    def header(self, layout: str) -> list[list[str]]:
        columns = [*(Column(TOTALS, axis) for axis in self._axes), *self._ordered]
        if layout == "two-line":
            return [[column.stream for column in columns], [column.name for column in columns]]
        bare = layout == "streams"
        return [[name if bare or stream == TOTALS else f"{stream}.{name}" for stream, name in columns]]

    def _portions(self) -> Iterator[tuple[str, pl.LazyFrame]]:
        for run, points in self._curves.items():
            points = points.filter(pl.col("key").is_in(list(self._columns)))
            units = points.select("step_unit").unique().collect()["step_unit"]
            for unit in sorted(units, key=lambda unit: (unit != "step", unit)):
                yield from ((run, portion) for portion in by_step(points.filter(step_unit=unit)))

    def rows(self) -> Iterator[pl.DataFrame]:
        """The columns are in the header's order. A step with several values of a key has a row for each."""
        numbers = {column: str(number) for number, column in enumerate(self._ordered)}
        key, place = pl.col("key"), ["step_unit", "step", "stage", "repeat"]
        for run, points in self._portions():
            cells = (
                points.select(
                    "step",
                    "value",
                    *self._clocks,
                    step_unit=pl.col("step_unit").cast(pl.Categorical),
                    stage=key.replace_strict(self._stages, default=None, return_dtype=pl.String),
                    column=key.replace_strict(
                        {key: numbers[column] for key, column in self._columns.items()},
                        default=None,
                        return_dtype=pl.Categorical,
                    ),
                )
                .collect()
                .with_columns(repeat=pl.int_range(pl.len()).over("column", *place[:-1]))
                .sort(place[1:], maintain_order=True)
            )
            batch = (pl.struct(place).rle_id() // max(CELLS_AT_ONCE // max(len(numbers), 1), 1)).alias(
                "batch"
            )
            for part in cells.with_columns(batch).partition_by("batch", include_key=False):
                clocks = part.group_by(place, maintain_order=True).agg(pl.col(self._clocks).max())
                wide = part.pivot("column", index=place, values="value", maintain_order=True)
                absent = [
                    pl.lit(None, pl.Float64).alias(n) for n in numbers.values() if n not in wide.columns
                ]
                yield wide.with_columns(*clocks.select(self._clocks), *absent, run=pl.lit(run)).select(
                    *self._axes, *numbers.values()
                )


def _column(key: str, stream: str | None, channel: str | None) -> Column:
    if stream is None:
        stream, name = TOTALS, key
    else:
        # A stream's summary has no channel, and goes by the end of its key, such as `mse`.
        name = channel or re.split(r"[./]", key)[-1]
    return Column(stream, f"logged/{name}" if name in _AXES else name)
