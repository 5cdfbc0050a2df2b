"""`config_tree.log`: a branch for each group of the config, holding YAML that was cut or wrapped to fit."""

import json
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from runsift import limits
from runsift.logfiles.yaml import YamlError, load_inert
from runsift.metadata.rich_tree import INDENT, branches
from runsift.problems import InputError

# Ends a value whose line reached the edge.
CUT = "…"

_ENTRY = re.compile(r"(?P<margin> *(?:-(?: |$))*)(?P<key>[^\s\[{][^\n]{0,300}?:(?: |$))?")
_DEFAULT_WIDTH = 80


@dataclass
class YamlLine:
    margin: str
    key: str
    value: str
    cut: bool

    def is_continued_by(self, line: str) -> bool:
        indent = len(line) - len(line.lstrip())
        return bool(self.value) and indent > (len(self.margin) if self.key else self.margin.rfind("-")) >= 0

    def as_yaml(self) -> str:
        value = json.dumps(self.value.lstrip("'\"") + CUT, ensure_ascii=False) if self.cut else self.value
        return f"{self.margin}{self.key} {value}" if self.key else self.margin + value


def parse_config_tree(text: str, report: Callable[[str], None]) -> dict[str, Any]:
    lines = text.split("\n")
    if len(lines) > limits.CONFIG_NODES:
        raise InputError(f"It has more than the limit of {limits.CONFIG_NODES:,} lines.")
    found = branches(lines)
    if not found and text.strip():
        raise InputError("It holds no tree of settings.")
    room = _width(lines) - 2 * INDENT
    config: dict[str, Any] = {}
    for group, content in pairwise(found):
        if (group.depth, content.depth) != (1, 2):
            continue
        name = group.lines[0].strip()
        try:
            config[name] = _group([line.rstrip() for line in content.lines if line.strip()], room)
        except YamlError as error:
            report(f"The group '{name[:80]}' is left out. {error}")
    return config


def _width(lines: list[str]) -> int:
    """Rich pads each line to the width of the terminal. 0 if that cannot be told."""
    widths = [_cells(line) for line in lines]
    widest = max(widths)
    padded = any(width == widest and line.endswith("  ") for width, line in zip(widths, lines, strict=True))
    return widest if padded or widest == _DEFAULT_WIDTH else 0


def _cells(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(char) in "WF" for char in text if char > "\u10ff")


def _group(lines: list[str], room: int) -> Any:
    entries: list[YamlLine] = []
    for line in lines:
        parts = _ENTRY.match(line)
        assert parts, "every part of the pattern is optional"
        margin, key, value = parts["margin"], (parts["key"] or "").rstrip(), line[parts.end() :]
        # A cut just after a space looks like padding.
        full = _cells(line) == room or (_cells(line) == room - 1 and (" " in value or _is_unclosed(value)))
        last = entries[-1] if entries else None
        is_entry = key or "-" in margin
        if last and last.is_continued_by(line):
            # YAML's own folding of a long value. What follows a cut would hide the gap.
            if not last.cut:
                last.value, last.cut = f"{last.value} {line.strip()}", full
        elif last and not is_entry and not margin:
            # Rich's wrapping, which splits a word only when it fills the line.
            split_word = last.cut and " " not in last.value
            last.value, last.cut = (last.value + ("" if split_word else " ") + value).lstrip(), full
        elif last and not is_entry and full:
            entries.append(YamlLine(margin, json.dumps(value + CUT, ensure_ascii=False) + ":", "", False))
        else:
            entries.append(YamlLine(margin, key, value, full and bool(value)))
    if len(entries) == 1 and not (entries[0].key or entries[0].margin):
        return _plain_value(entries[0])
    # OmegaConf writes no aliases, and many small bombs would each pass the limit on one.
    return load_inert("\n".join(entry.as_yaml() for entry in entries), aliases=False)


def _is_unclosed(value: str) -> bool:
    return value.startswith(("'", '"')) and not value.endswith(value[0], 1)


def _plain_value(entry: YamlLine) -> Any:
    """A setting at the top is printed as Python prints it."""
    if entry.cut:
        return entry.value + CUT
    if entry.value == "None":
        return None
    if re.fullmatch(r"[\w.+-]+|\[.*\]|\{\}", entry.value):
        try:
            return load_inert(entry.value, aliases=False)
        except YamlError:
            pass
    return entry.value
