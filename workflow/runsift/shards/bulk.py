"""The fast parser: all clean metric files of one width in one call to polars."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from runsift import limits
from runsift.shards import plain
from runsift.shards.model import Floats

_IN_A_ROW = b"0123456789.+-eEnNaAiIfF ,"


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
    by_width: dict[int, dict[int, _Body]] = defaultdict(dict)
    for index, content in enumerate(contents):
        if body := _body(content):
            by_width[body.width][index] = body
    blocks: list[Block | None] = [None] * len(contents)
    for width, bodies in by_width.items():
        for index, block in zip(bodies, _blocks(list(bodies.values()), width), strict=False):
            blocks[index] = block
    return blocks


def _blocks(bodies: list[_Body], width: int) -> Iterator[Block | None]:
    # A leading row of zeros keeps polars from guessing at the start of the text.
    frame = pl.read_csv(
        b"".join([b"0," * (width - 1) + b"0\n", *(body.text for body in bodies)]),
        has_header=False,
        schema=dict.fromkeys(map(str, range(width)), pl.Float64),
        quote_char=None,
        ignore_errors=True,
        truncate_ragged_lines=True,
    )
    if len(frame) != 1 + sum(body.lines for body in bodies):
        return
    # The commas add up, so a line that is too long comes with one too short, which has a null.
    failed = np.zeros(len(frame), dtype=bool)
    for column in frame:
        if column.has_nulls():
            failed |= column.is_null().to_numpy()
    numbers, has_failures = frame.to_numpy(order="c"), failed.any()
    stop = 1
    for body in bodies:
        start, stop = stop, stop + body.lines
        yield None if has_failures and failed[start:stop].any() else Block(body.header, numbers[start:stop])


def _body(content: bytes) -> _Body | None:
    if b"\r" in content and b"\r" in (content := content.replace(b"\r\n", b"\n")):
        return None
    first_end = content.find(b"\n")
    if not content.endswith(b"\n") or first_end > limits.LINE_BYTES:
        return None
    first = content[:first_end]
    width = first.count(b",") + 1
    if width > limits.CHANNELS or not content.isascii():
        return None
    header: list[str] = []
    if first.translate(None, _IN_A_ROW):
        header = plain.header_of(first.decode())
        if len(header) != width:
            return None
        content = content[first_end + 1 :]
    lines = _count(content, b"\n")
    commas = _count(content, b",") if b"," in content else 0
    may_be_numbered_columns = first.startswith(b"0,1") and b"." not in first
    may_be_decimal_commas = width == 2 and b"." not in content
    if not lines or commas != lines * (width - 1) or may_be_numbered_columns or may_be_decimal_commas:
        return None
    return _Body(header, content, lines, width)


def _count(content: bytes, character: bytes) -> int:
    if len(content) < 4096:
        return content.count(character)
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == character[0]))
