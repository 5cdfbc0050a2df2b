"""The rows of a per-example file as dictionaries, one at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from runsift import limits
from runsift.formats.head import Head
from runsift.formats.tabular.names import LONGEST_KEY
from runsift.logfiles.delimited import SEPARATORS, number, split
from runsift.logfiles.files import open_log
from runsift.logfiles.flatten import encodable
from runsift.text import plural

Record = dict[str, Any]
SAMPLED_ROWS = 200
_TITLE_LINES = 20
_FOOTER_BYTES = 2**20
_COMMENT = re.compile(r"\s*(#|//|```|$)")
_ARRAY = re.compile(r"\s*\[\s*\{")
_ITEM = re.compile(r"[^\s,]")
_GROUPING = re.compile(r"(?<=\d)[ '’\u00a0\u202f](?=\d{3})")
_TRUTH = {"true": 1.0, "false": 0.0}
_LIST = re.compile(r"(?:(?:tensor|array)\()?[\[(]([^\[\]()]*)[\])](?:[^\[\]]*\))?")


class TableStart(NamedTuple):
    # The header's place among the lines.
    line: int
    separator: str
    names: list[str]


def table_start(lines: list[str]) -> TableStart | None:
    """The first line of names, beneath any title, with the separator that gives it the most."""
    for index, line in enumerate(lines[:_TITLE_LINES]):
        separator = max(SEPARATORS[:-1], key=line.count)
        names = split(line, separator)
        if sum(map(bool, names)) > (names[0] != "") and not line.startswith("sep="):
            below = next((other for other in lines[index + 1 :] if other.strip()), "")
            is_wide = len(split(below, separator)) == len(names) or '"' in below or len(names) > 2
            if is_wide and separator in below and all(number(name) is None for name in names):
                return TableStart(index, separator, names)
    return None


def csv_records(text: str, start: TableStart) -> Iterator[tuple[int, Record | str]]:
    """Each row with its line's number, or why it is no row. Blank rows and repeated headers are left out."""
    csv.field_size_limit(limits.LINE_BYTES)
    lines = islice(io.StringIO(text, newline=None), start.line + 1, None)
    reader, done = csv.reader(lines, delimiter=start.separator, skipinitialspace=True), 0
    while True:
        line = start.line + 2 + done
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield line, str(error)
            cells = []
        done = reader.line_num
        if any(cells) and cells not in (start.names, ["```"]):
            is_whole = len(cells) >= len(start.names) and not any(cells[len(start.names) :])
            cause = f"it has {plural(len(cells), 'column')}, not {len(start.names)}"
            yield (
                line,
                {k: v or None for k, v in zip(start.names, cells, strict=False)} if is_whole else cause,
            )


def is_json(head: Head) -> bool:
    """Whether it has an object on each line, beneath any comments."""
    return next((line for line in head.lines if not _COMMENT.match(line)), head.text).lstrip().startswith("{")


def json_records(lines: Iterable[str | bytes]) -> Iterator[tuple[int, Record | str]]:
    for index, line in enumerate(lines, 1):
        if line.strip() and not (isinstance(line, str) and _COMMENT.match(line)):
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            yield index, record if isinstance(record, dict) else "it is not a whole JSON object"


def is_array(text: str) -> bool:
    return bool(_ARRAY.match(text))


def array_records(text: str) -> Iterator[tuple[int, Record | str]]:
    """Each item of a JSON array with the line on which it begins. Nothing past a broken one can be read."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, text.index("[") + 1
    while (found := _ITEM.search(text, end)) and found[0] != "]":
        line += text.count("\n", start, start := found.start())
        try:
            record, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            break
        yield line, record if isinstance(record, dict) else "it is not a JSON object"
    if not found or found[0] != "]":
        yield line, "the JSON array breaks off here"


def flat(record: Record) -> Record:
    """The fields of an object within the record get names with a dot."""
    # A huge name would be copied for each of its fields.
    nested = {a: own for a, own in record.items() if isinstance(own, dict) and len(a) <= LONGEST_KEY}
    inner = {f"{a}.{b}": v for a, own in nested.items() for b, v in own.items()}
    fields = {name: value for name, value in record.items() if name not in nested} | inner
    return {encodable(name): value for name, value in fields.items()}


def first_records(head: Head, wanted: re.Pattern[bytes] | None) -> list[Record]:
    """A Parquet file is opened only if its footer, which names the columns, matches `wanted`."""
    if head.data.startswith(b"PAR1"):
        return _parquet_records(head, wanted)
    if is_json(head):
        return [flat(record) for _, record in json_records(head.lines) if isinstance(record, dict)]
    if is_array(head.text):
        items = islice(array_records(head.text), SAMPLED_ROWS)
        return [flat(record) for _, record in items if isinstance(record, dict)]
    if head.text.lstrip().startswith("[") or not (start := table_start(head.lines)):
        return []
    rows = islice(csv_records("\n".join(head.lines), start), SAMPLED_ROWS)
    return [record for _, record in rows if isinstance(record, dict)]


def value_of(cell: Any) -> float | list[float] | None:
    """A cell as a number or a list of them; None if it is neither."""
    if isinstance(cell, str) and (listed := _LIST.fullmatch(cell)):
        cell = listed[1].replace(",", " ").split()
    if not isinstance(cell, list):
        return _number(cell)
    values = [float("nan") if item is None else _number(item) for item in cell]
    return [value for value in values if value is not None] if values and None not in values else None


def _number(cell: Any) -> float | None:
    if isinstance(cell, str):
        return _TRUTH.get(cell.lower()) if cell.lower() in _TRUTH else number(_GROUPING.sub("", cell))
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return None


def _parquet_records(head: Head, wanted: re.Pattern[bytes] | None) -> list[Record]:
    with open_log(head.path) as file:
        size = file.seek(-min(8, len(head.data)), io.SEEK_END)
        file.seek(max(0, size - int.from_bytes(file.read(4), "little")))
        if wanted and not wanted.search(file.read(_FOOTER_BYTES)):
            return []
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            batches = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(SAMPLED_ROWS)
            return [flat(record) for batch in islice(batches, 1) for record in batch.to_pylist()]
        except (pa.ArrowException, OSError, ValueError):
            return []
