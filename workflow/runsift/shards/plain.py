"""The line-by-line parser of metric files. It takes whatever `bulk` does not."""

import csv
import re
from array import array
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from runsift import limits
from runsift.problems import InputError, Problem
from runsift.shards.model import Floats, Shard

_SEPARATORS = (",", ";", "\t", "|", " ")
_DECIMAL_COMMA = re.compile(r"\s*\"?[-+]?[0-9]+([,.][0-9]+)?([eE][-+]?[0-9]+)?\"?\s*|\s*-?(nan|inf)\s*", re.I)
_EMPTY_CELL = re.compile(r'^,|,,|,$|^""$')
_LEADING_ZERO = re.compile(r",0[0-9]")
_REMARK = re.compile(r"sep=.$|```|#.*: ")
_LINES_TO_SNIFF = 50
_PROBLEMS_A_FILE = 5


@dataclass
class Table:
    """A metric file whose width is not yet settled, as the other ranks have a say in it."""

    lines: list[str]
    # By line: its numbers, or None if it has none to give.
    rows: list["array[float] | None"]
    header: list[str] = field(default_factory=list)
    # Lines that hold no sample: blank ones, comments, a title, the header and its repeats.
    skipped: set[int] = field(default_factory=set)
    repeats: set[int] = field(default_factory=set)
    titles: list[int] = field(default_factory=list)
    ends_in_separators: bool = False

    @property
    def length(self) -> int:
        return len(self.rows) - len(self.skipped)

    def widths(self) -> list[int]:
        return [len(row) for row in self.rows if row]

    def count_every_line(self) -> None:
        """Take what looked like a header or a blank line for samples that could not be read."""
        self.header, self.skipped, self.repeats, self.titles = [], set(), set(), []

    def fill(self, shard: Shard, width: int) -> None:
        """Give the shard its values. A bad line keeps its position, so later lines keep their sample."""
        good: list[int] = []
        numbers = array("d")
        faults = []
        position = 0
        for index, row in enumerate(self.rows):
            if index in self.repeats and position:
                shard.breaks.append(position)
            if index in self.skipped:
                continue
            if row and len(row) == width:
                good.append(position)
                numbers.extend(row)
            else:
                shard.bad.append(position)
                faults.append(index)
            position += 1
        if position * width * 8 > limits.RECORD_BYTES * 2:
            raise InputError(f"{position:,} lines of {width:,} columns are too many for one shard")
        values: Floats = np.full((position, width), np.nan)
        values[good] = np.frombuffer(numbers).reshape(-1, width)
        shard.values = values
        shard.header = self.header if len(self.header) == width else []
        shard.problems[:0] = self._problems(shard.file.name, faults, width)

    def _problems(self, name: str, faults: list[int], width: int) -> list[Problem]:
        problems = [
            Problem(name, f"Skipped as a title: {quoted(self.lines[index])}.", "info", index + 1)
            for index in self.titles[:_PROBLEMS_A_FILE]
        ]
        if self.header and len(self.header) != width and any(self.rows):
            message = f"The header has {len(self.header)} names for {width} columns, and is not used."
            problems.append(Problem(name, message, "warning" if len(self.header) > 1 else "info"))
        if self.ends_in_separators:
            message = "Every line ends in a separator, which is not taken for an empty column."
            problems.append(Problem(name, message, "info"))
        for index in faults[:_PROBLEMS_A_FILE]:
            row = self.rows[index]
            cause = f"it has {len(row)} columns, not {width}" if row else "it is not a row of numbers"
            if not row and _EMPTY_CELL.search(self.lines[index]):
                cause = "it has an empty cell (write nan for a missing value)"
            message = f"Line left out, as {cause}: {quoted(self.lines[index])}."
            problems.append(Problem(name, message, line=index + 1))
        if more := faults[_PROBLEMS_A_FILE:]:
            message = f"{len(more):,} more lines were left out, from this one on."
            problems.append(Problem(name, message, line=more[0] + 1))
        return problems


