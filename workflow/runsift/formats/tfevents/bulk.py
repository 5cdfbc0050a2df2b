"""The fast path: records of one size are the rows of a matrix, checked and decoded a column at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from google_crc32c import value as crc32c
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from runsift.formats.reading import NAME
from runsift.formats.tfevents.event import Event, parse_event
from runsift.formats.tfevents.records import FOOTER, HEADER, MASK_DELTA, payload_at, size_at
from runsift.formats.wire import Field, WireError

Matrix = NDArray[np.uint8]
Positions = NDArray[np.int64]
Columns = dict[str, NDArray[np.generic]]
FEWEST_ROWS = 32
_LARGEST_ROW = 4096
_SHAPES_TRIED = 12


def decode_bulk(data: bytes) -> tuple[int, list[pl.DataFrame], list[int]] | None:
    """Where the last whole record ends, the scalars decoded, and the positions of the records left over.

    All of these records are sound. None if one is not.
    """
    bounds = _walk(data)
    starts, sizes = bounds[:-1], np.diff(bounds)
    parts: list[Columns] = []
    tags: dict[str, int] = {}
    left: list[int] = []
    order = np.argsort(np.minimum(sizes, _LARGEST_ROW).astype(np.uint16), kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1) if len(order) else ():
        positions, size = starts[group], int(sizes[group[0]])
        is_bulk = len(group) >= FEWEST_ROWS and size < _LARGEST_ROW
        for position in positions[: 1 if is_bulk else None].tolist():
            if size_at(data, position) != size or payload_at(data, position, size) is None:
                return None
        if is_bulk:
            rows = sliding_window_view(np.frombuffer(data, np.uint8), size)[positions]
            if not _as_sound_as_first(rows):
                return None
            positions = _decode(rows[:, HEADER:-FOOTER], positions, parts, tags)
        left += positions.tolist()
    if not parts:
        return int(bounds[-1]), [], sorted(left)
    columns = {name: pl.Series(np.concatenate([part[name] for part in parts])) for name in parts[0]}
    columns["key"] = pl.Series(list(tags), dtype=NAME).gather(columns["key"])
    return int(bounds[-1]), [pl.DataFrame(columns)], sorted(left)


def _walk(data: bytes) -> Positions:
    """Follows the lengths from the first record, in one stride over each chain of guesses that agree."""
    starts, ends = _short_records(np.frombuffer(data, np.uint8))
    chain_ends = np.flatnonzero(ends != np.append(starts[1:], -1))
    bounds, position = [np.zeros(1, np.int64)], 0
    while position < len(data):
        first = starts.searchsorted(position)
        if first < len(starts) and starts[first] == position:
            bounds.append(ends[first : chain_ends[chain_ends.searchsorted(first)] + 1])
        elif length := int.from_bytes(data[position : position + 8], "little"):
            bounds.append(np.array([position + HEADER + min(length, len(data)) + FOOTER]))
        else:
            break
        position = int(bounds[-1][-1])
    return np.concatenate(bounds)[: None if position <= len(data) else -1]


def _short_records(data: NDArray[np.uint8]) -> tuple[Positions, Positions]:
    """Where a length below 256 seems to stand, and where its record would end."""
    # Its seven zeros cover an aligned word, and it is the last byte that is not zero in the word before.
    words = data[: max(len(data) - 4, 0) // 4 * 4].view("<u4")
    before = np.flatnonzero(words[1:] == 0)
    word = words[before]
    starts = 4 * before + (word > 0xFF) + (word > 0xFFFF) + (word > 0xFFFFFF)
    lengths = np.ndarray(max(len(data) - 7, 0), "<u8", data, strides=1)[starts]
    is_short = (lengths > 0) & (lengths < 256)
    return starts[is_short], starts[is_short] + lengths[is_short].astype(np.int64) + HEADER + FOOTER


def _as_sound_as_first(rows: Matrix) -> bool:
    """Checks every checksum with two calls.

    Bytes followed by their own CRC move the CRC register in a way that depends on their length alone. So once
    the stored checksums are unmasked, sound records of one size have the CRC of as many copies of the first.
    """
    stored = rows[:, -FOOTER:].view("<u4")
    rotated = stored - np.uint32(MASK_DELTA)
    stored[:] = rotated >> np.uint32(17) | rotated << np.uint32(15)
    return bool(crc32c(rows.tobytes()) == crc32c(rows[0].tobytes() * len(rows)))


def _decode(payloads: Matrix, positions: Positions, parts: list[Columns], tags: dict[str, int]) -> Positions:
    """Takes one row as a pattern for all that differ from it only in time, step, tags and values."""
    left = []
    for _ in range(_SHAPES_TRIED):
        if len(payloads) < FEWEST_ROWS:
            break
        if event := _as_pattern(payloads[0].tobytes()):
            mask = _fixed_bits(event, payloads.shape[1])
            fixed = np.flatnonzero(mask)
            differs = np.asarray(((payloads[:, fixed] ^ payloads[0, fixed]) & mask[fixed]).any(axis=1))
            alike = ~differs if differs.any() else slice(None)
            parts.extend(_columns(event, payloads[alike], positions[alike], tags))
            payloads, positions = payloads[differs], positions[differs]
        else:
            left.append(positions[:1])
            payloads, positions = payloads[1:], positions[1:]
    return np.concatenate([*left, positions])


def _as_pattern(payload: bytes) -> Event | None:
    try:
        event = parse_event(payload)
    except WireError:
        return None
    is_plain = all(scalar.place and scalar.tag.kind == 2 and scalar.tag.text() for scalar in event.scalars)
    only_scalars = event.scalars and not event.other_tags and not event.starts_session
    return event if is_plain and only_scalars and event.wall_time else None


def _fixed_bits(event: Event, size: int) -> Matrix:
    mask = np.full(size, 0xFF, np.uint8)
    for part in (event.wall_time, *(part for scalar in event.scalars for part in (scalar.tag, scalar.place))):
        assert part
        mask[part.start : part.end] = 0
    if event.step:
        # The top bits of a varint say how long it is.
        mask[event.step.start : event.step.end] = 0x80
    return mask


def _columns(event: Event, payloads: Matrix, positions: Positions, tags: dict[str, int]) -> Iterator[Columns]:
    def reals(part: Field | None) -> NDArray[np.float64]:
        assert part
        with np.errstate(invalid="ignore"):
            return (
                payloads[:, part.start : part.end].view(f"<f{part.end - part.start}")[:, 0].astype(np.float64)
            )

    step = np.zeros(len(payloads), np.uint64)
    for shift, byte in enumerate(range(event.step.start, event.step.end) if event.step else ()):
        step |= (payloads[:, byte] & 0x7F).astype(np.uint64) << np.uint64(7 * shift)
    wall_time = reals(event.wall_time)
    for index, scalar in enumerate(event.scalars):
        yield {
            "position": positions + index,
            "key": _tags(payloads[:, scalar.tag.start : scalar.tag.end], tags),
            "step": step.view(np.int64),
            "wall_time": wall_time,
            "value": reals(scalar.place),
            "is_bare_tensor": np.full(len(step), scalar.is_bare_tensor),
        }


def _tags(letters: Matrix, tags: dict[str, int]) -> NDArray[np.uint32]:
    """Numbers the distinct rows eight bytes at a time, so that each tag is decoded once."""
    words = np.zeros((len(letters), -(-letters.shape[1] // 8) * 8), np.uint8)
    words[:, : letters.shape[1]] = letters
    first, code = np.zeros(1, np.intp), np.zeros(len(letters), np.intp)
    for word in words.view(np.uint64).T:
        if (word != word[first][code]).any():
            distinct = np.unique(word)
            combined = code * len(distinct) + np.searchsorted(distinct, word)
            used = np.unique(combined)
            code = np.searchsorted(used, combined)
            first = np.zeros(len(used), np.intp)
            first[code] = np.arange(len(code))
    found = (letters[row].tobytes().decode(errors="replace") for row in first)
    return np.array([tags.setdefault(tag, len(tags)) for tag in found], np.uint32).take(code)
