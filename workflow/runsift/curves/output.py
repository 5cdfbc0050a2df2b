"""Writing a run's resolved points to `curves/`, and summing up each series."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from runsift.curves.keys import stage_of
from runsift.curves.points import STATUSES, FilePoints
from runsift.curves.streams import Split
from runsift.digest import digest
from runsift.store.frames import RunStore, conform, empty, write_frame

_LABELS = ("key", "stream", "channel", "step_unit", "stage")


def write_curves(store: RunStore, logs: Sequence[FilePoints], splits: Mapping[str, Split]) -> pl.DataFrame:
    """Write one file for each chunk of each source, and return the rows of `series`."""
    folder = store.layout.curves(store.run)
    written, summaries = set(), []
    for log in logs:
        name = digest(log.piece.source, log.piece.generation)
        for number, points in enumerate(_resolved(log, splits)):
            path = folder / f"{name}-{number:04}.parquet"
            write_frame(store.layout, path, conform("curves", points).rechunk())
            written.add(path)
            summaries.append(_summary(points))
    for path in set(folder.glob("*.parquet")) - written:
        path.unlink()
    return _series(pl.concat(summaries)) if summaries else empty("series")


def _resolved(log: FilePoints, splits: Mapping[str, Split]) -> Iterator[pl.DataFrame]:
    """Within a chunk the points of a key lie together, so that a reader of one key skips the others."""
    labels = pl.DataFrame(
        [(curve.key, *splits[curve.key], curve.track.unit, stage_of(curve)) for curve in log.curves],
        dict.fromkeys(_LABELS, pl.String),
        orient="row",
    )
    places = labels["key"].rank("dense")
    start = 0
    for points in log.piece.frames(log.store):
        rows = slice(start, start := start + len(points))
        points = points.with_columns(
            step=log.step[rows], status=log.status[rows], place=places.gather(points["track"])
        )
        if log.borrowed_times:
            points = points.with_columns(wall_time=pl.Series(log.time[rows], nan_to_null=True))
        points = points.sort("place", maintain_order=True)
        yield points.with_columns(
            *labels[points["track"]],
            source=pl.lit(log.piece.source),
            status=pl.Series(STATUSES).gather(points["status"]),
        )


def _summary(points: pl.DataFrame) -> pl.DataFrame:
    value, step = pl.col("value"), pl.col("step")
    finite = pl.when(value.is_finite()).then(value)
    return (
        points.filter(status="used")
        .group_by("place")
        .agg(
            pl.col(_LABELS).first(),
            n=pl.len().cast(pl.Int64),
            n_nonfinite=(~value.is_finite()).sum().cast(pl.Int64),
            first_step=step.min(),
            last_step=step.max(),
            last_wall_time=pl.col("wall_time").max(),
            last=value.filter(step == step.max()).last(),
            min=finite.min(),
            max=finite.max(),
        )
    )


def _series(summaries: pl.DataFrame) -> pl.DataFrame:
    return (
        summaries.sort("key", "last_step", maintain_order=True)
        .group_by("key", maintain_order=True)
        .agg(
            pl.col(*_LABELS[1:], "last").last(),
            pl.col("n", "n_nonfinite").sum(),
            pl.col("first_step", "min").min(),
            pl.col("last_step", "last_wall_time", "max").max(),
        )
    )