def parse(lines: list[str], most_titles: int = _LINES_TO_SNIFF) -> Table:
    """Read whole lines of numbers, with any usual separator, and a header beneath any titles."""
    separator, decimal_comma = _dialect(lines)
    filled = [line.rstrip() for line in lines if line.strip()]
    trailing = len(filled) > 1 and all(line.endswith(separator) for line in filled[1:])
    table = Table(lines, [], ends_in_separators=trailing)
    header_line, has_data = "", False
    for index, line in enumerate(lines):
        cells = _cells(line.rstrip().removesuffix(separator) if trailing else line, separator)
        row = _numbers([cell.replace(",", ".") for cell in cells] if decimal_comma else cells)
        if (
            row
            and not has_data
            and not table.header
            and _numbers_columns(cells, lines[index + 1 : index + 2])
        ):
            row = None
            table.header, header_line = cells, line
        elif row:
            has_data = True
        table.rows.append(row)
        if header_line and (line == header_line or (row is None and line.endswith(header_line))):
            # A resume may have written its header straight after a half-written line.
            table.rows[-1] = None
            table.repeats.add(index)
        elif row:
            continue
        elif (
            not any(cell.strip() for cell in cells)
            or _REMARK.match(line)
            or (has_data and line.startswith("# "))
        ):
            pass
        elif not has_data and len(table.titles) <= most_titles and _are_names(cells):
            table.titles.append(index)
            table.header, header_line = header_names(cells), line
        else:
            continue
        table.skipped.add(index)
    table.titles = table.titles[:-1]
    return table


def header_of(line: str) -> list[str]:
    """The names in a comma-separated line, if it is a header."""
    cells = _cells(line, ",")
    return (
        header_names(cells) if not _numbers(cells) and _are_names(cells) and not _REMARK.match(line) else []
    )


def header_names(cells: list[str]) -> list[str]:
    return [cells[0].strip().lstrip("#").strip(), *(cell.strip() for cell in cells[1:])]


def quoted(line: str) -> str:
    return repr(line if len(line) <= 80 else f"{line[:77]}...")


def _cells(line: str, separator: str) -> list[str]:
    if line.count(separator) >= limits.CHANNELS and (separator != " " or len(line.split()) > limits.CHANNELS):
        raise InputError(f"a line has more than {limits.CHANNELS:,} columns")
    if separator == " ":
        # numpy.savetxt puts "# " before a header.
        is_header = line.startswith("# ") and not _numbers(line[2:].split())
        return line[2 * is_header :].split()
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(separator)


def _numbers(cells: list[str]) -> "array[float] | None":
    # Python would read 1_0 as ten.
    if not cells or "_" in "".join(cells):
        return None
    try:
        return array("d", map(float, cells))
    except ValueError:
        return None


def _are_names(cells: list[str]) -> bool:
    """Some are words, and the rest at most whole numbers such as a pressure level."""
    words = [cell for cell in cells if not cell.strip().isdigit()]
    return any(re.search(r"[^\W\d_]", word) for word in words) and not any(_numbers([w]) for w in words)


def _numbers_columns(cells: list[str], following: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2."""
    counts_up = len(cells) > 1 and cells == [str(index) for index in range(len(cells))]
    return counts_up and bool(following) and following[0].count(".") == len(cells)


def _dialect(lines: list[str]) -> tuple[str, bool]:
    """The separator under which most lines are numbers, and whether commas are decimal marks."""
    sample = [line for line in lines[:_LINES_TO_SNIFF] if any(map(str.isdigit, line[:200]))]
    numeric = [line for line in sample if not re.search(r"[b-dg-hj-mo-z]", line, re.I)]
    if any("," in line for line in numeric):
        for separator in _SEPARATORS[1:-1]:
            if all(_DECIMAL_COMMA.fullmatch(c) for line in numeric for c in line.split(separator) if c):
                is_split = any(separator in line for line in numeric)
                # Alone on its line, 0,25 may be two counts, but 0,025 and "0,25" are not.
                if is_split or any(_LEADING_ZERO.search(line) or '"' in line for line in numeric):
                    return separator, True
    sample = sample or lines[:_LINES_TO_SNIFF]
    votes = Counter(
        {
            separator: sum(
                _numbers(_cells(line.rstrip().removesuffix(separator), separator)) is not None
                for line in sample
            )
            for separator in _SEPARATORS
        }
    )
    return votes.most_common(1)[0][0], False
