"""The parts of an Event message that curves need. Field numbers are those of TensorBoard's .proto files."""

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from runsift.formats.tfevents.hparams import Hparams, parse_hparams
from runsift.formats.wire import FIXED32, FIXED64, VARINT, Field, WireError, message

_SESSION_START = 1
_FLOAT, _DOUBLE, _BFLOAT16, _HALF = 1, 2, 14, 19
_CODES = {_FLOAT: "<f", _DOUBLE: "<d", _HALF: "<e", 3: "<i", 4: "<B", 5: "<h", 6: "<b", 9: "<q", 10: "<?"}
_CODES |= {17: "<H", 22: "<I", 23: "<Q"}


class Scalar(NamedTuple):
    tag: Field
    value: float
    # Where the value lies, if it is a plain float32 or float64.
    place: Field | None
    # A tensor that names no plugin belongs to whichever one its tag's first point named.
    is_bare_tensor: bool


@dataclass
class Event:
    wall_time: Field | None = None
    step: Field | None = None
    scalars: list[Scalar] = field(default_factory=list)
    # Tags of histograms, text and whatever else is stored as a tensor but is no scalar.
    other_tags: list[str] = field(default_factory=list)
    starts_session: bool = False
    hparams: Hparams = field(default_factory=dict)


def parse_event(payload: bytes) -> Event:
    event = Event()
    for number, part in message(payload).fields():
        if number == 1 and part.kind == FIXED64:
            event.wall_time = part
        elif number == 2 and part.kind == VARINT:
            event.step = part
        elif number == 5:
            for value in part.all(1):
                _add_value(event, dict(value.fields()))
        elif number == 7:
            status = part.get(1)
            event.starts_session = status is not None and status.integer() == _SESSION_START
    return event


def _add_value(event: Event, parts: dict[int, Field]) -> None:
    if not (tag := parts.get(1) or parts.get(7)):
        return
    if 9 in parts and tag.text() == "_hparams_/session_start_info":
        event.hparams = parse_hparams(parts[9])
    elif (simple := parts.get(2)) and simple.kind == FIXED32:
        event.scalars.append(Scalar(tag, simple.real(), simple, False))
    elif tensor := parts.get(8):
        plugin = parts[9].get(1, 1) if 9 in parts else None
        if plugin and plugin.text() != "scalars":
            event.other_tags.append(tag.text())
        elif found := _only_element(tensor):
            event.scalars.append(Scalar(tag, *found, is_bare_tensor=not plugin))


def _only_element(tensor: Field) -> tuple[float, Field | None] | None:
    parts = dict(tensor.fields())
    sizes = [dimension.get(1) for dimension in parts[2].all(2)] if 2 in parts else []
    if 1 not in parts or any(size is None or size.integer() != 1 for size in sizes):
        return None
    dtype = parts[1].integer()
    if dtype not in _CODES and dtype != _BFLOAT16:
        return None
    if content := parts.get(4):
        return _unpack(content.data[content.start : content.end], dtype), (
            content if dtype in (_FLOAT, _DOUBLE) else None
        )
    if listed := parts.get(5) or parts.get(6):
        return listed.real(), listed if listed.kind != VARINT else None
    if bits := parts.get(13):
        return _unpack((bits.integer() & 0xFFFF).to_bytes(2, "little"), dtype), None
    if unsigned := parts.get(16) or parts.get(17):
        return float(unsigned.integer() % 2**64), None
    whole = parts.get(7) or parts.get(10) or parts.get(11)
    # A tensor with no values listed is all zeros.
    return float(whole.integer() if whole else 0), None


def _unpack(raw: bytes, dtype: int) -> float:
    try:
        return float(
            struct.unpack(*(("<f", b"\0\0" + raw) if dtype == _BFLOAT16 else (_CODES[dtype], raw)))[0]
        )
    except struct.error as error:
        raise WireError from error
