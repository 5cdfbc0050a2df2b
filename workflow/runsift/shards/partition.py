"""An evaluation's Parquet file. With its metadata it gives back every shard, so it can be merged again."""

import io
import json
from collections import defaultdict
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from runsift.problems import Problem
from runsift.shards.merge.rows import NONE, STATUSES, Labels, Resolved
from runsift.shards.model import Ints, Shard, ShardFile
from runsift.store.frames import empty

_METADATA_KEY = "runsift.shards"
_KEPT = ("bad", "header", "breaks", "batches", "is_torn")


def encode(shards: list[Shard], resolved: Resolved) -> bytes:
    buffer = io.BytesIO()
    evidence = json.dumps(_evidence(shards, resolved), separators=(",", ":"))
    # Readers pick partitions by path, so column statistics would only cost time.
    _frame(resolved).write_parquet(
        buffer, compression="lz4", statistics=False, metadata={_METADATA_KEY: evidence}
    )
    return buffer.getvalue()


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


def _frame(resolved: Resolved) -> pl.DataFrame:
    if not resolved.metrics:
        return empty("samples")
    columns, described = _label_columns(tuple((metric.name, metric.labels) for metric in resolved.metrics))
    texts = pl.Series("description", resolved.descriptions, pl.String)[described]
    blocks = [pl.Series("values", metric.values).cast(pl.List(pl.Float64)) for metric in resolved.metrics]
    metric, rank, line, sample, status = columns
    return pl.DataFrame([metric, rank, line, sample, texts, status, pl.concat(blocks, rechunk=True)])


@lru_cache(maxsize=4)
def _label_columns(metrics: tuple[tuple[str, Labels], ...]) -> tuple[list[pl.Series], pl.Series]:
    """The columns that step after step has in common, and the index of each row's description."""

    def joined(name: str) -> Ints:
        return np.concatenate([getattr(labels, name) for _, labels in metrics])

    def nullable(name: str) -> pl.Series:
        numbers = joined(name)
        return pl.Series(name, numbers).scatter(np.flatnonzero(numbers == NONE), None)

    which = np.repeat(np.arange(len(metrics)), [len(labels.rank) for _, labels in metrics])
    columns = [
        pl.Series("metric", [name for name, _ in metrics], pl.String).gather(which),
        pl.Series("rank", joined("rank")),
        pl.Series("line", joined("line")),
        nullable("sample"),
        pl.Series("status", STATUSES, pl.String).gather(joined("status")),
    ]
    return columns, nullable("description").cast(pl.UInt32)


def _row_order(shard: Shard) -> tuple[str, int, str]:
    return shard.file.metric, shard.file.rank, shard.file.name


def _evidence(shards: list[Shard], resolved: Resolved) -> list[dict[str, Any]]:
    """For each file, what the rows do not say about it."""
    per_sample = {metric.name for metric in resolved.metrics if not metric.per_batch}
    files_of: dict[tuple[str, str, int], int] = defaultdict(int)
    for shard in shards:
        files_of[shard.file[1:]] += 1
    is_simple = max(files_of.values(), default=1) == 1 and resolved.summary["passes"] == 1
    entries, row = {}, 0
    # By rank and length, the first row of a file whose rows carry all of the rank's descriptions.
    carriers: dict[tuple[int, int], int] = {}
    for shard in sorted(shards, key=_row_order):
        entry = entries[shard.file] = {"file": shard.file, "size": shard.size, "checksum": shard.checksum}
        entry.update((name, value) for name in _KEPT if (value := getattr(shard, name)))
        if shard.problems:
            entry["problems"] = [astuple(problem) for problem in shard.problems]
        if shard.file.kind == "values":
            entry["shape"], entry["row"] = shard.values.shape, row
            if is_simple and shard.file.metric in per_sample and not shard.bad:
                carriers.setdefault((shard.file.rank, shard.length), row)
            row += shard.length - len(shard.bad)
    for shard in shards:
        if (start := carriers.get((shard.file.rank, shard.length))) is not None and shard.descriptions:
            entries[shard.file]["described"] = (start, shard.length)
        elif shard.descriptions:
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
