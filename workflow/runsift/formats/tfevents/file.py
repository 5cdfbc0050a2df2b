"""Reads an event file piece by piece, and finds the next sound record after a damaged one."""

import itertools
import math
from pathlib import Path

import polars as pl

from runsift import limits
from runsift.formats.reading import NAME, Reading, RestartMark
from runsift.formats.source import CUT_SHORT, read_bytes
from runsift.formats.tfevents.bulk import decode_bulk
from runsift.formats.tfevents.event import parse_event
from runsift.formats.tfevents.records import HEADER, next_header, payload_at, size_at
from runsift.formats.wire import WireError

_SCALARS = pl.Schema(
    {
        "position": pl.Int64(),
        "key": NAME,
        "step": pl.Int64(),
        "wall_time": pl.Float64(),
        "value": pl.Float64(),
        "is_bare_tensor": pl.Boolean(),
    }
)


def read_events(path: Path, reading: Reading) -> None:
    file = _EventFile(reading)
    pending = bytearray()
    skip = 0
    for piece in itertools.chain(read_bytes(path, reading), [b""]):
        pending += piece[skip:]
        skip = max(0, skip - len(piece))
        if piece and len(pending) < file.wanted:
            continue
        used = file.take(bytes(pending), is_last=not piece)
        skip += max(0, used - len(pending))
        del pending[:used]


class _EventFile:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.offset = 0
        # The size of a record of which only the start has come.
        self.wanted = 0
        self.in_damage = False
        self.other_tags: set[str] = set()

    def take(self, data: bytes, is_last: bool) -> int:
        """Reads the whole records at the start of `data`, and returns the number of bytes done with."""
        end, frames, positions = decode_bulk(data) or (0, [], [])
        self.in_damage &= not end
        end = self._find_records(data, end, is_last, positions)
        self._add_points(data, positions, frames)
        self.offset += end
        return end

    def _find_records(self, data: bytes, position: int, is_last: bool, found: list[int]) -> int:
        self.wanted = 0
        while position < len(data):
            size = size_at(data, position)
            if size and size > limits.RECORD_BYTES:
                where, limit = self.offset + position, limits.RECORD_BYTES >> 20
                self.reading.report(f"The record at byte {where} is larger than {limit} MB and is left out.")
                return position + size
            is_partial = position + (size or HEADER) > len(data)
            if is_partial and not is_last:
                self.wanted = size or HEADER
                break
            if size and payload_at(data, position, size) is not None:
                found.append(position)
                position, self.in_damage = position + size, False
                continue
            following = next_header(data, position + 1)
            if is_partial and following is None and not self.in_damage:
                self.reading.report(CUT_SHORT, severity="info")
            elif not self.in_damage:
                self.reading.report(
                    f"The record at byte {self.offset + position} fails its checksum and is left out."
                )
            self.in_damage = True
            if following is None:
                return len(data) if is_last else max(position + 1, len(data) - HEADER + 1)
            position = following
        return position

    def _add_points(self, data: bytes, positions: list[int], frames: list[pl.DataFrame]) -> None:
        rows, marks = [], []
        for position in positions:
            length = int.from_bytes(data[position : position + 8], "little")
            try:
                event = parse_event(data[position + HEADER : position + HEADER + length])
            except WireError:
                self.reading.report(
                    f"The record at byte {self.offset + position} is no event and is left out."
                )
                continue
            step = event.step.integer() if event.step else 0
            time = event.wall_time.real() if event.wall_time else 0.0
            self.other_tags.update(event.other_tags)
            self.reading.config |= event.hparams
            if event.starts_session:
                marks.append((position, step, time if 0 < time < math.inf else None))
            for index, scalar in enumerate(event.scalars):
                rows.append(
                    (position + index, scalar.tag.text(), step, time, scalar.value, scalar.is_bare_tensor)
                )

        points = pl.concat([pl.DataFrame(rows, _SCALARS, orient="row"), *frames], rechunk=True)
        points = points[points["position"].to_numpy().argsort(kind="stable")]
        if self.other_tags and points["is_bare_tensor"].any():
            points = points.filter(
                ~(pl.col("is_bare_tensor") & pl.col("key").cast(pl.String).is_in(self.other_tags))
            )
        for position, step, wall_time in marks:
            before = int(points["position"].search_sorted(position))
            self.reading.restarts.append(RestartMark(self.reading.point_count + before, step, wall_time))
        time_column = pl.col("wall_time")
        points = points.drop("position", "is_bare_tensor").with_columns(
            pl.when(time_column.is_finite() & (time_column > 0)).then(time_column),
            step_unit=pl.lit("step", NAME),
        )
        if (points["key"] == "epoch").any():
            # Lightning logs the epoch as one more scalar, next to the others of the same step.
            epoch = pl.when(pl.col("key") == "epoch", pl.col("value").is_finite()).then("value")
            points = points.with_columns(epoch=epoch.max().over(pl.col("step").rle_id()))
        self.reading.add_points(points)
