"""The events of all text logs of a run, each once and in the order in which it was written."""

from collections.abc import Sequence
from itertools import groupby

import polars as pl

from runsift.curves.pieces import Piece, read_chunk
from runsift.curves.places import unrotated
from runsift.curves.succession import holds
from runsift.store.frames import RunStore, empty


def gather_events(store: RunStore, pieces: Sequence[Piece]) -> pl.DataFrame:
    """`pieces` are ordered by `oldest_first`."""
    frames = []
    for _, group in groupby(pieces, key=lambda piece: unrotated(piece.source)):
        files = _without_copies(store, list(group))
        parts = [read_chunk(store, f.chunks[0]).with_columns(source=pl.lit(f.source)) for f in files]
        # A file that was rotated away keeps the name it last had, so times tell the order better.
        if all(part["time"].count() for part in parts):
            parts.sort(key=lambda part: part["time"].drop_nulls()[0])
        frames += parts
    return pl.concat(frames) if frames else empty("events")


def _without_copies(store: RunStore, files: list[Piece]) -> list[Piece]:
    """Rotation by copying leaves the same lines in two files for a moment."""
    kept: list[Piece] = []
    for file in sorted(files, key=lambda file: -file.rows):
        if not any(other.head == file.head and holds(store, other, file) for other in kept):
            kept.append(file)
    return [file for file in files if file in kept]
