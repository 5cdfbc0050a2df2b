"""Records are cut into fragments, so that none crosses the border between two blocks of the file."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

from runsift import limits
from runsift.formats.reading import Reading
from runsift.formats.source import read_bytes

_CUT_SHORT = "The file ends in the middle of a record, which is left out from byte {} on."
_FILE_HEADER = 7
_BLOCK = 32_768
_FRAGMENT = struct.Struct("<IHB")
_WHOLE, _FIRST, _MIDDLE, _LAST = 1, 2, 3, 4
_SEEDS = {kind: zlib.crc32(bytes([kind])) for kind in (_WHOLE, _FIRST, _MIDDLE, _LAST)}


def read_records(path: Path, reading: Reading) -> Iterator[tuple[int, bytes]]:
    """Each sound record, with the offset at which it starts."""
    parts: list[bytes] = []
    start = 0
    for offset, kind, payload in _fragments(path, reading):
        if kind == _WHOLE:
            yield offset, payload
        if kind not in (_MIDDLE, _LAST):
            parts, start = [payload] if kind == _FIRST else [], offset
        elif parts and offset - start > limits.RECORD_BYTES:
            reading.report(
                f"The record at byte {start} is larger than {limits.RECORD_BYTES >> 20} MB and is left out."
            )
            parts = []
        elif parts:
            parts.append(payload)
            if kind == _LAST:
                yield start, b"".join(parts)
                parts = []
    if parts:
        reading.report(_CUT_SHORT.format(start), severity="info")


def _fragments(path: Path, reading: Reading) -> Iterator[tuple[int, int | None, bytes]]:
    """The kind is None where there is damage."""
    in_damage = False
    for offset, block in _blocks(path, reading):
        position = 0 if offset else _FILE_HEADER
        while position + _FRAGMENT.size <= len(block):
            stored, length, kind = _FRAGMENT.unpack_from(block, position)
            end = position + _FRAGMENT.size + length
            payload = block[position + _FRAGMENT.size : end]
            if kind in _SEEDS and end <= len(block) and zlib.crc32(payload, _SEEDS[kind]) == stored:
                yield offset + position, kind, payload
                in_damage = False
            else:
                yield offset + position, None, b""
                if len(block) < end <= _BLOCK:
                    reading.report(_CUT_SHORT.format(offset + position), severity="info")
                elif not in_damage:
                    reading.report(
                        f"The data at byte {offset + position} fails its checksum and is left out."
                    )
                in_damage = True
                if not length:
                    break
            position = end


def _blocks(path: Path, reading: Reading) -> Iterator[tuple[int, bytes]]:
    offset, rest = 0, b""
    for piece in read_bytes(path, reading):
        data = rest + piece
        whole = len(data) - len(data) % _BLOCK
        for start in range(0, whole, _BLOCK):
            yield offset + start, data[start : start + _BLOCK]
        offset, rest = offset + whole, data[whole:]
    yield offset, rest
