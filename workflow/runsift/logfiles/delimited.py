"""Lines of separated cells: splitting them, telling numbers from text, and finding the separator."""

import contextlib
import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

from runsift import limits

SEPARATORS = (",", ";", "\t", "|", " ")
SNIFFED_LINES = 50
_SNIFFED_CHARACTERS = 2000
_DECORATION = re.compile(r"^(?:tensor|array|np\.float\d+)\(\[?|\]?(?:, \w+=.*)?\)$|%$|[.,](?=\d{3}[.,])")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")
_LEADING_ZERO = re.compile(r",0[0-9]")


class Dialect(NamedTuple):
    separator: str
    # Whether some numbers have a comma in them, and all such commas can be decimal marks.
    decimal_comma: bool


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, unquoted and stripped. A space stands for any run of blanks.

    Stops just past the limit on columns, which is enough for a reader to refuse the line.
    """
    if separator == " ":
        return line.split(None, limits.CHANNELS)
    cells = line.split(separator, limits.CHANNELS)
    if '"' in line and len(cells) <= limits.CHANNELS:
        with contextlib.suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def number(cell: str) -> float | None:
    """A lenient reading, to tell numbers from text."""
    with contextlib.suppress(ValueError):
        return float(cell) if "_" not in cell else None
    try:
        return float(_DECORATION.sub("", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


def sniff_dialects(lines: Sequence[str]) -> list[Dialect]:
    """A dialect for each separator. The one that reads most of the first lines as numbers comes first."""
    sample = [line[:_SNIFFED_CHARACTERS] for line in lines[:SNIFFED_LINES]]
    ranked = []
    for separator in SEPARATORS:
        rows = [split(line, separator) for line in sample]
        numbers = [[cell for cell in row if number(cell) is not None] for row in rows]
        # A cell counts with its separator, so that no way of cutting the same digits gains by it.
        read = sum(len(cell.strip(",")) + 1 for row in numbers for cell in row)
        with_comma = [cell for row in numbers for cell in row if "," in cell]
        decimal_comma = bool(with_comma) and all(map(_DECIMAL_COMMA.fullmatch, with_comma))
        # Alone on its line, 0,25 may be two counts, but 0,025 is not.
        has_zero = decimal_comma and any(map(_LEADING_ZERO.search, with_comma))
        ranked.append(((read, has_zero), Dialect(separator, decimal_comma)))
    return [dialect for _, dialect in sorted(ranked, key=lambda pair: pair[0], reverse=True)]
