"""A Parquet table of curves, with the columns that a CSV file would have."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head
from runsift.formats.tabular.likeness import Row, holds_curves, row_of
from runsift.logfiles.files import open_log
from runsift.problems import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from runsift.formats.reading import Reading

_FOOTER_BYTES = 2**20
_SAMPLED_ROWS = 200
_BATCH_CELLS = 500_000
_MAY_HOLD_CURVES = re.compile(rb"(?i)loss|step|epoch|iter|episode")


def recognise(head: Head) -> bool:
    return holds_curves(first_rows(head), head.path, head.options.step)


def first_rows(head: Head) -> list[Row] | None:
    # Most Parquet files are data sets. Their footer names the columns, which spares importing a reader.
    if not head.data.startswith(b"PAR1") or not (head.options.step or _MAY_HOLD_CURVES.search(_footer(head))):
        return None
    try:
        first = next(_batches(head.path, _SAMPLED_ROWS), None)
    except InputError:
        return None
    return [] if first is None else [row_of(record) for record in first.to_pylist()]


def read(path: Path, reading: Reading) -> None:
    import polars as pl

    from runsift.formats.tabular.cells import from_frame
    from runsift.formats.tabular.table import Table

    table = Table(reading)
    for batch in _batches(path):
        table.add(from_frame(pl.DataFrame(batch)))


def _footer(head: Head) -> bytes:
    with open_log(head.path) as file:
        size = file.seek(0, 2)
        file.seek(max(size - 8, 0))
        length = min(int.from_bytes(file.read(4), "little") + 8, size)
        file.seek(size - length)
        return file.read(_FOOTER_BYTES)


def _batches(path: Path, rows: int | None = None) -> Iterator[pa.Table]:
    """Nested fields become columns with dots in their names. Lists and binary values are not read."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with open_log(path) as file:
            parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
            plain = [column.path for column in parquet.schema if not column.max_repetition_level]
            for batch in parquet.iter_batches(rows or _BATCH_CELLS // (len(plain) + 1) + 1, columns=plain):
                table = pa.Table.from_batches([batch])
                while any(map(pa.types.is_struct, table.schema.types)):
                    table = table.flatten()
                yield table.select([name for name in table.column_names if not name.startswith("__index")])
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read it as Parquet: {error}") from error
