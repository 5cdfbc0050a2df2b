"""Cutting a run's points into portions that can be sorted one after another in bounded memory."""

from collections.abc import Iterator
from itertools import pairwise

import polars as pl

ROWS = 500_000
# One step in this many is looked at to find where to cut.
SAMPLING = 100


def by_key(points: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    """In the order of key, then step."""
    counts = points.group_by("key").len().sort("key").collect()
    small, portion = pl.col("len") <= ROWS, pl.col("len").cast(pl.Int64).cum_sum() // ROWS
    counts = counts.with_columns(portion=pl.struct(small, portion=portion).rle_id())
    for keys in counts.partition_by("portion"):
        own = points.filter(pl.col("key").is_between(pl.lit(keys["key"][0]), pl.lit(keys["key"][-1])))
        yield from by_step(own) if keys["len"][0] > ROWS else [own]


def by_step(points: pl.LazyFrame) -> Iterator[pl.LazyFrame]:
    """In the order of step. The points of one step stay together."""
    step = pl.col("step")
    sample = points.select(step).gather_every(SAMPLING).collect()["step"].sort()
    cuts = sample.gather_every(ROWS // SAMPLING, ROWS // SAMPLING).unique(maintain_order=True)
    for low, high in pairwise([-(2**63), *cuts, 2**63]):
        yield points.filter(step.is_between(low, high, closed="left"))
