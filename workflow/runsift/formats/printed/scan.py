"""The numbers in many printed lines at once.

A log has millions of lines and few shapes, a shape being a line without its digits. Only the first line of
each shape is parsed. The numbers of the others are cut out at the same runs of digits.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from runsift import limits
from runsift.formats.printed.line import PrintedLine, Span, evaluates, parse_line
from runsift.formats.printed.vocabulary import HINT
from runsift.formats.tabular.cells import Floats, Indices
from runsift.problems import InputError

Mask = NDArray[np.bool_]
COUNTERS = ("step", "batch", "total", "epoch", "rank")
_MOST_SHAPES = 50_000
_DIGITS = re.compile(r"[0-9]+")
_LETTER = np.array([chr(code).isalpha() or chr(code) in "_@" for code in range(128)] + [False] * 128)
_NUMERAL = np.array([chr(code) in "0123456789." for code in range(256)])
_FLAGS = ("has_metric", "has_axis", "evaluates", "is_bar", "is_average", "has_stage")


class Series(NamedTuple):
    """A key, in one kind of line."""

    key: str
    is_metric: bool
    # Empty for lines with an axis. Others are told apart by their wording, as some may be source code.
    wording: str
    is_statement: bool

    @property
    def evaluates(self) -> bool:
        return evaluates(self.key)


@dataclass
class Scan:
    """Consecutive lines."""

    # By line: each of `COUNTERS`, NaN where it is not printed, and each of `_FLAGS`.
    counters: dict[str, Floats]
    flags: dict[str, Mask]
    # By line: the stage of evaluation that it announces for the lines below, if any.
    headings: NDArray[np.object_]
    # By value. `series` is a position in `Scanner.series`.
    line: Indices
    series: Indices
    value: Floats


class _Slot(NamedTuple):
    """Where the lines of one shape hold a number, in runs of digits from the start of the line."""

    # A series, or from -1 down one of `COUNTERS`.
    target: int
    first_run: int
    last_run: int
    # The characters before the first digit, such as a sign. -1 for NaN and infinity, which have no digit.
    lead: int
    constant: float


class _Shape(NamedTuple):
    slots: list[_Slot]
    flags: tuple[bool, ...]
    heading: str


_NOTHING = _Shape([], (False,) * len(_FLAGS), "")


class Scanner:
    def __init__(self) -> None:
        self.series: list[Series] = []
        self._positions: dict[Series, int] = {}
        self._shapes: dict[bytes, _Shape] = {}

    def position(self, series: Series) -> int:
        if series not in self._positions:
            if len(self.series) >= limits.CHANNELS:
                raise InputError(f"It prints more than {limits.CHANNELS:,} different names.")
            self._positions[series] = len(self.series)
            self.series.append(series)
        return self._positions[series]

    def scan(self, text: str) -> Scan:
        """`text` is whole lines, each ended by LF."""
        content = b"\n\n\n" + text.encode()
        data = np.frombuffer(content, np.uint8)
        is_digit = data - np.uint8(48) < 10
        edges = np.flatnonzero(is_digit[1:] != is_digit[:-1]) + 1
        starts, ends = edges[::2].copy(), edges[1::2].copy()
        line_starts = np.flatnonzero(data == 10)[2:] + 1
        shapes, of_line = self._shapes_of(_outlines(data, starts, ends), content, line_starts)

        slots = np.array([slot for shape in shapes for slot in shape.slots], float).reshape(-1, 5)
        sizes = np.array([len(shape.slots) for shape in shapes], np.intp)
        counts = sizes[of_line]
        line = np.repeat(np.arange(len(of_line)), counts)
        slot = np.arange(len(line)) + ((np.cumsum(sizes) - sizes)[of_line] - np.cumsum(counts) + counts)[line]
        target, first_run, last_run, lead = (column[slot] for column in slots.T[:4].astype(np.intp))
        value = slots[:, 4][slot]
        spelt = slice(None) if (slots[:, 3] >= 0).all() else np.flatnonzero(lead >= 0)
        run = np.searchsorted(starts, line_starts)[line[spelt]]
        value[spelt] = _numbers(
            content, starts[run + first_run[spelt]] - lead[spelt], ends[run + last_run[spelt]]
        )

        counters = np.full((len(COUNTERS), len(of_line)), np.nan)
        counted, measured = np.flatnonzero(target < 0), np.flatnonzero(target >= 0)
        counters[-1 - target[counted], line[counted]] = value[counted]
        counters[~(np.abs(counters) <= 2**40)] = np.nan
        flags = np.array([shape.flags for shape in shapes], bool).T
        return Scan(
            dict(zip(COUNTERS, counters, strict=True)),
            {name: flag[of_line] for name, flag in zip(_FLAGS, flags, strict=True)},
            np.array([shape.heading for shape in shapes], object)[of_line],
            *(line[measured], target[measured], value[measured]),
        )

    def _shapes_of(
        self, outlines: list[bytes], content: bytes, line_starts: Indices
    ) -> tuple[list[_Shape], Indices]:
        """The shapes that occur, and each line's position among them."""
        firsts: dict[bytes, int] = {}
        first = np.fromiter(map(firsts.setdefault, outlines, range(len(outlines))), np.intp, len(outlines))
        if len(self._shapes) > _MOST_SHAPES:
            self._shapes.clear()
        new = [outline for outline in firsts if outline not in self._shapes]
        hinted = pl.Series(new, dtype=pl.Binary).cast(pl.String).str.replace_all("\x02", "0", literal=True)
        self._shapes.update(dict.fromkeys(new, _NOTHING))
        for index in hinted.str.contains(f"(?i){HINT}|f\x11").arg_true():
            at = firsts[new[index]]
            text = content[line_starts[at] : line_starts[at + 1] - 1].decode()
            if line := parse_line(text):
                self._shapes[new[index]] = self._shape(text, line)
        positions = np.zeros(len(outlines), np.intp)
        positions[list(firsts.values())] = np.arange(len(firsts))
        return [self._shapes[outline] for outline in firsts], positions[first]

    def _shape(self, text: str, line: PrintedLine) -> _Shape:
        runs = [found.start() for found in _DIGITS.finditer(text)]

        def slot(target: int, span: Span) -> _Slot:
            first, stop = bisect_left(runs, span[0]), bisect_left(runs, span[1])
            if first == stop:
                return _Slot(target, 0, 0, -1, float(text[slice(*span)].replace(",", "")))
            return _Slot(target, first, stop - 1, runs[first] - span[0], 0)

        slots = [slot(-1 - COUNTERS.index(name), span) for name, span in line.counters.items()]
        for key, (start, end) in line.values.items():
            before = text[max(start - len(key) - 6, 0) : start]
            wording = "" if line.has_axis else re.sub(r"[^:=]", "", before)[-1:] or " "
            series = Series(key, key in line.metrics, wording, line.is_statement and not line.has_axis)
            slots.append(slot(self.position(series), (start, end)))
        flags = bool(line.metrics), line.has_axis, line.evaluates, line.is_bar, line.is_average
        announces = evaluates(line.stage) and (not line.metrics or "total" in line.counters)
        has_stage = bool(line.stage) or any(map(evaluates, line.values))
        return _Shape(slots, (*flags, has_stage), line.stage if announces else "")


