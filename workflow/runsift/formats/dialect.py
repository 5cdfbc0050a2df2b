"""How a CSV file is laid out: its separator, its header and the spelling of its numbers."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from runsift.formats import names

SEPARATORS = (",", ";", "\t", "|")
# Cells that say "not logged". `nan` is not among them: it was logged.
BLANKS = ("", "-", "--", "na", "n/a", "#n/a", "<na>", "none", "null")
_TITLE_LINES = 30
_DIGITS = re.compile(r"\d")


@dataclass(frozen=True)
class Header:
    names: list[str]
    # The stream and channel of the columns of a two-line header.
    streams: dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Dialect:
    separator: str
    # The position of the first line of the header, after any title.
    start: int


def split(line: str, separator: str) -> list[str]:
    if '"' in line:
        try:
            return [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
        except csv.Error:
            pass
    return [cell.strip() for cell in line.split(separator)]


def number(cell: str) -> float | None:
    """A lenient reading, to tell numbers from text."""
    try:
        return float(cell.removeprefix("tensor(").rstrip("%)").replace(",", "."))
    except ValueError:
        return None


def is_heading(cells: Sequence[str]) -> bool:
    """A row of names. Channels may be numbered, but then some column is an axis."""
    if len(cells) < 2 and not any(cells):
        return False
    if any(names.is_axis(cell) for cell in cells if cell[:1].isalpha() or cell[:1] in "_#"):
        return (
            number(cells[0]) is None
            and sum(number(cell) is not None for cell in cells[:2]) == 0
            or _numbered(cells)
        )
    return any(cells) and all(number(cell) is None and not cell[:1].isdigit() for cell in cells)


def _numbered(cells: Sequence[str]) -> bool:
    return names.is_axis(cells[0]) and all(cell.isdigit() or number(cell) is None for cell in cells)


def find_dialect(lines: Sequence[str]) -> Dialect | None:
    """The separator under which a row of names is followed by a row of numbers, giving the most columns."""
    best, best_score = None, (0, False, 0)
    for separator in SEPARATORS:
        rows = [(i, split(line, separator)) for i, line in enumerate(lines[: _TITLE_LINES + 10])]
        rows = [(i, cells) for i, cells in rows if any(cells)]
        for place, (start, cells) in enumerate(rows[:-1]):
            below = [row for _, row in rows[place + 1 :] if not row[0].startswith("#")]
            if not below or not is_heading(cells) or is_heading(below[0]):
                continue
            width = len(cells)
            fitting = sum(_fits(row, width) for row in below)
            score = (fitting > 0) + (2 * fitting > len(below)), any(map(names.is_axis, cells)), width
            if fitting and score > best_score:
                two_lines = place > 0 and names_streams(rows[place - 1][1], cells)
                best, best_score = Dialect(separator, rows[place - 1][0] if two_lines else start), score
    return best


def _fits(row: Sequence[str], width: int) -> bool:
    return len(row) >= width and not any(row[width:]) and any(number(cell) is not None for cell in row)


def names_streams(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Whether a row of names stands over another as its streams, and is not a title or the same again."""
    if len(upper) != len(lower) or list(upper) == list(lower) or not is_heading(upper):
        return False
    return any(upper[1:]) and not any(map(names.is_axis, set(upper) & set(lower)))


def make_header(lower: Sequence[str], upper: Sequence[str] | None = None) -> Header:
    columns, streams, stream = [], {}, ""
    for position, channel in enumerate(lower):
        channel = channel if position else channel.lstrip("#\ufeff ")
        # A spreadsheet's merged cell names its stream once.
        stream = upper[position] or stream if upper else ""
        if stream.lower() in ("", names.NO_STREAM, "stream") or stream.startswith("Unnamed: ") or not channel:
            columns.append(channel or (upper[position] if upper else ""))
        else:
            columns.append(f"{stream}.{channel}")
            streams[columns[-1]] = stream, channel
    return Header(columns, streams)


def may_be_torn(cell: str, earlier: Sequence[str]) -> bool:
    """Whether the last cell of a line with no line end looks cut off, beside those above it."""
    numbers = [text for text in earlier if _DIGITS.search(text)]
    if not cell:
        return bool(earlier) and all(earlier)
    if number(cell) is None:
        return (
            cell.lower() not in BLANKS
            and cell not in earlier
            and not (numbers and len(cell) >= len(numbers[-1]))
        )
    if not numbers or not _DIGITS.search(cell):
        return False
    if all(text.isdigit() for text in numbers):
        return len(cell) < len(numbers[-1])
    exponent, before = (text.lower().partition("e")[2] for text in (cell, numbers[-1]))
    if before or exponent:
        return len(exponent) < len(before or "-00") and not (
            not exponent and cell.lstrip("-").startswith("0")
        )
    return len(cell) < min(12, *map(len, numbers))
