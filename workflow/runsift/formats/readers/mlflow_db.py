"""MLflow's SQLite store, `mlflow.db`. Each of its runs is a part."""

from __future__ import annotations

import re
import sqlite3
import sys
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runsift.formats import sqlite
from runsift.formats.head import Head
from runsift.formats.parts import RunPart, chosen
from runsift.formats.readers.mlflow_run import describe
from runsift.problems import InputError
from runsift.text import plural

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_TABLES = frozenset({"runs", "metrics", "params", "tags", "experiments"})
_RUNS = """
    SELECT runs.*, 'deleted' IN (runs.lifecycle_stage, experiments.lifecycle_stage) AS deleted,
        (SELECT value FROM tags WHERE run_uuid = runs.run_uuid AND key = 'mlflow.runName') AS tagged_name
    FROM runs LEFT JOIN experiments USING (experiment_id) ORDER BY start_time, run_uuid
"""
# SQLite lets any column hold any type.
_POINTS = """
    SELECT rowid, CASE typeof(key) WHEN 'text' THEN key END, CASE typeof(step) WHEN 'integer' THEN step END,
        CASE WHEN typeof(timestamp) IN ('integer', 'real') THEN timestamp END,
        CASE WHEN typeof(value) IN ('integer', 'real') THEN value END, is_nan != 0
    FROM metrics
    WHERE run_uuid = ? AND rowid > ? ORDER BY rowid LIMIT ?
"""
# A writer waits while a statement runs, so each is kept short.
_ROWS_AT_A_TIME = 100_000


def recognise(head: Head) -> bool:
    if not head.data.startswith(sqlite.MAGIC):
        return False
    try:
        return sqlite.query(head.path, _has_tables)
    except InputError:
        # So that reading it reports the cause.
        return "mlflow" in head.path.name or "mlruns" in head.path.name


def parts(path: Path) -> list[RunPart]:
    return sqlite.query(
        path, lambda database: [_part(database, run) for run in database.execute(_RUNS).fetchall()]
    )


def read(path: Path, reading: Reading) -> None:
    import polars as pl

    def ask(
        database: sqlite3.Connection,
    ) -> tuple[dict[str, Any], dict[str, str], dict[str, str], list[pl.DataFrame]]:
        runs = {
            run["run_uuid"]: dict(run) for run in database.execute(_RUNS).fetchall() if not run["deleted"]
        }
        run = chosen(reading.options.part, list(runs))
        frames, last = [], 0
        schema = {
            "row": pl.Int64,
            "key": pl.String,
            "step": pl.Int64,
            "time": pl.Float64,
            "value": pl.Float64,
            "is_nan": pl.Int64,
        }
        while rows := database.execute(_POINTS, (run, last, _ROWS_AT_A_TIME)).fetchall():
            frames.append(pl.DataFrame(list(map(tuple, rows)), schema=schema, orient="row", strict=False))
            last = rows[-1][0]
        return runs[run], _values(database, "params", run), _values(database, "tags", run), frames

    run, reading.config, labels, frames = sqlite.query(path, ask)
    describe(reading, run, labels)
    if not frames:
        return
    # MLflow stores NaN as a flagged 0, and infinity as the largest float.
    value = pl.col("value")
    value = pl.when(value.abs() >= sys.float_info.max).then(value * 2).otherwise(value)
    points = pl.concat(frames).drop_nulls(["key", "step", "value"]).sort("time", "step", maintain_order=True)
    if lost := sum(map(len, frames)) - len(points):
        reading.report(f"Left out: {plural(lost, 'row')} of `metrics` with no name, whole step or number.")
    reading.add_points(
        points.select(
            "key",
            "step",
            step_unit=pl.lit("step"),
            wall_time=pl.col("time") / 1000,
            value=pl.when(pl.col("is_nan") != 0).then(float("nan")).otherwise(value),
        )
    )


def _has_tables(database: sqlite3.Connection) -> bool:
    tables = {row[0] for row in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    return tables >= _TABLES


def _values(database: sqlite3.Connection, table: str, run: str) -> dict[str, str]:
    rows = database.execute(f"SELECT key, value FROM {table} WHERE run_uuid = ? ORDER BY key", (run,))
    return {str(key): str(value) for key, value in rows.fetchall() if value is not None}


def _part(database: sqlite3.Connection, run: sqlite3.Row) -> RunPart:
    id = str(run["run_uuid"])
    count, latest = database.execute(
        "SELECT count(*), max(timestamp) FROM metrics WHERE run_uuid = ?", (id,)
    ).fetchone()
    content = tuple(run), count, latest, _values(database, "params", id), _values(database, "tags", id)
    times = [
        time
        for time in (latest, run["start_time"], run["end_time"])
        if type(time) is int and 0 < time < 2**43
    ]
    artifacts = f"mlruns/{run['experiment_id']}/{id}"
    return RunPart(
        id=id,
        name=str(run["tagged_name"] or run["name"] or id),
        deleted=bool(run["deleted"]),
        artifacts=artifacts if re.fullmatch(r"mlruns/\d+/\w+", artifacts) else None,
        written_ns=max(times, default=0) * 10**6,
        checksum=zlib.crc32(ascii(content).encode()) + 1,
    )