def _outlines(data: NDArray[np.uint8], starts: Indices, ends: Indices) -> list[bytes]:
    """Each line with a mark for each run of digits. Those in a name, as in `top5`, are kept."""
    marked = data.copy()
    marked[(data < 32) & (data > 1) & (data != 9) & (data != 10)] = 32
    marked[starts] = 2
    joined = data[starts - 1]
    letter = starts - 1 - (joined == ord("-"))
    in_name = _LETTER[data[letter]] & ~_NUMERAL[data[letter - 1]]
    in_name[1:] |= in_name[:-1] & (starts[1:] == ends[:-1] + 1) & (joined[1:] - np.uint8(ord("-")) < 2)
    place, end = starts[in_name], ends[in_name]
    for _ in range(4):
        marked[place] = data[place] - 32
        goes_on = place + 1 < end
        place, end = place[goes_on] + 1, end[goes_on]
    return marked[3:-1].tobytes().translate(None, b"0123456789").split(b"\n")


def _numbers(content: bytes, starts: Indices, ends: Indices) -> Floats:
    cut = pl.lit(content).bin.slice(pl.Series(starts), pl.Series(ends - starts)).cast(pl.String)
    texts = pl.select(cut).to_series() if len(starts) else pl.Series(dtype=pl.String)
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.has_nulls():
        numbers = texts.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    return numbers.to_numpy()
