"""A per-example table as a frame: by polars if it is clean, and otherwise row by row."""

import gzip
import io
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from runsift import limits
from runsift.formats.examples import records
from runsift.formats.examples.columns import Columns, columns_of
from runsift.formats.examples.records import Record
from runsift.formats.head import Head
from runsift.formats.source import GZIP
from runsift.formats.tabular.numbers import Spelling
from runsift.logfiles.files import open_log
from runsift.logfiles.flatten import encodable
from runsift.logfiles.text import decode
from runsift.masking import quoted
from runsift.problems import InputError

# No column of a file has this name.
LINE = "\0line"
_BLOCK = 2**16
_MISSING = ("", "na", "n/a", "none", "null")


class ExampleTable(NamedTuple):
    columns: Columns
    # The metrics are numbers or lists of them, and null where a cell is empty.
    frame: pl.DataFrame
    # The lines that were left out, and why.
    faults: list[tuple[int, str]]


def read_content(path: Path) -> bytes:
    refusal = InputError(f"a per-example file may have at most {limits.EXAMPLE_BYTES // 2**20:,} MB")
    if (size := path.stat().st_size) > limits.EXAMPLE_BYTES:
        raise refusal
    with open_log(path) as file:
        if not file.peek(2).startswith(GZIP):
            return file.read(size)
        try:
            content = gzip.GzipFile(fileobj=file).read(limits.EXAMPLE_BYTES + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"it cannot be unpacked ({error})") from None
    if len(content) > limits.EXAMPLE_BYTES:
        raise refusal
    return content


def read_table(head: Head) -> ExampleTable:
    content, sample = read_content(head.path), records.first_records(head, None)
    is_json = records.is_json(head)
    if is_json:
        sample += _spread_sample(content)
    columns = columns_of(sample, head.path, head.options.examples)
    if not isinstance(columns, Columns):
        raise InputError((columns or "its later rows are no samples").rstrip("."))
    if content.startswith(b"PAR1"):
        return _from_parquet(content, columns)
    if records.is_array(head.text):
        return _row_by_row(records.array_records(decode(content)), columns)
    start = None if is_json else records.table_start(head.lines)
    if (frame := _clean_frame(content, columns, sample, start)) is not None:
        return ExampleTable(columns, frame, [])
    text = decode(content)
    if start:
        return _row_by_row(
            _respelt(list(records.csv_records(text, start)), columns, start.separator), columns
        )
    return _row_by_row(records.json_records(io.StringIO(text, newline=None)), columns)


def _respelt(
    rows: list[tuple[int, Record | str]], columns: Columns, separator: str
) -> list[tuple[int, Record | str]]:
    """The metrics' numbers as a table of curves reads them, in which a comma means the same all through."""
    whole = {line: row for line, row in rows if isinstance(row, dict)}
    spelling = Spelling(separator)
    for name in columns.metrics:
        cells = pl.Series([row.get(name) or "" for row in whole.values()], dtype=pl.String)
        for row, value in zip(whole.values(), spelling.numbers(cells, np.array(list(whole))), strict=True):
            if value is not None:
                row[name] = value
    return rows


