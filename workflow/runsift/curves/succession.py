"""What a file's new content means for what was stored from it: logs grow, move, rotate and are rewritten."""

from enum import Enum, auto

import polars as pl

from runsift.curves.pieces import Piece, read_chunk
from runsift.formats import TEXT
from runsift.store.frames import RunStore


class Succession(Enum):
    # The new content is the old one, grown or edited.
    REPLACES = auto()
    # It is only the beginning of the old one, as when a file is caught while it is being rewritten.
    FALLS_SHORT = auto()
    # It takes up later on, so the old one is history that the file has lost.
    FOLLOWS = auto()


def succession(store: RunStore, old: Piece, new: Piece) -> Succession:
    if not new.rows:
        return Succession.FALLS_SHORT
    if old.format == TEXT:
        return _of_events(store, old, new)
    if new.rows < old.rows and holds(store, old, new):
        return Succession.FALLS_SHORT
    before, now = _first_steps(store, old), _first_steps(store, new)
    shared = next((name for name in before if name in now), None)
    later = now[shared] > before[shared] if shared else min(now.values()) > min(before.values())
    return Succession.FOLLOWS if later else Succession.REPLACES


def holds(store: RunStore, whole: Piece, part: Piece) -> bool:
    """Whether `whole` has the latest rows of `part`, but for the very last, which may be torn."""
    columns = ["line", "time", "message"] if part.format == TEXT else ["name", "step", "value"]
    latest = _comparable(store, part, part.chunks[-1], columns)
    position = latest[columns[0] if part.format == TEXT else "step"]
    missing = latest.filter(position != position[-1])
    if missing.is_empty():
        missing = latest
    for chunk in whole.chunks:
        missing = missing.join(_comparable(store, whole, chunk, columns), columns, "anti", nulls_equal=True)
    return missing.is_empty()


def _of_events(store: RunStore, old: Piece, new: Piece) -> Succession:
    if new.head == old.head:
        short = new.rows < old.rows and holds(store, old, new)
        return Succession.FALLS_SHORT if short else Succession.REPLACES
    before, now = (read_chunk(store, piece.chunks[0], "time")["time"].drop_nulls() for piece in (old, new))
    edited = len(before) and len(now) and now[0] <= before[0]
    # A first line that was caught half-written does not look like the whole one.
    torn = old.rows == 1 and not len(before)
    return Succession.REPLACES if edited or torn else Succession.FOLLOWS


def _comparable(store: RunStore, piece: Piece, chunk: str, columns: list[str]) -> pl.DataFrame:
    if piece.format == TEXT:
        return read_chunk(store, chunk, *columns)
    points = read_chunk(store, chunk, "track", "step", "value")
    names = pl.Series([track.name for track in piece.tracks], dtype=pl.Categorical)
    return points.with_columns(name=names.gather(points["track"])).select(columns)


def _first_steps(store: RunStore, piece: Piece) -> dict[str, int]:
    """Where each key begins, the most often logged first."""
    points = _comparable(store, piece, piece.chunks[0], ["name", "step"])
    keys = points.group_by("name", maintain_order=True).agg(pl.col("step").first(), pl.len())
    return dict(keys.sort("len", descending=True, maintain_order=True).select("name", "step").iter_rows())
