"""The Parquet file of an evaluation from per-example files. It gives back the parts, to be merged again."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from runsift.shards.examples.merge import Merged
from runsift.shards.examples.model import ROWS, Part, Reported
from runsift.shards.partition import NULLABLE
from runsift.shards.resolved import STATUSES, Labels, Metric
from runsift.store.frames import empty

_METADATA_KEY = "runsift.examples"
_FACTS = ("file", "rank", "world", "size", "bad_rows", "time", "reported", "ids_are_stated")
_OPTIONS: dict[str, Any] = {
    "compression": {"description": "lz4"},
    "use_dictionary": ["metric", "status"],
    "column_encoding": dict.fromkeys(("rank", "line", "sample"), "DELTA_BINARY_PACKED"),
    "write_statistics": False,
    "store_schema": False,
    # Pages that fit the processor's cache.
    "write_batch_size": 2**12,
    "data_page_size": 2**17,
}
# The writer holds a row group in memory.
_ROW_GROUP = 2**17
_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError, ValueError, OSError)


def write(path: Path, merged: Merged) -> None:
    """A metric at a time, so that the columns which they share are in memory once."""
    metrics = merged.resolved.metrics
    shared = {labels: _label_columns(labels, merged) for labels in {metric.labels for metric in metrics}}
    tables = [_table(metric, shared[metric.labels]) for metric in metrics] or [empty("samples").to_arrow()]
    stored = {metric.name for metric in metrics if not metric.per_batch}
    facts = [
        {name: getattr(part, name) for name in _FACTS}
        | {"rows": len(part.rows), "metrics": [name for name in part.values if name in stored]}
        for part in merged.parts
    ]
    with ParquetWriter(path, tables[0].schema, **_OPTIONS) as writer:
        for table in tables:
            writer.write_table(table, _ROW_GROUP)
        writer.add_key_value_metadata({_METADATA_KEY: json.dumps(facts)})


def files_in(path: Path) -> list[str]:
    """The per-example files that a partition was made from."""
    try:
        return [
            each["file"] for each in json.loads(pl.read_parquet_metadata(path.read_bytes())[_METADATA_KEY])
        ]
    except _ERRORS:
        return []


def load(path: Path) -> list[Part]:
    """The parts that a partition was made from; none if it is missing or damaged."""
    try:
        content = path.read_bytes()
        entries = json.loads(pl.read_parquet_metadata(content)[_METADATA_KEY])
        by_metric = pl.read_parquet(content, columns=["metric", *ROWS, "values"]).partition_by(
            "metric", as_dict=True
        )
        parts = [Part(**{name: entry[name] for name in _FACTS}) for entry in entries]
        for part, entry in zip(parts, entries, strict=True):
            part.reported = {name: Reported(*figure) for name, figure in entry["reported"].items()}
            for name in entry["metrics"]:
                own, by_metric[name,] = by_metric[name,][: entry["rows"]], by_metric[name,][entry["rows"] :]
                part.rows, part.values[name] = (
                    own.select(*ROWS),
                    own["values"].explode().to_numpy().reshape(len(own), -1),
                )
        return parts
    except _ERRORS:
        return []


def _label_columns(labels: Labels, merged: Merged) -> dict[str, pa.Array]:
    def optional(numbers: np.ndarray) -> pl.Series:
        return pl.Series(numbers) if numbers.min() >= 0 else pl.Series([None] * len(numbers), dtype=pl.Int64)

    texts = [pl.Series(merged.resolved.descriptions), merged.ids]
    if len(labels.description) != len(merged.ids) or labels.description[0]:
        texts = [own.gather(optional(labels.description)) for own in texts]
    numbers = {"rank": labels.rank, "line": labels.line, "sample": labels.sample}
    return {
        **{name: optional(own).to_arrow() for name, own in numbers.items()},
        "description": _uncopied(texts[0]),
        "status": _coded(labels.status, STATUSES),
        "id": _uncopied(texts[1]),
    }


def _uncopied(texts: pl.Series) -> pa.ChunkedArray:
    return pa.chunked_array(
        [own.to_arrow(compat_level=pl.CompatLevel.newest()) for own in texts.get_chunks()]
    )


def _table(metric: Metric, shared: dict[str, pa.Array]) -> pa.Table:
    columns = shared | {
        "metric": _coded(np.zeros(len(metric.values), np.int8), (metric.name,)),
        "values": pa.FixedSizeListArray.from_arrays(
            pl.Series(metric.values.ravel()).to_arrow(), metric.width
        ),
    }
    fields = (pa.field(name, columns[name].type, name in NULLABLE) for name in empty("samples").columns)
    return pa.Table.from_pydict(columns, pa.schema(fields))


def _coded(codes: np.ndarray, words: tuple[str, ...]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(
        pl.Series(codes.astype(np.int8, copy=False)).to_arrow(), pl.Series(words).to_arrow()
    )
