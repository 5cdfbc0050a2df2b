"""A nested config as dotted keys and text values, spelt alike whichever file it came from."""

import json
import re
from collections.abc import Mapping
from typing import Any

from runsift import limits
from runsift.problems import InputError

# 1e-3, 2.5e4 and 1e6, but not 1234e56, which is more likely the start of a commit.
EXPONENT = re.compile(
    r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)[eE][-+]?[0-9]{1,3}|[0-9]+[eE][-+][0-9]{1,3}|[0-9]{1,3}[eE][0-9]{1,2})"
)


def flatten(config: Mapping[str, Any]) -> dict[str, str]:
    """A list of plain values is one JSON value; one that holds mappings has its positions as keys.

    Raises `InputError` past the limits on nesting and size.
    """
    flat: dict[str, str] = {}
    length = 0

    def add(key: str, value: Any, depth: int) -> None:
        nonlocal length
        _check_depth(depth)
        if isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
            value = dict(enumerate(value))
        if isinstance(value, Mapping) and value:
            for name, item in value.items():
                add(f"{key}.{name}", item, depth + 1)
            return
        text = value_text(value)
        length += len(key) + len(text)
        if len(flat) >= limits.CONFIG_NODES or length > 4 * limits.CONFIG_BYTES:
            raise InputError(f"It is past the limit of {limits.CONFIG_NODES:,} values, or they are too long.")
        flat[encodable(key)] = text

    for name, item in config.items():
        add(str(name), item, 1)
    return flat


def value_text(value: Any) -> str:
    """Text stays as it is and the rest is JSON. Equal numbers give equal text: 1e-3 is 0.001, 1.0 is 1."""
    value = _canonical(value, 0)
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return encodable(value)


def _canonical(value: Any, depth: int) -> Any:
    _check_depth(depth)
    if isinstance(value, str) and EXPONENT.fullmatch(value):
        value = float(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, list | tuple):
        return [_canonical(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _canonical(item, depth + 1) for key, item in value.items()}
    return value


def _check_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise InputError(f"It is nested deeper than the limit of {limits.NESTING} levels.")


def encodable(text: str) -> str:
    # JSON can spell half of a surrogate pair, which Parquet cannot hold.
    return text if text.isascii() else text.encode(errors="replace").decode()
