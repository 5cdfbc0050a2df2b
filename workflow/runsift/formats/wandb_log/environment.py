"""What run and environment records say about a run, under the names that `wandb-metadata.json` uses."""

from typing import Any

from runsift.formats.wire import Field

_RUN = {1: "run_id", 3: "project", 6: "group", 8: "name", 13: "host"}
_TEXTS = {1: "os", 2: "python", 6: "program", 7: "codePath", 11: "root", 12: "host", 14: "executable"}
_TEXTS |= {18: "gpu", 25: "cudaVersion"}
_COUNTS = {16: "cpu_count", 17: "cpu_count_logical", 19: "gpu_count"}


def seconds(timestamp: Field) -> float:
    parts = dict(timestamp.fields())
    return sum(parts[number].integer() / unit for number, unit in ((1, 1), (2, 1e9)) if number in parts)


def describe_run(run: Field, environment: dict[str, Any]) -> None:
    parts = dict(run.fields())
    environment.update(_texts(run, _RUN))
    if tags := run.all(10):
        environment["tags"] = [tag.text() for tag in tags]
    if 17 in parts:
        environment.setdefault("started", seconds(parts[17]))
    if 21 in parts:
        environment.update(_texts(parts[21], {1: "git_remote", 2: "git_commit"}))


def describe_machine(record: Field, environment: dict[str, Any]) -> None:
    """A run has several such records, each with a part of the whole."""
    parts = dict(record.fields())
    metadata = environment.setdefault("metadata", {})
    metadata.update(_texts(record, _TEXTS))
    metadata.update({name: parts[number].integer() for number, name in _COUNTS.items() if number in parts})
    if args := record.all(5):
        metadata["args"] = [arg.text() for arg in args]
    if 9 in parts:
        metadata["git"] = _texts(parts[9], {1: "remote", 2: "commit"})
        environment.update({f"git_{name}": value for name, value in metadata["git"].items()})
    if total := record.get(21, 1):
        metadata["memory"] = {"total": total.integer()}
    if gpus := record.all(24):
        metadata["gpu_nvidia"] = [_gpu(gpu) for gpu in gpus]
    if entries := [_texts(entry, {1: "key", 2: "value"}) for entry in record.all(27)]:
        metadata["slurm"] = {entry.get("key", ""): entry.get("value", "") for entry in entries}
    environment.update({name: metadata[name] for name in ("host", "program") if name in metadata})


def _gpu(gpu: Field) -> dict[str, Any]:
    memory = gpu.get(2)
    return {
        **_texts(gpu, {1: "name", 4: "architecture"}),
        **({"memoryTotal": memory.integer()} if memory else {}),
    }


def _texts(record: Field, names: dict[int, str]) -> dict[str, str]:
    return {names[number]: part.text() for number, part in record.fields() if number in names and part.text()}
