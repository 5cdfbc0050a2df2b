"""What run and environment records say about a run, under the names that `wandb-metadata.json` uses."""

from typing import Any, TypeVar

from runsift.formats.logger import Environment, TextField
from runsift.formats.wire import Field

Name = TypeVar("Name", bound=str)

_RUN: dict[int, TextField] = {1: "run_id", 3: "project", 6: "group", 8: "name", 13: "host"}
_GIT: dict[int, TextField] = {1: "git_remote", 2: "git_commit"}
_TEXTS = {1: "os", 2: "python", 6: "program", 7: "codePath", 11: "root", 12: "host", 14: "executable"}
_TEXTS |= {18: "gpu", 25: "cudaVersion"}
_COUNTS = {16: "cpu_count", 17: "cpu_count_logical", 19: "gpu_count"}


def seconds(timestamp: Field) -> float:
    parts = dict(timestamp.fields())
    return sum(parts[number].integer() / unit for number, unit in ((1, 1), (2, 1e9)) if number in parts)


def describe_run(run: Field, environment: Environment) -> None:
    parts = dict(run.fields())
    _state(environment, run, _RUN)
    if tags := run.all(10):
        environment["tags"] = [tag.text() for tag in tags]
    if 17 in parts:
        environment.setdefault("started", seconds(parts[17]))
    if 21 in parts:
        _state(environment, parts[21], _GIT)


def describe_machine(record: Field, environment: Environment) -> None:
    """A run has several such records, each with a part of the whole."""
    parts = dict(record.fields())
    metadata = environment.setdefault("metadata", {})
    metadata.update(_texts(record, _TEXTS))
    metadata.update({name: parts[number].integer() for number, name in _COUNTS.items() if number in parts})
    if args := record.all(5):
        metadata["args"] = [arg.text() for arg in args]
    if 9 in parts:
        metadata["git"] = _texts(parts[9], {1: "remote", 2: "commit"})
        _state(environment, parts[9], _GIT)
    if total := record.get(21, 1):
        metadata["memory"] = {"total": total.integer()}
    if gpus := record.all(24):
        metadata["gpu_nvidia"] = [_gpu(gpu) for gpu in gpus]
    if entries := [_texts(entry, {1: "key", 2: "value"}) for entry in record.all(27)]:
        metadata["slurm"] = {entry.get("key", ""): entry.get("value", "") for entry in entries}
    _state(environment, record, {6: "program", 12: "host"})


def _state(environment: Environment, record: Field, names: dict[int, TextField]) -> None:
    for name, text in _texts(record, names).items():
        environment[name] = text


def _gpu(gpu: Field) -> dict[str, Any]:
    memory = gpu.get(2)
    return {
        **_texts(gpu, {1: "name", 4: "architecture"}),
        **({"memoryTotal": memory.integer()} if memory else {}),
    }


def _texts(record: Field, names: dict[int, Name]) -> dict[Name, str]:
    return {names[number]: part.text() for number, part in record.fields() if number in names and part.text()}
