"""Columns of every table. Partition keys of `samples` and `curves` are in the paths, not the files."""

import polars as pl

from runsift.store.schemas import compare, curves, diagnosis, metadata, runs, shards

_STAGES = (runs, shards, curves, metadata, diagnosis, compare)

SCHEMAS = {name: pl.Schema(columns) for stage in _STAGES for name, columns in stage.TABLES.items()}
# Each run's job writes its part of these, and `tables/` holds the parts put together.
GATHERED = tuple(name for stage in _STAGES for name in stage.GATHERED)
