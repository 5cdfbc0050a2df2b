"""The `meta.yaml` of a run in an MLflow file store, with the `params` and `tags` folders beside it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from runsift import limits
from runsift.formats.head import Head
from runsift.formats.logger import Environment, TextField
from runsift.formats.source import read_text
from runsift.logfiles.files import read_start
from runsift.logfiles.text import decode
from runsift.problems import InputError

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_STATUSES = {"1": "running", "2": "scheduled", "3": "finished", "4": "failed", "5": "killed"}
_TAGS: dict[str, TextField] = {
    "mlflow.runName": "name",
    "mlflow.source.name": "program",
    "mlflow.source.git.commit": "git_commit",
    "mlflow.source.git.repoURL": "git_remote",
}
_VALUE_BYTES = 2**16


def recognise(head: Head) -> bool:
    keys = set(re.findall(r"^(\w+):", head.text, re.MULTILINE)) if head.path.name == "meta.yaml" else set()
    return {"experiment_id", "status", "start_time"} <= keys and bool({"run_id", "run_uuid"} & keys)


def read(path: Path, reading: Reading) -> None:
    from runsift.logfiles.yaml import load_inert

    meta = load_inert(read_text(path, reading, limits.CONFIG_BYTES))
    if not isinstance(meta, dict):
        raise InputError("It does not describe an MLflow run.")
    reading.config = _values(path.parent / "params", reading)
    describe(reading, meta, _values(path.parent / "tags", reading))


def describe(reading: Reading, meta: dict[str, Any], labels: dict[str, str]) -> None:
    """Fill in the environment and the ending from a run's fields and tags."""
    environment = reading.environment = Environment(labels=labels)
    stated: dict[TextField, object] = {
        "run_id": meta.get("run_id") or meta.get("run_uuid"),
        "name": meta.get("run_name") or meta.get("name"),
        **{name: labels[tag] for tag, name in _TAGS.items() if tag in labels},
    }
    for name, value in stated.items():
        if value:
            environment[name] = str(value)
    status = _STATUSES.get(str(meta.get("status")), str(meta.get("status")).lower())
    reading.ending = {"ended": status in ("finished", "failed", "killed"), "status": status}
    if started := _seconds(meta.get("start_time")):
        environment["started"] = started
    if ended := _seconds(meta.get("end_time")):
        reading.ending["time"] = ended


def _seconds(milliseconds: object) -> float | None:
    return milliseconds / 1000 if type(milliseconds) is int and 0 < milliseconds < 2**53 else None


def _values(folder: Path, reading: Reading) -> dict[str, str]:
    """One file a value; a `/` in a name makes a folder. Links are not followed out of the store."""
    values = {}
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    for file in sorted(files) if not folder.is_symlink() else ():
        name = os.fsencode(file.relative_to(folder).as_posix()).decode(errors="replace")
        try:
            if file.is_file() and not file.is_symlink() and not file.name.startswith("."):
                values[name] = decode(read_start(file, _VALUE_BYTES))
        except OSError as error:
            reading.report(f"Cannot read {folder.name}/{name}: {error.strerror}.", severity="error")
    return values
