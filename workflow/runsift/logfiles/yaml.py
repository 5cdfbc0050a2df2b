"""YAML from logs as plain data: nothing is constructed, imported or allowed to grow without bound."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from runsift import limits
from runsift.digest import digest
from runsift.logfiles.flatten import EXPONENT
from runsift.problems import InputError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_WORDS: dict[str, Any] = {
    spelling: value
    for value, words in (
        (None, ("", "~", "null")),
        (True, ("true", "yes", "on")),
        (False, ("false", "no", "off")),
        (float("inf"), (".inf", "+.inf", ".Inf")),
        (float("-inf"), ("-.inf", "-.Inf")),
        (float("nan"), (".nan", ".NaN")),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
# Narrower than YAML 1.1, which makes numbers of 007, 12:30 and 2025_07_12.
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99}|[1-9][0-9]{0,2}(?:_[0-9]{3}){1,30})")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]+\.[0-9]*|\.[0-9]+)")


class YamlError(InputError):
    """The message never quotes the text, which may hold a secret."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@dataclass
class _Node:
    """A value, with its size once aliases are expanded."""

    value: Any
    count: int = 1
    length: int = 0
    depth: int = 0


@dataclass
class _Collection:
    start: Any
    children: list[_Node] = field(default_factory=list)


def load_inert(text: str, aliases: bool = True) -> Any:
    """The first document as dicts with text keys, lists and scalars. Raises `YamlError`, an `InputError`."""
    if len(text) > limits.CONFIG_BYTES:
        raise YamlError(f"It is larger than the limit of {limits.CONFIG_BYTES // 2**20} MB for a config.")
    try:
        return _build(text, aliases)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise YamlError(f"It is not valid YAML: {error.problem}.", line) from None
    except (yaml.YAMLError, UnicodeError):
        raise YamlError("It is not valid YAML: it holds control characters or is not text.") from None


def _build(text: str, aliases: bool) -> Any:
    stack: list[_Collection] = []
    anchors: dict[str, _Node] = {}
    count = length = 0
    for event in yaml.parse(text, Loader=_LOADER):
        line = event.start_mark.line + 1 if event.start_mark else 0
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Collection(event))
            _check(count, length, len(stack), line)
            if event.anchor:
                anchors[event.anchor] = _Node("<recursive>")
            continue
        if isinstance(event, yaml.AliasEvent):
            if not aliases:
                raise YamlError("It holds a YAML alias.", line)
            if event.anchor not in anchors:
                raise YamlError("It is not valid YAML: an alias has no anchor.", line)
            node, anchor = anchors[event.anchor], None
            count, length = count + node.count, length + node.length
        elif isinstance(event, yaml.ScalarEvent):
            is_key = stack and _expects_key(stack[-1])
            node = _Node(event.value if is_key else _scalar(event), length=len(event.value))
            anchor, count, length = event.anchor, count + 1, length + node.length
        elif isinstance(event, yaml.CollectionEndEvent):
            collection = stack.pop()
            node, anchor, count = _close(collection), collection.start.anchor, count + 1
        else:
            continue
        _check(count, length, len(stack) + node.depth, line)
        if not stack:
            return node.value
        if anchor:
            anchors[anchor] = node
        stack[-1].children.append(node)
    return None


def _check(count: int, length: int, depth: int, line: int) -> None:
    if depth > limits.NESTING:
        raise YamlError(f"It is nested deeper than the limit of {limits.NESTING} levels.", line)
    if count > limits.CONFIG_NODES or length > limits.CONFIG_BYTES:
        limit = f"{limits.CONFIG_NODES:,} values or {limits.CONFIG_BYTES // 2**20} MB"
        raise YamlError(f"With its aliases expanded it is past the limit of {limit}.", line)


def _expects_key(collection: _Collection) -> bool:
    return isinstance(collection.start, yaml.MappingStartEvent) and len(collection.children) % 2 == 0


def _scalar(event: yaml.ScalarEvent) -> Any:
    text, tag = event.value, (event.tag or "").removeprefix(_STANDARD)
    if tag.startswith(("python/name:", "python/module:")):
        return tag.partition(":")[2]
    if tag == "binary":
        return f"<binary {digest(text.split())[:8]}>"
    if (event.style or tag) and tag not in ("int", "float", "bool", "null"):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _DECIMAL.fullmatch(text) or EXPONENT.fullmatch(text) else text


def _close(collection: _Collection) -> _Node:
    children = collection.children
    value: Any = [child.value for child in children]
    if isinstance(collection.start, yaml.MappingStartEvent):
        value = _mapping(value[::2], value[1::2])
    tag = (collection.start.tag or "").removeprefix(_STANDARD)
    if tag.startswith("python/object"):
        value = _python_object(tag.partition(":")[2], value)
    return _Node(
        value,
        count=1 + sum(child.count for child in children),
        length=sum(child.length for child in children),
        depth=1 + max((child.depth for child in children), default=0),
    )


def _mapping(keys: list[Any], values: list[Any]) -> dict[str, Any]:
    own = dict(zip(map(str, keys), values, strict=True))
    merged = own.pop("<<", [])
    for parent in merged if isinstance(merged, list) else [merged]:
        if isinstance(parent, dict):
            for key, value in parent.items():
                own.setdefault(key, value)
    return own


def _python_object(name: str, content: Any) -> Any:
    """What a reader would want to see of a dumped object: its settings, else its name."""
    if isinstance(content, dict):
        # Where dict subclasses and OmegaConf's nodes keep their content.
        for key in ("dictitems", "listitems", "_content", "_val", "state"):
            if key in content and (key != "state" or set(content) <= {"args", "state"}):
                return content[key]
        # A dumped torch module would add a dozen empty tables of hooks.
        return {key: value for key, value in content.items() if not key.startswith("_")} or name
    if name.endswith("OrderedDict") and len(content) == 1 and isinstance(content[0], list):
        return {str(pair[0]): pair[1] for pair in content[0] if isinstance(pair, list) and len(pair) == 2}
    if any(isinstance(item, dict | list) for item in content):
        return f"<{name} {digest(content)[:8]}>"
    arguments = [str(item) for item in content]
    return (
        str(PurePosixPath(*arguments)) if name.startswith("pathlib.") else f"{name}({', '.join(arguments)})"
    )
