"""Small logs in several formats, and a run to read them into."""

import json
import os
import tempfile
from pathlib import Path

import polars as pl
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from runsift import curves
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.store.layout import Layout

EPOCH = 1_750_000_000
FORMATS = ("csv", "jsonl", "tensorboard", "mlflow")


def rows(steps, start=0, at=None, key="loss", every=None):
    """One row a step. Values tell the `start` that wrote them; `every` adds a sparse `val_loss`."""
    at = 1000 * start if at is None else at
    for index, step in enumerate(steps):
        row = {"step": step, "timestamp": EPOCH + at + index, key: value(step, start)}
        if every and step % every == every - 1:
            row["val_loss"] = value(step, start) + 0.25
        yield row


def value(step, start=0):
    return start + 1 / (step + 3)


def name_of(format, number=0):
    return {
        "csv": f"csv/version_{number}/metrics.csv",
        "jsonl": f"version_{number}/metrics.jsonl",
        "tensorboard": f"events.out.tfevents.{EPOCH + number}.host",
        "mlflow": f"mlruns/1/{number:032x}/metrics",
    }[format]


def _csv(path, rows):
    # Like Lightning's, it has no clock.
    names = list(dict.fromkeys(name for row in rows for name in row if name != "timestamp"))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def _points(row):
    return [(key, number) for key, number in row.items() if key not in ("step", "timestamp", "restart")]


def _tensorboard(path, rows):
    with path.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=EPOCH, file_version="brain.Event:2").SerializeToString())
        for row in rows:
            when = {"step": row["step"], "wall_time": row["timestamp"]}
            if row.get("restart"):
                mark = SessionLog(status=SessionLog.START)
                writer.write(Event(**when, session_log=mark).SerializeToString())
            for key, number in _points(row):
                summary = Summary(value=[Summary.Value(tag=key, simple_value=number)])
                writer.write(Event(**when, summary=summary).SerializeToString())


def _mlflow(folder, rows):
    lines = {}
    for row in rows:
        for key, number in _points(row):
            lines.setdefault(key, []).append(f"{int(row['timestamp'] * 1000)} {number} {row['step']}\n")
    for key, written in lines.items():
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_text("".join(written))


class Run:
    def __init__(self, root, name="run"):
        self.root, self.folder = root, root / "logs" / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.store = RunStore(Layout(root / "results"), name)

    def write(self, name, *parts):
        """`parts` are rows, or one text."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        before = path.stat().st_mtime_ns if path.exists() else 0
        rows = [row for part in parts for row in part]
        if parts and isinstance(parts[0], str):
            path.write_text(parts[0])
        elif "tfevents" in name:
            _tensorboard(path, rows)
        elif name.startswith("mlruns"):
            _mlflow(path, rows)
        elif name.endswith(".csv"):
            _csv(path, rows)
        else:
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        # Two writes can fall within one tick of the file system's clock.
        if path.stat().st_mtime_ns <= before:
            os.utime(path, ns=(before + 1, before + 1))
        return self

    def update(self, metadata=None, **settings):
        curves.update(list_run(self.folder), self.store, Settings(curves=settings, metadata=metadata or {}))
        return self

    def fresh(self, **settings):
        """The same logs read into an empty store."""
        other = Run(self.root, self.store.run)
        other.store = RunStore(Layout(Path(tempfile.mkdtemp(dir=self.root))), self.store.run)
        return other.update(**settings)

    def points(self, key=None, status="used"):
        points = self.store.scan_curves().filter(status=status).sort("key", "step", maintain_order=True)
        return (points.filter(key=key) if key else points).collect()

    def steps(self, key="loss", status="used"):
        return self.points(key, status)["step"].to_list()

    def starts(self, key="loss"):
        """For each used step, the start that wrote it."""
        return [(step, int(number)) for step, number in self.points(key).select("step", "value").iter_rows()]

    @property
    def keys(self):
        return self.store.read("series")["key"].to_list()

    @property
    def restarts(self):
        return self.store.read("restarts").select("step", "previous_step").rows()

    @property
    def problems(self):
        return pl.read_parquet(self.store.folder / "problems" / "curves.parquet")["message"].to_list()

    @property
    def content(self):
        tables = map(self.store.read, ("series", "restarts", "events"))
        return [self.problems, *(frame.rows() for frame in (self.store.scan_curves().collect(), *tables))]


def written_by(start, steps):
    return [(step, start) for step in steps]
