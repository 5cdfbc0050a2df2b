"""A run's flattened config, from the best source that it has."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from runsift import limits
from runsift.logfiles.flatten import flatten
from runsift.logfiles.secrets import mask_params
from runsift.logfiles.yaml import YamlError, load_inert
from runsift.metadata.config_tree import CUT, parse_config_tree
from runsift.metadata.file_cache import FileCache, Parser, oldest_first
from runsift.metadata.references import resolve
from runsift.problems import InputError, Problem
from runsift.settings.metadata import MetadataSettings

_PLAIN_FILES = (
    "args.yaml",
    "config.yaml",
    "config.yml",
    "config.json",
    "args.json",
    "opt.yaml",
    "params.json",
)
_WANDB_OWN_KEYS = ("_wandb", "wandb_version")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def read_params(cache: FileCache, loggers: dict[str, Any]) -> dict[str, str]:
    empty: list[str] = []
    sources = _sources(cache, loggers)
    for name, params in sources:
        if params:
            cache.problems += [
                Problem(file, f"It holds no settings; {name} was used.", "info") for file in empty
            ]
            return _complete_cut_values(params, sources, cache) if name == "config_tree.log" else params
        if params is not None:
            empty.append(name)
    # Lightning writes an empty hparams.yaml for every model that saves none, which is no fault.
    cache.problems += [
        Problem(f, "It holds no settings.", "info") for f in empty if not f.endswith("hparams.yaml")
    ]
    return {}


def load_json(text: str) -> Any:
    try:
        return json.loads(text) if text.strip() else None
    except json.JSONDecodeError as error:
        raise YamlError(f"It is not valid JSON: {error.msg}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"It is nested deeper than {limits.NESTING} levels, or holds an endless number."
        ) from None


def _sources(cache: FileCache, loggers: dict[str, Any]) -> Iterator[tuple[str, dict[str, str] | None]]:
    """Best first, each read only when it is reached."""

    def files(pattern: str, parse: Parser) -> Iterator[tuple[str, dict[str, str] | None]]:
        for name in reversed(cache.find(pattern)):
            yield name, cache.get(name, parse)

    from_yaml = partial(_parse, load_inert, cache.settings)
    yield from files(r"\.hydra/config\.yaml", from_yaml)
    yield from files(r"config_tree\.log", lambda text, report: flatten(parse_config_tree(text, report)))
    yield from files(r"(.*/)?hparams\.yaml", from_yaml)
    yield from _logged(cache, loggers, "wandb")
    yield from files(r"(.*/)?files/config\.yaml", partial(_parse, _load_wandb, cache.settings))
    yield from _logged(cache, loggers, "mlflow_run")
    # A trainer state holds five settings, too few to tell recipes apart, so it only adds to a plain file.
    state = next(_logged(cache, loggers, "huggingface"), None)
    for plain in _PLAIN_FILES:
        load = load_json if plain.endswith(".json") else load_inert
        for name, params in files(re.escape(plain), partial(_parse, load, cache.settings)):
            yield name, params | state[1] if params and state else params
    if state:
        yield state


def _parse(
    load: Callable[[str], Any], settings: MetadataSettings, text: str, report: Callable[[str], None]
) -> dict[str, str]:
    config = load(text)
    if config is None:
        return {}
    if not isinstance(config, dict):
        raise InputError("It is not a mapping of names to settings.")
    unresolved = flatten(config)
    if "${" not in text:
        return unresolved
    try:
        # Masked first, or a reference would carry a password to a harmless name.
        return flatten(resolve(mask_params(config, settings)))
    except InputError as error:
        report(f"{error} They are left as text.")
        return unresolved


def _load_wandb(text: str) -> Any:
    config = load_inert(text)
    if not isinstance(config, dict):
        return config
    return {
        key: item.get("value", item) if isinstance(item, dict) else item
        for key, item in config.items()
        if key not in _WANDB_OWN_KEYS
    }


def _logged(cache: FileCache, loggers: dict[str, Any], kind: str) -> Iterator[tuple[str, dict[str, str]]]:
    for name in sorted((n for n in loggers if loggers[n]["format"] == kind), key=oldest_first)[::-1]:
        config = loggers[name].get("config") or {}
        try:
            params = flatten({key: item for key, item in config.items() if key not in _WANDB_OWN_KEYS})
        except InputError as error:
            cache.problems.append(Problem(name, f"Its config was not used. {error}"))
            continue
        if kind == "mlflow_run":
            params = {key.replace("/", "."): _respelt(value) for key, value in params.items()}
        if params:
            yield name, mask_params(params, cache.settings)


def _respelt(value: str) -> str:
    """MLflow keeps each value as Python prints it."""
    return _PYTHON_WORDS.get(value) or re.sub(r"^(-?\d+)\.0$", r"\1", value)


def _complete_cut_values(
    params: dict[str, str], others: Iterator[tuple[str, dict[str, str] | None]], cache: FileCache
) -> dict[str, str]:
    """Take a value that the tree cut short from a lesser source in which it begins the same way."""
    params = dict(params)
    cut = {key: value.partition(CUT)[0] for key, value in params.items() if CUT in value}
    while cut and (source := next(others, None)):
        for key, start in list(cut.items()):
            value = (source[1] or {}).get(key)
            if value and value.startswith(start):
                params[key] = value
                del cut[key]
    if cut:
        names = ", ".join(sorted(cut)[:3]) + (f" and {len(cut) - 3} more" if len(cut) > 3 else "")
        message = f"Lines are cut at the terminal's width, so these values end in '{CUT}': {names}."
        cache.problems.append(Problem("config_tree.log", message, "info"))
    return params
