"""The fast parser: the numbers of many clean metric files in one call to polars."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from runsift import limits
from runsift.shards import plain
from runsift.shards.model import Floats

_IN_A_NUMBER = b"0123456789.+-eEnNaAiIfF "
_COMMAS_TO_LINES = bytes.maketrans(b",", b"\n")


class Block(NamedTuple):
    header: list[str]
    values: Floats


class _Body(NamedTuple):
    header: list[str]
    text: bytes
    lines: int
    width: int


def parse(contents: Sequence[bytes]) -> list[Block | None]:
    """Each file's numbers, or None for a file that is not a clean rectangle of them."""
    bodies = [_body(content) for content in contents]
    # One number a line lets files of any width share the call. The leading 0 keeps polars from
    # guessing at the start of the text.
    text = b"".join([b"0\n", *(body.text for body in bodies if body)]).translate(_COMMAS_TO_LINES)
    column = pl.read_csv(
        text, has_header=False, schema={"value": pl.Float64}, quote_char=None, ignore_errors=True
    ).to_series()
    numbers = column.to_numpy()
    failed = column.is_null().to_numpy() if column.null_count() else None
    if len(numbers) != 1 + sum(body.lines * body.width for body in bodies if body):
        return [None] * len(bodies)

    blocks: list[Block | None] = []
    stop = 1
    for body in bodies:
        if body is None:
            blocks.append(None)
            continue
        start, stop = stop, stop + body.lines * body.width
        is_clean = failed is None or not np.any(failed[start:stop])
        blocks.append(Block(body.header, numbers[start:stop].reshape(-1, body.width)) if is_clean else None)
    return blocks


def _body(content: bytes) -> _Body | None:
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n")
    first_end = content.find(b"\n")
    if not content.endswith(b"\n") or first_end > limits.LINE_BYTES or content.startswith(b"0,1"):
        return None
    first = content[:first_end]
    width = first.count(b",") + 1
    if width > limits.CHANNELS:
        return None
    header: list[str] = []
    if first.translate(None, _IN_A_NUMBER + b","):
        header = plain.header_of(first.decode()) if first.isascii() else []
        if len(header) != width:
            return None
        content = content[first_end + 1 :]
    skeleton = content.translate(None, _IN_A_NUMBER)
    lines = len(skeleton) // width
    if not lines or skeleton != (b"," * (width - 1) + b"\n") * lines:
        return None
    may_be_decimal_commas = width == 2 and b"." not in content
    return None if may_be_decimal_commas else _Body(header, content, lines, width)
