"""OmegaConf's `${a.b}` references within a config. Resolvers such as `${oc.env:HOME}` stay as text."""

import re
from typing import Any

from runsift import limits
from runsift.logfiles.flatten import value_text
from runsift.problems import InputError

_REFERENCE = re.compile(r"(?<!\\)\$\{ ?(\.{0,64})([\w/-][\w./\[\]-]{0,500}) ?\}")
_Path = tuple[str, ...]
_ABSENT = object()
_MOST_REFERENCES = 20_000


def resolve(config: dict[str, Any]) -> dict[str, Any]:
    """A reference that leads nowhere, or in a circle, stays as text. Raises `InputError` past the limits."""
    resolved: dict[str, Any] = Interpolator(config).expand(config, (), ())
    return resolved


class Interpolator:
    def __init__(self, config: dict[str, Any]) -> None:
        self._config = config
        self._nodes = self._length = self._references = 0

    def expand(self, value: Any, path: _Path, trail: tuple[_Path, ...]) -> Any:
        """`trail` holds the places whose expansion waits for this one."""
        self._nodes += 1
        self._length += len(value) if isinstance(value, str) else 0
        if self._nodes > 2 * limits.CONFIG_NODES or self._length > 2 * limits.CONFIG_BYTES:
            raise InputError("Its references expand past the limit on a config's size.")
        if len(trail) > limits.NESTING:
            raise InputError(f"Its references are nested deeper than the limit of {limits.NESTING} levels.")
        trail = (*trail, path)
        if isinstance(value, dict):
            return {key: self.expand(item, (*path, key), trail) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, (*path, str(index)), trail) for index, item in enumerate(value)]
        if not isinstance(value, str) or "${" not in value:
            return value
        # The inner reference goes first in ${sizes.${model}}.
        inner = value if _REFERENCE.fullmatch(value) else self._substitute(value, trail)
        if (whole := _REFERENCE.fullmatch(inner)) and value.startswith("${"):
            return self._follow(whole, trail)
        return inner

    def _substitute(self, text: str, trail: tuple[_Path, ...]) -> str:
        def spell(reference: re.Match[str]) -> str:
            target = self._follow(reference, trail)
            return target if isinstance(target, str) else value_text(target)

        return _REFERENCE.sub(spell, text)

    def _follow(self, reference: re.Match[str], trail: tuple[_Path, ...]) -> Any:
        self._references += 1
        if self._references > _MOST_REFERENCES:
            raise InputError(f"Its references lead to more than the limit of {_MOST_REFERENCES:,} others.")
        dots, name = reference.groups()
        if len(dots) > len(trail[-1]):
            return reference[0]
        path = (*(trail[-1][: -len(dots)] if dots else ()), *re.findall(r"[^.\[\]]+", name))
        node: Any = self._config
        for depth, part in enumerate(path):
            if isinstance(node, str) and path[:depth] not in trail:
                node = self.expand(node, path[:depth], trail)
            node = _child(node, part)
        return reference[0] if node is _ABSENT or path in trail else self.expand(node, path, trail)


def _child(node: Any, part: str) -> Any:
    if isinstance(node, list) and part.isdecimal() and int(part) < len(node):
        return node[int(part)]
    return node.get(part, _ABSENT) if isinstance(node, dict) else _ABSENT