def _spread_sample(content: bytes) -> list[Record]:
    """Rows from all through the file, since a key may first appear late."""
    starts = {content.find(b"\n", at) + 1 for at in range(0, len(content), len(content) // 100 + 1)}
    lines = (content[start : max(start, content.find(b"\n", start))] for start in sorted(starts))
    return [records.flat(record) for _, record in records.json_records(lines) if isinstance(record, dict)]


def _texts(columns: Columns) -> list[str]:
    named = (*columns.ids, columns.step, columns.split, *columns.datasets, *columns.descriptions)
    return [name for name in dict.fromkeys(named) if name is not None and name not in columns.metrics]


def _clean_frame(
    content: bytes, columns: Columns, sample: list[Record], start: records.TableStart | None
) -> pl.DataFrame | None:
    """None unless every line is a row with an id and all its metrics."""
    schema: dict[str, Any] = dict.fromkeys(_texts(columns), pl.String)
    for name in columns.metrics:
        cell = next((record[name] for record in sample if record.get(name) is not None), None)
        is_boolean = str(cell).lower() in ("true", "false")
        schema[name] = (
            pl.List(pl.Float64) if isinstance(cell, list) else pl.Boolean if is_boolean else pl.Float64
        )
    if start and (start.line or b", " in content[:4096] or len(set(start.names)) < len(start.names)):
        return None
    if not start and any("." in name for name in schema):
        return None
    try:
        if start:
            frame = pl.read_csv(
                content,
                separator=start.separator,
                columns=list(schema),
                schema_overrides=schema,
                infer_schema=False,
            )
        else:
            frame = pl.read_ndjson(content, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    codes = np.frombuffer(content, np.uint8)
    ends = (np.count_nonzero(codes[at : at + _BLOCK] == 10) for at in range(0, len(codes), _BLOCK))
    lines = int(sum(ends)) + (not content.endswith(b"\n"))
    needed = (*columns.ids, *columns.metrics, *(start.names[-1:] if start else ()))
    if len(frame) != lines - bool(start) or any(frame[n].has_nulls() for n in needed if n in frame):
        return None
    return frame.with_columns(pl.int_range(lines - len(frame), lines, dtype=pl.Int64).alias(LINE))


def _from_parquet(content: bytes, columns: Columns) -> ExampleTable:
    wanted = [*_texts(columns), *columns.metrics]
    try:
        rows = pl.scan_parquet(content)
        present = rows.collect_schema()
        outer = pl.selectors.by_name({name.partition(".")[0] for name in wanted if name not in present})
        frame = rows.unnest(outer, separator=".").select(pl.selectors.by_name(wanted)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"it is no whole Parquet file ({error})") from None
    has_text = any(frame.schema[name] == pl.String for name in columns.metrics)
    if has_text or any(frame[name].has_nulls() for name in columns.ids):
        return _row_by_row(enumerate(frame.iter_rows(named=True), 1), columns)
    return ExampleTable(columns, frame.with_columns(pl.int_range(len(frame), dtype=pl.Int64).alias(LINE)), [])


def _row_by_row(rows: Iterable[tuple[int, Record | str]], columns: Columns) -> ExampleTable:
    texts = _texts(columns)
    cells: dict[str, list[Any]] = {name: [] for name in (*texts, *columns.metrics, LINE)}
    faults = []
    for line, row in rows:
        record = records.flat(row) if isinstance(row, dict) else {}
        values = {name: records.value_of(record.get(name)) for name in columns.metrics}
        bad = [n for n, v in values.items() if v is None and str(record.get(n)).lower() not in _MISSING]
        if isinstance(row, str) or bad or any(record.get(name) is None for name in columns.ids):
            cause = f"its {bad[0]} is no number: {quoted(str(record[bad[0]]), 40)}" if bad else "it has no id"
            faults.append((line, row if isinstance(row, str) else cause))
            continue
        for name in texts:
            cells[name].append(None if (cell := record.get(name)) is None else as_text(cell))
        for name, value in (*values.items(), (LINE, line - 1)):
            cells[name].append(value)
    schema: dict[str, Any] = dict.fromkeys(texts, pl.String) | {LINE: pl.Int64}
    for name in columns.metrics:
        has_lists = any(isinstance(value, list) for value in cells[name])
        schema[name] = pl.List(pl.Float64) if has_lists else pl.Float64
        cells[name] = [[v] if has_lists and isinstance(v, float) else v for v in cells[name]]
    return ExampleTable(columns, pl.DataFrame({name: cells[name] for name in schema}, schema=schema), faults)


def as_text(cell: Any) -> str:
    """As polars would spell it, and with nothing that UTF-8 cannot hold."""
    return encodable(str(cell).lower() if isinstance(cell, bool) else str(cell))
