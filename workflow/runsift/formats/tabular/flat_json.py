"""The fast path for JSON lines: polars parses flat rows, and counts prove that it has dropped nothing."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runsift.formats.tabular.cells import Cells

# polars rejects these words or takes them for text, so each is overwritten by an unlikely number.
_STAND_INS = {"7e9": np.nan, "7e99": np.inf}
_BARE = {b"NaN": b"7e9", b"Infinity": b"7e99", b"-Infinity": b"-7e99"}
_QUOTED = {b'"nan"': b"7e9", b'"inf"': b"7e99", b'"-inf"': b"-7e99"} | {
    b'"%s"' % word: number for word, number in _BARE.items()
}
_SPELT = {word.decode().strip('"') for word in _QUOTED}


def parse_flat(text: str, rows: int, examples: Mapping[str, object]) -> Cells | None:
    """None unless each line is an object of numbers and text, with keys and types as in `examples`."""
    data = np.frombuffer(bytearray(text, "utf-8"), np.uint8)
    if not examples or rows * len(examples) > len(data) or _count(data, "{") != rows or "[" in text:
        return None
    replaced = _overwrite(data)
    schema = {
        key: pl.String if type(value) is str and value not in _SPELT else pl.Float64
        for key, value in examples.items()
    }
    try:
        columns = pl.read_ndjson(data.tobytes(), schema=schema).get_columns()
    except pl.exceptions.PolarsError:
        return None
    texts = {index: column for index, column in enumerate(columns) if column.dtype == pl.String}
    # A key has two quotes and so has a text. More of them mean an unknown key, a repeated one or a null.
    quotes = 2 * sum(column.count() for column in (*columns, *texts.values()))
    if len(columns[0]) != rows or quotes != _count(data, '"') or not all(map(_is_text, texts.values())):
        return None

    matrix = np.full((rows, len(columns)), np.nan)
    for index, column in enumerate(columns):
        if index not in texts:
            matrix[:, index] = column.to_numpy()
    present = ~np.isnan(matrix)
    value = matrix[present]
    for number, meant in _STAND_INS.items():
        if count := replaced[number]:
            found = np.flatnonzero(np.abs(value) == float(number))
            if len(found) != count:
                return None
            value[found] = np.copysign(meant, value[found])

    text_rows = [column.is_not_null().arg_true().to_numpy().astype(np.intp) for column in texts.values()]
    return Cells(
        rows,
        list(examples),
        np.repeat(np.arange(rows), present.sum(axis=1)),
        np.broadcast_to(np.arange(len(columns)), present.shape)[present],
        value,
        np.concatenate([np.empty(0, np.intp), *text_rows]),
        np.repeat(np.array(list(texts), np.intp), [len(found) for found in text_rows]),
        pl.concat([pl.Series(dtype=pl.String), *(column.drop_nulls() for column in texts.values())]),
    )


def _count(data: NDArray[np.uint8], character: str) -> int:
    return int(np.count_nonzero(data == ord(character)))


def _overwrite(data: NDArray[np.uint8]) -> Counter[str]:
    """Counts how often each stand-in was put in the place of a value."""
    values = np.flatnonzero(data[:-2] == ord(":")) + 1
    values += data[values] == ord(" ")
    first = data[values]
    values = values[(first > ord("9")) | (first < ord("0"))]
    replaced: Counter[str] = Counter()
    for word, number in (_BARE | _QUOTED).items():
        starts = values[values + len(word) < len(data)]
        for offset, letter in enumerate(word):
            starts = starts[data[starts + offset] == letter]
        if len(starts):
            starts = starts[np.isin(data[starts + len(word)], list(b",} "))]
            data[starts[:, None] + np.arange(len(word))] = list(number.ljust(len(word)))
            replaced[number.decode().lstrip("-")] += len(starts)
    return replaced


def _is_text(column: pl.Series) -> bool:
    """In a column of text, polars also takes a number or a boolean, and our stand-ins must not show."""
    suspects = ["true", "false", *_STAND_INS]
    return not column.cast(pl.Float64, strict=False).count() and not column.str.contains_any(suspects).any()
