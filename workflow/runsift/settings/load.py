"""From config files and `--config` words to validated settings, with messages a user can act on."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import NoneType
from typing import Any, TypeGuard, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from runsift.problems import UsageError
from runsift.settings import Settings

# Snakemake would read a folder called 007 as the number 7, and one called {a} as a mapping.
NAMES = ("logs", "results", "baseline", "include", "exclude")


def load(config: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(_without_blanks(config, Settings))
    except ValidationError as error:
        faults = "".join(f"\n  {_explain(fault)}" for fault in error.errors())
        raise UsageError(f"The settings are not valid:{faults}") from None


def anchored(settings: Settings, base: Path) -> Settings:
    """The settings with real, absolute paths for the logs and the results."""

    def real(path: str) -> str:
        return os.path.realpath(base / os.path.expanduser(path))

    logs = list(dict.fromkeys(real(root) for root in settings.logs if root))
    return settings.model_copy(update={"logs": logs, "results": real(settings.results)})


def read_file(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _ConfigLoader)
    except OSError as error:
        raise UsageError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        # Not the error's own text: it quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        cause = (
            f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else str(error).splitlines()[0]
        )
        raise UsageError(f"The config file {path} is not valid YAML: {cause}") from None
    if content is not None and not isinstance(content, dict):
        raise UsageError(f"The config file {path} must hold `key: value` lines.")
    return content or {}


def read_words(words: Iterable[str]) -> dict[str, Any]:
    """The settings in `--config key=value ...`."""
    config: dict[str, Any] = {}
    for word in words:
        key, equals, text = word.partition("=")
        if not equals:
            raise UsageError(f"--config takes key=value pairs, not {word!r}. Put targets before --config.")
        try:
            value = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            value = text
        if key in NAMES and (not isinstance(value, list) or os.path.exists(text)):
            value = text or None
        name, *inner = key.split(".")
        for part in reversed(inner):
            value = {part: value}
        config = merge(config, {name: value})
    return config


def merge(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in update.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


class _ConfigLoader(yaml.SafeLoader):
    """Leaves numbers, dates and `no` as text for the models to type, and refuses a key given twice."""

    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        # JSON spells a character past U+FFFF as two escapes, which YAML leaves apart.
        text = str(super().construct_scalar(node))
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"`{key.value}` is set again on line {key.start_mark.line + 1}.")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _true_false_or_text(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> Any:
    return {"true": True, "false": False}.get(node.value.lower(), node.value)


for _tag in ("int", "float", "timestamp"):
    _ConfigLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _ConfigLoader.construct_scalar)
_ConfigLoader.add_constructor("tag:yaml.org,2002:bool", _true_false_or_text)


def _without_blanks(config: Mapping[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """A key with nothing after it, such as a heading whose lines are commented out, means the default."""
    kept = dict(config)
    for key, field in model.model_fields.items():
        if key in kept and kept[key] is None and NoneType not in get_args(field.annotation):
            del kept[key]
        elif isinstance(kept.get(key), Mapping) and is_section(field.annotation):
            kept[key] = _without_blanks(kept[key], field.annotation)
    return kept


def _explain(fault: ErrorDetails) -> str:
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        return f"{place}: {fault['msg'].removeprefix('Value error, ')}"
    *parents, wrong = (str(part) for part in fault["loc"])
    known = list(_keys(Settings, ()))
    section = max((key[:-1] for key in known if _within(key[:-1], parents)), key=len)
    siblings = [key[-1] for key in known if key[:-1] == section]
    misplaced = [key for key in known if wrong.lower() in (key[-1], ".".join(key)) and key[:-1] != section]
    close = difflib.get_close_matches(wrong.lower(), siblings, n=1, cutoff=0.8 if misplaced else 0.6)
    if misplaced and not close:
        *sections, name = misplaced[0]
        hint = f"Did you mean `{name}` " + (
            f"under `{': '.join(sections)}:`?" if sections else "at the top level?"
        )
    elif close:
        hint = f"Did you mean `{close[0]}`?"
    else:
        hint = f"Known here: {', '.join(siblings)}."
    return f"{place}: there is no such setting. {hint}"


def _within(section: tuple[str, ...], parents: list[str]) -> bool:
    """Whether `parents`, which also holds list positions and users' own keys, passes through `section`."""
    remaining = iter(parents)
    return all(name in remaining for name in section)


def _keys(model: type[BaseModel], prefix: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, field in model.model_fields.items():
        yield (*prefix, name)
        for section in sections_in(field.annotation):
            yield from _keys(section, (*prefix, name))


def is_section(annotation: object) -> TypeGuard[type[BaseModel]]:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def sections_in(annotation: object) -> Iterator[type[BaseModel]]:
    if is_section(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)
