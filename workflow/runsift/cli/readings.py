"""For `runsift explain`: the readers, axes, series and score of a stored run, each with its reason."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from runsift import formats, roles, shards
from runsift.curves.pieces import Piece
from runsift.curves.sources import RECORD
from runsift.diagnosis.curves import RunCurves
from runsift.discovery.explain import Decision
from runsift.settings import Settings
from runsift.store.conventions import load_conventions
from runsift.store.frames import RunStore, scan_table
from runsift.text import plural

_KINDS = {"loss": "lower is better", "score": "higher is better", "gradient": "a gradient's size"}
_SPLITS = {"train": "training", "valid": "validation", "test": "test"}
_DIRECTION_SETTINGS = "metrics.lower_is_better, metrics.higher_is_better, metrics.neutral"

# Whether a file of the run, by its name there, is the path that was asked about or lies below it.
Asked = Callable[[str], bool]


def readings(store: RunStore, folder: Path, path: Path, settings: Settings) -> list[Decision]:
    def asked(name: str) -> bool:
        return folder == path or Path(os.path.normpath(folder / name)).is_relative_to(path)

    pieces = [Piece.from_json(piece) for piece in store.load(RECORD, {}).get("pieces", [])]
    pieces = [piece for piece in pieces if asked(piece.source)]
    about_path = [
        *_readers(store, pieces, folder, asked, settings),
        *_axes(pieces, folder, settings),
        *_series(store, pieces, settings),
        *_samples(store, folder, path, asked),
        *(
            Decision("skipped", row["path"], row["reason"], "curves.files, shards.examples")
            for row in store.read("skipped").iter_rows(named=True)
            if asked(row["path"]) or path.is_relative_to(row["path"])
        ),
    ]
    if not about_path and path.is_file():
        about_path = [Decision("reader", "none", formats.why_not(path), "curves.files")]
    return [*about_path, *_score(store, settings), *_problems(store, asked)]


def _readers(
    store: RunStore, pieces: list[Piece], folder: Path, asked: Asked, settings: Settings
) -> Iterator[Decision]:
    for piece in pieces:
        is_set = formats.options_for(folder / piece.source, settings.curves).reader
        rows = plural(piece.rows, "message" if piece.format == formats.TEXT else "point")
        reason = "the settings say so" if is_set else "the content fits this format"
        yield Decision("reader", f"{piece.source}: {piece.format}, {rows}", reason, "curves.files (reader)")
    for name in sorted(filter(asked, shards.files_used(store))):
        yield Decision("reader", f"{name}: examples", "it has a row for each example", "shards.examples")
    for name in sorted(filter(asked, store.load("metadata", {}).get("used", ()))):
        yield Decision("reader", f"{name}: metadata", "its name is that of a config or a tool's record", "")


def _axes(pieces: list[Piece], folder: Path, settings: Settings) -> Iterator[Decision]:
    for piece in pieces:
        is_set = formats.options_for(folder / piece.source, settings.curves).step
        for unit in sorted({track.unit for track in piece.tracks}):
            if unit == "row":
                reason = "assumed: nothing in it counts steps, so the points are numbered in order"
            elif column := piece.axes.get(unit):
                source = "as the settings say" if is_set and unit == "step" else "by its name"
                reason = f"{column!r} counts them, {source}"
            else:
                reason = "the file gives one with each point"
            yield Decision("axis", f"{piece.source}: {unit}", reason, "curves.files (step)")


def _series(store: RunStore, pieces: list[Piece], settings: Settings) -> Iterator[Decision]:
    curves = RunCurves(store, {}, settings.metrics)
    points = store.scan_curves().filter(pl.col("source").is_in([piece.source for piece in pieces]))
    counts = points.group_by("key", "status").len().sort("key", "status").collect()
    decisions = []
    for (key,), rows in counts.group_by("key", maintain_order=True):
        states = ", ".join(f"{count:,} {status}" for _, status, count in rows.rows())
        role = curves.roles.get(key) or roles.role(key, settings.metrics)
        words = filter(None, [_SPLITS.get(role.split or ""), _KINDS.get(role.kind, "not judged")])
        stated = curves.conventions.roles.get(key)
        reason = "the settings say so" if roles.is_set(key, settings.metrics) else stated and stated.source
        answer = f"{key}: {', '.join(words)} (points: {states})"
        decision = Decision("series", answer, reason or "by its name", _DIRECTION_SETTINGS)
        decisions.append((role.kind == "neutral", decision))
    yield from (decision for _, decision in sorted(decisions, key=lambda pair: (pair[0], pair[1].reason)))


def _samples(store: RunStore, folder: Path, path: Path, asked: Asked) -> Iterator[Decision]:
    in_layout = asked("metric") or path.is_relative_to(folder / "metric")
    if not (in_layout or any(map(asked, shards.files_used(store)))):
        return
    for (split, dataset), rows in store.read("evaluations").group_by("split", "dataset", maintain_order=True):
        size = f"{plural(rows['n_samples'][-1], 'sample')} at step {rows['step'][-1]:,}"
        answer = f"{split}/{dataset}: {plural(len(rows), 'evaluation')}, {size}"
        reason = "the paths and columns name the split, data set and step"
        yield Decision("samples", answer, reason, "shards.examples, shards.sampler, shards.sizes")


def _score(store: RunStore, settings: Settings) -> Iterator[Decision]:
    conventions = load_conventions(store.layout, store.run)
    for row in scan_table(store.layout, "ranking").collect().iter_rows(named=True):
        if not row["primary_metric"]:
            yield Decision("score", "none", row["note"] or "", "compare.primary")
            continue
        reason = row["score_note"] or (
            "the settings say so" if settings.compare.primary else "by default, from the names of the metrics"
        )
        reason = f"{reason.rstrip('.')} (for this run alone: a task's score is one that all its runs have)"
        yield Decision(
            "score", f"{row['primary_metric']}: {row['direction']} is better", reason, "compare.primary"
        )
    for assumption in conventions.assumptions:
        yield Decision("assumed", assumption.text, "", assumption.setting or "")


def _problems(store: RunStore, asked: Asked) -> Iterator[Decision]:
    said = {assumption.sentence for assumption in load_conventions(store.layout, store.run).assumptions}
    for row in scan_table(store.layout, "problems").filter(run=store.run).collect().iter_rows(named=True):
        if row["message"] not in said and (row["file"] is None or asked(row["file"])):
            place = "".join(f"{part}: " for part in (row["file"], row["line"]) if part)
            yield Decision("problem", f"{place}{row['message']}", "", "")
