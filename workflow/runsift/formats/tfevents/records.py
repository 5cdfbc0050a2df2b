"""A record is its payload's length, that length's checksum, the payload, and the payload's checksum."""

import re
import struct

from google_crc32c import value as crc32c

HEADER, FOOTER = 12, 4
MASK_DELTA = 0xA282EAD8
_HEADER = struct.Struct("<QI")
_ZEROS = re.compile(rb"\0{4,}")
_LIKE_A_LENGTH = re.compile(rb"(?=(?!\0{4}).{4}\0{4})", re.DOTALL)


def checksum(data: bytes) -> int:
    crc = int(crc32c(data))
    return ((crc >> 15 | crc << 17) + MASK_DELTA) & 0xFFFFFFFF


def size_at(data: bytes, position: int) -> int | None:
    """The size of the whole record, if a sound header starts here."""
    if position + HEADER > len(data):
        return None
    length, stored = _HEADER.unpack_from(data, position)
    return int(HEADER + length + FOOTER) if stored == checksum(data[position : position + 8]) else None


def payload_at(data: bytes, position: int, size: int) -> bytes | None:
    """None if the record is damaged or not all there."""
    end = position + size
    if end > len(data):
        return None
    payload = data[position + HEADER : end - FOOTER]
    return payload if checksum(payload) == int.from_bytes(data[end - FOOTER : end], "little") else None


def next_header(data: bytes, position: int) -> int | None:
    # A crash can leave a long run of zeros, and a length begins with at most three.
    if zeros := _ZEROS.match(data, position):
        position = zeros.end() - 3
    candidates = (found.start() for found in _LIKE_A_LENGTH.finditer(data, position))
    return next((start for start in candidates if size_at(data, start)), None)
