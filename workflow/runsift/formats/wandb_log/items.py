"""The keyed JSON values that history, config and system records are lists of."""

from typing import Any

from pydantic_core import from_json

from runsift import limits
from runsift.formats.tabular.names import LONGEST_KEY
from runsift.formats.wire import Field, WireError

Item = tuple[tuple[str, ...], Any]


def parse_item(item: Field) -> Item:
    """The path of keys, and the value."""
    key, path, value = "", list[str](), None
    for number, part in item.fields():
        if number == 1:
            key = part.text()
        elif number == 2:
            path.append(part.text())
        elif number in (8, 16):
            value = _json(part.text())
        elif number == 4:
            value = bool(part.integer())
        elif number == 5:
            zigzag = part.integer() % 2**64
            value = (zigzag >> 1) ^ -(zigzag & 1)
        elif number == 6:
            value = part.real()
        elif number == 7:
            value = part.text()
    if len(path) > limits.NESTING:
        raise WireError
    return tuple(path) or (key,), value


def numbers(record: Field, number: int) -> dict[str, float]:
    """The numbers among a record's items. The sizes and counts that describe an image or a table are none."""
    if (row := _flat_numbers(record, number)) is not None:
        return row
    tree: dict[str, Any] = {}
    for item in record.all(number):
        put(tree, *parse_item(item))
    return _leaves(tree, "", {})


def put(tree: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(tree.get(key), dict):
            tree[key] = {}
        tree = tree[key]
    tree[path[-1]] = value


def _leaves(tree: dict[str, Any], prefix: str, found: dict[str, float]) -> dict[str, float]:
    for key, value in tree.items():
        if isinstance(value, dict):
            if "_type" not in value and len(prefix) + len(key) < LONGEST_KEY:
                _leaves(value, f"{prefix}{key}.", found)
        elif type(value) in (int, float) or value in ("NaN", "Infinity", "-Infinity"):
            found[prefix + key] = float(str(value))
    return found


def _flat_numbers(record: Field, number: int) -> dict[str, float] | None:
    """The fast path, for a row of short items that each hold one key and one number as JSON."""
    data, position, end, _ = record
    row, tag = {}, number << 3 | 2
    try:
        while position < end and data[position] == tag:
            size, kind, key_size = data[position + 1 : position + 4]
            key_end, item_end = position + 4 + key_size, position + 2 + size
            if size > 127 or kind not in b"\x0a\x12" or item_end > end:
                return None
            if data[key_end : key_end + 2] != b"\x82\x01" or key_end + 3 + data[key_end + 2] != item_end:
                return None
            value = from_json(data[key_end + 3 : item_end])
            if type(value) not in (int, float):
                return None
            row[data[position + 4 : key_end].decode()] = float(value)
            position = item_end
    except (ValueError, IndexError):
        return None
    return None if Field(data, position, end).all(number) else row


def _json(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text
