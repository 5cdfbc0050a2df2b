"""What the runs table says about a run besides its outcome: trainer, name, task, command line and machine."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from runsift.logfiles.flatten import encodable, value_text
from runsift.logfiles.yaml import load_inert
from runsift.masking import mask_params
from runsift.metadata.config import load_json
from runsift.metadata.file_cache import FileCache, oldest_first
from runsift.problems import InputError
from runsift.trainers import LoggedRun, Trainer

_MOST_DEVICES = 2**20


class RunInfo(TypedDict):
    """The store's `info.json`. Each key is a column of the `runs` table."""

    trainer: str
    # The name that a tracker gave the run.
    name: str | None
    task: str | None
    tags: list[str]
    overrides: list[str]
    world_size: int | None
    git_commit: str | None
    host: str | None
    gpu: str | None
    gpu_count: int | None


def read_info(cache: FileCache, run: LoggedRun, trainers: Sequence[Trainer]) -> RunInfo:
    params, loggers = run.settings, run.loggers
    sessions = {name: _logged(logger.get("environment") or {}) for name, logger in loggers.items()}
    sessions |= {
        name: cache.get(name, _parse_wandb) or {} for name in cache.find(r"(.*/)?wandb-metadata\.json")
    }
    # A later start of the run knows best, but need not repeat everything.
    latest: dict[str, Any] = {}
    for name in sorted(sessions, key=oldest_first):
        latest |= mask_params(sessions[name], cache.settings)

    overrides = cache.get(".hydra/overrides.yaml", _parse_list)
    tags = cache.get("tags.log", _parse_list)
    task = params.get("task_name")
    names = (trainer.run_name(run) for trainer in trainers if trainer.run_name)
    return {
        "trainer": trainers[0].name,
        "name": latest.get("name") or next(filter(None, names), None),
        "task": None if task in (None, "", "null") or "${" in str(task) else task,
        "tags": (tags or {}).get("items") or _words(_decoded(params.get("tags"))) or latest.get("tags", []),
        "overrides": overrides["items"] if overrides else latest.get("args", []),
        "world_size": next(filter(None, (_world_size(run, trainer) for trainer in trainers)), None),
        "git_commit": latest.get("git_commit"),
        "host": latest.get("host"),
        "gpu": latest.get("gpu"),
        "gpu_count": latest.get("gpu_count"),
    }


def _parse_list(text: str, report: Callable[[str], None]) -> dict[str, Any]:
    items = load_inert(text)
    if isinstance(items, dict):
        raise InputError("It is not a list.")
    return {"items": _words(items)}


def _parse_wandb(text: str, report: Callable[[str], None]) -> dict[str, Any]:
    metadata = load_json(text)
    if not isinstance(metadata, dict):
        raise InputError("It is not a JSON object.")
    return _logged({"metadata": metadata})


def _logged(environment: Mapping[str, Any]) -> dict[str, Any]:
    """The few facts that are kept; user names, addresses and the like are not."""
    facts = {**(environment.get("metadata") or {}), **environment}
    git, count, args = facts.get("git"), facts.get("gpu_count"), facts.get("args")
    texts = {
        "git_commit": facts.get("git_commit") or (git.get("commit") if isinstance(git, dict) else None),
        "name": environment.get("name"),
        "host": facts.get("host"),
        "gpu": facts.get("gpu"),
    }
    args = _words(args)
    kept = {
        **{key: encodable(text) for key, text in texts.items() if isinstance(text, str)},
        "gpu_count": count if type(count) is int and 0 <= count < _MOST_DEVICES else None,
        "tags": _words(facts.get("tags")),
        # A sweep's command line describes all of its jobs, not this one.
        "args": None if {"-m", "--multirun"} & set(args) else args,
    }
    return {key: value for key, value in kept.items() if value or value == 0}


def _words(value: Any) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [value_text(item) for item in items if item not in (None, "")]


def _decoded(text: str | None) -> Any:
    try:
        return json.loads(text or "null")
    except (ValueError, RecursionError):
        return text


def _world_size(run: LoggedRun, trainer: Trainer) -> int | None:
    """A list of devices counts as its length. `auto` and -1 depend on the machine."""
    if not trainer.world_size or trainer.world_size[0] not in run.settings:
        return None
    values = [_decoded(run.settings.get(key, "1")) for key in trainer.world_size]
    factors = [len(value) if isinstance(value, list) else value for value in values]
    known = all(type(number) is int and 0 < number < _MOST_DEVICES for number in factors)
    return int(math.prod(factors)) if known else None
