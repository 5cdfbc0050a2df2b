"""The protobuf wire format, read without a schema."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

VARINT, FIXED64, SIZED, FIXED32 = 0, 1, 2, 5


class WireError(ValueError):
    """The bytes are no protobuf message."""


class Field(NamedTuple):
    """Where a field's value lies in `data`. A whole message is a field too."""

    data: bytes
    start: int
    end: int
    kind: int = SIZED

    def fields(self) -> Iterator[tuple[int, "Field"]]:
        data, position, end, kind = self
        if kind != SIZED:
            raise WireError
        while position < end:
            tag, position = _varint(data, position, end)
            kind = tag & 7
            if kind == SIZED:
                size, position = _varint(data, position, end)
                stop = position + size
            elif kind == VARINT:
                stop = _varint(data, position, end)[1]
            elif kind in (FIXED64, FIXED32):
                stop = position + (8 if kind == FIXED64 else 4)
            else:
                raise WireError
            if stop > end:
                raise WireError
            yield tag >> 3, Field(data, position, stop, kind)
            position = stop

    def get(self, *numbers: int) -> "Field | None":
        """The field at a path of numbers; of a repeated one, the last."""
        found = dict(self.fields()).get(numbers[0])
        return found.get(*numbers[1:]) if found and numbers[1:] else found

    def all(self, number: int) -> list["Field"]:
        return [field for found, field in self.fields() if found == number]

    def integer(self) -> int:
        value = _varint(self.data, self.start, self.end)[0] & (2**64 - 1)
        return value - 2**64 if value >> 63 else value

    def real(self) -> float:
        if self.end - self.start not in (4, 8):
            raise WireError
        return float(
            struct.unpack_from("<d" if self.end - self.start == 8 else "<f", self.data, self.start)[0]
        )

    def text(self) -> str:
        return self.data[self.start : self.end].decode(errors="replace")


def message(data: bytes) -> Field:
    return Field(data, 0, len(data))


def _varint(data: bytes, position: int, end: int) -> tuple[int, int]:
    value = shift = 0
    while position < end and shift < 70:
        byte = data[position]
        position += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, position
        shift += 7
    raise WireError
