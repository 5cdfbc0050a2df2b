"""What was read from one file, as the store keeps it: untouched by settings, so all else can be redone."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from runsift.problems import InputError
from runsift.store.frames import RunStore

# No step of the work holds more rows than this with all their columns.
CHUNK_ROWS = 500_000
MOST_SERIES = 50_000
_LABELS = ("key", "step_unit", "stream", "channel", "stage", "rank")
_NUMBERS = ("step", "epoch", "samples", "wall_time", "value")

# How many bytes of a file were read, and their `ends_digest`.
Extent = tuple[int, str]


class Track(NamedTuple):
    """The labels that some points of a file share. A stored point holds its track's position."""

    name: str
    unit: str
    stream: str | None
    channel: str | None
    stage: str | None
    rank: int | None


@dataclass
class Piece:
    """The points or the events of one file."""

    source: str
    format: str
    # Counts up when a file is written anew and what it held before is kept.
    generation: int = 0
    rows: int = 0
    chunks: list[str] = field(default_factory=list)
    # A digest of the first row, by which a file is known again under another name.
    head: str = ""
    tracks: list[Track] = field(default_factory=list)
    # The rows before which the writer itself marked a restart.
    marks: list[int] = field(default_factory=list)
    # The step from which each of these marks gives up what was logged before.
    mark_steps: list[int] = field(default_factory=list)
    # When a file that repeats the whole history was written. Such files have no other order.
    copied_at: int | None = None
    extent: Extent | None = None
    # Of a table: the column that counts each unit.
    axes: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Piece":
        tracks, extent = [Track(*track) for track in fields["tracks"]], fields.get("extent")
        return cls(**{**fields, "tracks": tracks, "extent": extent and tuple(extent)})

    def frames(self, store: RunStore, *columns: str) -> Iterator[pl.DataFrame]:
        for chunk in self.chunks:
            yield read_chunk(store, chunk, *columns)


def chunk_folder(store: RunStore) -> Path:
    return store.folder / "sources"


def read_chunk(store: RunStore, chunk: str, *columns: str) -> pl.DataFrame:
    frame = pl.scan_parquet(chunk_folder(store) / chunk, glob=False, hive_partitioning=False)
    return frame.select(columns or pl.all()).collect()


def write_chunk(store: RunStore, frame: pl.DataFrame) -> str:
    """A chunk is named after its content, so none that a record names is ever changed."""
    buffer = io.BytesIO()
    frame.rechunk().write_parquet(buffer, statistics=False, compression_level=1)
    name = f"{hashlib.sha256(buffer.getbuffer()).hexdigest()[:24]}.parquet"
    store.layout.write_bytes(chunk_folder(store) / name, buffer.getvalue())
    return name


class PointWriter:
    """Stores points as a reader gives them."""

    def __init__(self, store: RunStore, piece: Piece) -> None:
        self._store, self._piece = store, piece
        self._tracks: dict[Track, int] = {}
        self._pending: list[pl.DataFrame] = []
        self._failure: OSError | None = None

    def add(self, points: pl.DataFrame) -> None:
        for part in points.iter_slices(CHUNK_ROWS):
            self._pending.append(part.select(self._track_of(part), *_NUMBERS))
            self._piece.rows += len(part)
            if self._piece.rows >= (len(self._piece.chunks) + 1) * CHUNK_ROWS:
                self._flush()

    def close(self) -> None:
        if any(map(len, self._pending)):
            self._flush()
        if self._failure:
            raise self._failure
        self._piece.tracks = list(self._tracks)

    def _track_of(self, points: pl.DataFrame) -> pl.Series:
        # Numbers the distinct combinations of labels, taking in one varying column at a time.
        code = np.zeros(len(points), np.int64)
        firsts = np.zeros(1, np.int64)
        unstated = {
            label for label, nulls in points.null_count().row(0, named=True).items() if nulls == len(points)
        }
        for label in _LABELS:
            if label in unstated:
                continue
            column = points[label].to_physical()
            if column.has_nulls() or column.min() != column.max():
                combined = pl.Series(code << 33 | column.cast(pl.Int64).fill_null(-1).to_numpy() % 2**33)
                firsts = combined.arg_unique().sort().to_numpy()
                code = combined.replace_strict(combined[firsts], np.arange(len(firsts))).to_numpy()
        tracks = [Track(*row) for row in points[: firsts[-1] + 1].select(_LABELS)[firsts].iter_rows()]
        if len(self._tracks) + sum(track not in self._tracks for track in tracks) > MOST_SERIES:
            raise InputError(f"It holds more than {MOST_SERIES:,} series.")
        codes = [self._tracks.setdefault(track, len(self._tracks)) for track in tracks]
        return pl.Series("track", np.array(codes, np.uint32)[code])

    def _flush(self) -> None:
        pending = pl.concat(self._pending)
        self._pending = [pending[CHUNK_ROWS:]]
        try:
            self._piece.chunks.append(write_chunk(self._store, pending[:CHUNK_ROWS]))
        except OSError as error:
            # Raised inside the reader, a full disk would pass for a fault of the log.
            self._failure = error
