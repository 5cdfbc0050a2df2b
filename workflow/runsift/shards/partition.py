"""An evaluation's Parquet file. With its metadata it gives back every shard, so it can be merged again."""

import io
import json
from collections.abc import Collection, Sequence
from dataclasses import astuple
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetWriter
from pydantic_core import to_json

from runsift.problems import Problem
from runsift.shards.model import Shard, ShardFile
from runsift.shards.resolved import NONE, STATUSES, Labels, Resolved
from runsift.store.frames import empty

_METADATA_KEY = "runsift.shards"
_KEPT = ("bad", "header", "breaks", "batches", "is_torn")
_kept = attrgetter(*_KEPT)
_row_order = attrgetter("file.metric", "file.rank", "file.name")
# The others are written faster for being declared free of nulls.
NULLABLE = ("sample", "description", "id")
_VALUES = pa.field("values", pa.large_list(pa.field("element", pa.float64(), False)), False)


def encode(evaluations: Collection[tuple[list[Shard], Resolved]]) -> list[bytes]:
    """One kind of work at a time, which keeps its code in the processor's cache."""
    tables = [_table(resolved) for _, resolved in evaluations]
    evidence = [to_json(_evidence(*evaluation)) for evaluation in evaluations]
    return list(map(_encode, tables, evidence))


def _encode(table: pa.Table, evidence: bytes) -> bytes:
    """By pyarrow, whose writer takes half the time of polars' on files this small."""
    buffer = pa.BufferOutputStream()
    # Readers pick partitions by path, so column statistics would only cost time.
    with ParquetWriter(
        buffer,
        table.schema,
        compression="lz4",
        use_dictionary=["metric", "status"],
        write_statistics=False,
        store_schema=False,
        write_batch_size=2**15,
        data_page_version="2.0",
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({_METADATA_KEY: evidence})
    return bytes(buffer.getvalue())


def load(path: Path) -> list[Shard]:
    """The shards that a partition was made from; none if it is missing or damaged."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return []
    try:
        entries = json.loads(pl.read_parquet_metadata(io.BytesIO(content))[_METADATA_KEY])
        return _shards(entries, pl.read_parquet(io.BytesIO(content), columns=["description", "values"]))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError, ValueError, OSError):
        return []


def _table(resolved: Resolved) -> pa.Table:
    if not resolved.metrics:
        table = empty("samples").to_arrow()
        fields = (
            _VALUES if f.name == "values" else f.with_nullable(f.name in NULLABLE) for f in table.schema
        )
        return table.cast(pa.schema(fields))
    layout = tuple((metric.name, metric.width, metric.labels) for metric in resolved.metrics)
    table, offsets = _all_but_values(layout, tuple(resolved.descriptions))
    flat = np.concatenate([metric.values.ravel() for metric in resolved.metrics], dtype=np.float64)
    numbers = pa.Array.from_buffers(pa.float64(), len(flat), [None, pa.py_buffer(flat)])
    lists = pa.LargeListArray.from_arrays(offsets, numbers, _VALUES.type)
    return table.add_column(table.num_columns - 1, _VALUES, lists)


@lru_cache(maxsize=2)
def _all_but_values(
    metrics: tuple[tuple[str, int, Labels], ...], descriptions: tuple[str, ...]
) -> tuple[pa.Table, pa.Array]:
    """The columns that step after step has in common, and where each row's values start.

    They go through polars because `pa.array` imports pandas.
    """

    def joined(name: str) -> pl.Series:
        numbers = np.concatenate([getattr(labels, name) for *_, labels in metrics])
        return pl.Series(numbers).scatter(np.flatnonzero(numbers == NONE), None)

    def coded(codes: pl.Series, words: Sequence[str]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes.to_arrow(), pl.Series(words, dtype=pl.String).to_arrow())

    names, widths, every = zip(*metrics, strict=True)
    lengths = [len(labels.rank) for labels in every]
    columns = {
        "metric": coded(pl.Series(np.repeat(np.arange(len(names)), lengths)), names),
        **{name: joined(name).to_arrow() for name in ("rank", "line", "sample")},
        "description": pl.Series(descriptions, dtype=pl.String).gather(joined("description")).to_arrow(),
        "status": coded(joined("status"), STATUSES),
        "id": pa.nulls(sum(lengths), pa.large_string()),
    }
    schema = pa.schema(pa.field(name, column.type, name in NULLABLE) for name, column in columns.items())
    offsets = pl.Series(np.cumsum(np.repeat([0, *widths], [1, *lengths])))
    return pa.Table.from_pydict(columns, schema), offsets.to_arrow()


def _evidence(shards: list[Shard], resolved: Resolved) -> list[dict[str, Any]]:
    """For each file, what the rows do not say about it."""
    per_sample = {metric.name for metric in resolved.metrics if not metric.per_batch}
    is_simple = len({shard.file[1:] for shard in shards}) == len(shards) and resolved.summary["passes"] == 1
    entries, row = {}, 0
    # By rank and length, the first row of a file whose rows carry all of the rank's descriptions.
    carriers: dict[tuple[int, int], int] = {}
    for shard in sorted(shards, key=_row_order):
        # A named tuple takes several times as long to serialise.
        entry = entries[shard.file] = {"file": (*shard.file,), "size": shard.size, "checksum": shard.checksum}
        if any(kept := _kept(shard)):
            entry.update((name, value) for name, value in zip(_KEPT, kept, strict=True) if value)
        if shard.problems:
            entry["problems"] = [astuple(problem) for problem in shard.problems]
        if shard.file.kind == "values":
            entry["shape"], entry["row"] = shard.values.shape, row
            if is_simple and shard.file.metric in per_sample and not shard.bad:
                carriers.setdefault((shard.file.rank, len(shard.values)), row)
            row += len(shard.values) - len(shard.bad)
    for shard in shards:
        if not shard.descriptions:
            continue
        if (start := carriers.get((shard.file.rank, shard.length))) is not None:
            entries[shard.file]["described"] = (start, shard.length)
        else:
            entries[shard.file]["descriptions"] = shard.descriptions
    return [entries[shard.file] for shard in shards]


def _shards(entries: list[dict[str, Any]], rows: pl.DataFrame) -> list[Shard]:
    numbers = rows["values"].explode().to_numpy() if len(rows) else np.empty(0)
    offsets = np.concatenate([[0], np.cumsum(rows["values"].list.len().to_numpy(), dtype=np.int64)])
    texts = rows["description"]
    shards = []
    for entry in entries:
        kept = {name: entry[name] for name in (*_KEPT, "descriptions") if name in entry}
        shard = Shard(ShardFile(*entry["file"]), entry["size"], entry["checksum"], **kept)
        shard.problems = [Problem(*fields) for fields in entry.get("problems", ())]
        if "described" in entry:
            shard.descriptions = texts.slice(*entry["described"]).to_list()
        if "shape" in entry:
            length, width = entry["shape"]
            good = length - len(shard.bad)
            block = numbers[offsets[entry["row"]] : offsets[entry["row"] + good]].reshape(good, width)
            if shard.bad:
                shard.values = np.full((length, width), np.nan)
                shard.values[np.delete(np.arange(length), shard.bad)] = block
            else:
                shard.values = block
        shards.append(shard)
    return shards
