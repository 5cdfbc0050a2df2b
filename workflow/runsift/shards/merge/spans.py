"""The stretches of each rank's lines that could be a pass."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from runsift.shards.merge.samplers import Lengths, Sampler, ceil_div

Span = tuple[int, int]
# Each rank's lines, pass by pass.
Segments = list[list[Span]]
_MOST_WORLDS = 16


class Pass(NamedTuple):
    """One go over the data set: the stretch of lines that each rank wrote in it."""

    spans: tuple[Span, ...]

    @property
    def lengths(self) -> Lengths:
        return tuple(stop - start for start, stop in self.spans)

    def precedes(self, other: "Pass") -> bool:
        return self != other and all(a[1] <= b[0] for a, b in zip(self.spans, other.spans, strict=False))

    def overlaps(self, other: "Pass") -> bool:
        return not (self.precedes(other) or other.precedes(self))

    def ends(self, totals: Lengths) -> bool:
        return all(stop == total for (_, stop), total in zip(self.spans, totals, strict=False))


def cut(totals: Lengths, starts: Mapping[int, Iterable[int]]) -> Segments:
    return [list(pairwise(sorted({0, *starts.get(r, ()), n}))) or [(0, 0)] for r, n in enumerate(totals)]


def marked(totals: Lengths, marks: Segments) -> Iterator[Pass]:
    """Each rank's nth segment, counted from the start or from the end."""
    for world in _worlds(totals, every=True):
        count = min(map(len, marks[:world]))
        found = (Pass(tuple(own[index] for own in marks[:world])) for index in range(-count, count))
        yield from (each for each in dict.fromkeys(found) if each.lengths != totals)


def at_ends(
    totals: Lengths, size: int | None, samplers: list[Sampler], hints: set[int], every: bool
) -> Iterator[Pass]:
    """The last and the first lines that could be a pass over `size` samples, or as long as a hint."""
    for world in _worlds(totals, every):
        layouts = {layout for each in samplers if size for layout in each.layouts(size, world)}
        for layout in sorted((layouts | {(length,) * world for length in hints if length > 0}) - {totals}):
            last = Pass(tuple((total - n, total) for n, total in zip(layout, totals, strict=False)))
            if min(last.spans)[0] >= 0:
                yield from dict.fromkeys([last, Pass(tuple((0, n) for n in layout))])


def around(totals: Lengths, chosen: Pass, size: int, samplers: list[Sampler]) -> tuple[Segments, bool]:
    """All lines cut into passes, and whether the others are whole ones that came before."""
    spans = [*chosen.spans, *((total, total) for total in totals[len(chosen.spans) :])]
    rest = [total - stop + start for total, (start, stop) in zip(totals, spans, strict=True)]
    world = max((rank for rank, count in enumerate(rest) if count), default=0) + 1
    layouts = [chosen.lengths] * (world == len(chosen.spans) and chosen.lengths[0] > 0)
    layouts += [layout for each in samplers for layout in each.layouts(size, world)]
    exact = [own for own in layouts if [n * max(1, ceil_div(rest[0], own[0])) for n in own] == rest[:world]]
    starts = {}
    for rank, (start, stop) in enumerate(spans):
        length = max(1, (exact or layouts)[0][min(rank, world - 1)])
        starts[rank] = [start, *range(0, start, length), *range(stop, totals[rank], length)]
    return cut(totals, starts), bool(exact) and chosen.ends(totals)


def _worlds(totals: Lengths, every: bool) -> list[int]:
    """The world may end at the last rank, or wherever the next has fewer lines."""
    every = every and len(totals) <= _MOST_WORLDS
    ends = [rank for rank in range(1, len(totals)) if every or totals[rank - 1] > totals[rank]]
    return [len(totals), *ends[-_MOST_WORLDS:]]
