"""Reads back what the W&B client wrote, with W&B's own record classes."""

import json
import struct
from dataclasses import dataclass, field

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


@dataclass
class Folder:
    run: object = None
    exit_code: int | None = None
    history: list = field(default_factory=list)
    config: dict = field(default_factory=dict)
    summary: dict = field(default_factory=dict)
    axes: dict = field(default_factory=dict)
    tables: list = field(default_factory=list)


def records(data):
    at, pieces = HEADER, b""
    while at + HEADER <= len(data):
        if BLOCK - at % BLOCK < HEADER:
            at += BLOCK - at % BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        pieces += data[at + HEADER : at + HEADER + length]
        at += HEADER + length
        if kind in (1, 4):
            yield Record.FromString(pieces)
            pieces = b""


def nested(items):
    values = {}
    for item in items:
        *parents, key = item.nested_key or [item.key]
        place = values
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = json.loads(item.value_json)
    return values


def read(path):
    folder = Folder()
    [file] = path.glob("*.wandb")
    for record in records(file.read_bytes()):
        match record.WhichOneof("record_type"):
            case "run":
                folder.run = record.run
            case "history":
                folder.history.append({"_step": record.history.step.num, **nested(record.history.item)})
            case "config":
                folder.config.update(nested(record.config.update))
            case "summary":
                folder.summary.update(nested(record.summary.update))
            case "metric":
                folder.axes[record.metric.name or record.metric.glob_name] = record.metric.step_metric
            case "exit":
                folder.exit_code = record.exit.exit_code
    folder.tables = [
        json.loads((path / "files" / row["flags"]["path"]).read_text())
        for row in folder.history
        if "flags" in row
    ]
    return folder


def folders(results):
    return [read(path) for path in sorted(results.glob("wandb/*/offline-run-*"))]


def series(folder, name, axis="step"):
    return [(row[axis], row[name]) for row in folder.history if name in row]
