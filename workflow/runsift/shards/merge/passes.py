"""Choosing one pass among several that were appended to the same files.

Candidates are laid out, those that the evidence rules out are dropped, and more than one left is a doubt.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from runsift.shards.merge import twins
from runsift.shards.merge.evidence import FEW, Evidence
from runsift.shards.merge.lines import MOST_PASSES, Lines, Pass, Span
from runsift.shards.merge.model import IDENTITY_HINT, Context
from runsift.shards.merge.samplers import BLOCKS, COPIES, STRIDED, Lengths, ceil_div

# Each rank's lines, pass by pass.
Segments = dict[int, list[Span]]
_MOST_MARKS, _MOST_WORLDS = 32, 16


class Choice(NamedTuple):
    evidence: Evidence
    segments: Segments
    # What the evidence left open, as a sentence.
    doubt: str = ""
    # False if several passes could not be told apart, and the evidence is about them all.
    separated: bool = True
    # Only descriptions that start over say that there are several.
    by_keys_alone: bool = False

    @property
    def passes(self) -> int:
        return max(map(len, self.segments.values()), default=1)

    @property
    def is_last(self) -> bool:
        spans = self.evidence.chosen.spans
        return all(spans[rank] == own[-1] for rank, own in self.segments.items() if rank < len(spans))


class Chooser:
    def __init__(self, lines: Lines, context: Context, examine: Callable[[Pass], Evidence]) -> None:
        self.lines, self.context, self.profile, self.examine = lines, context, context.profile, examine
        self.all = examine(lines.as_one_pass())

    def choose(self) -> Choice:
        keyed, profile = self.all.keyed, self.profile
        if keyed and not profile.cyclic:
            has_repeats = keyed.size < self.all.total
            # A rank that goes through a whole data set twice is more likely a second pass than padding.
            is_dealt = has_repeats and keyed.sampler and not FEW <= keyed.size < max(self.all.lengths)
            if is_dealt and (profile.keys_identify or self.all.identified):
                return self._as_one()
            if not has_repeats and (profile.keys_identify or self.lines.keys_are_stated):
                return self._as_one()
            if has_repeats and keyed.size > 1 and (choice := self._by_keys(keyed.size)):
                return choice
        return self._by_values()

    def _as_one(self, cause: str = "") -> Choice:
        segments = {rank: [(0, length)] for rank, length in self.lines.lengths.items()}
        doubt = cause and f"{cause} All lines are kept, so samples may count twice."
        return Choice(self.all, segments, doubt, separated=not cause)

    def _by_keys(self, size: int) -> Choice | None:
        """A pass that names every sample once."""
        lines, profile = self.lines, self.profile
        marks = self._cut(
            {r: [at for at, key in enumerate(own) if key == own[0]] for r, own in lines.keys.items()}
        )
        count = max(map(len, marks.values()))
        is_known = (
            lines.keys_are_stated
            or profile.keys_identify
            or (profile.size == size and not profile.is_guessed)
        )
        is_confirmed = is_known or lines.most_starts == count > 1 or self.all.repeats_are_twins
        if count > _MOST_MARKS or not (is_confirmed or self._may_be_passes(size, marks)):
            return None
        wanted = profile.size if profile.keys_identify and profile.size and profile.size > size else size
        marked = [each for each in self._marked(marks) if self._names(each, wanted)]
        found = [each for each in marked if self._is_dealt(each)]
        if not found:
            # Shuffling or padding brings a rank's first sample back in the middle of a pass.
            ends = self._at_ends(wanted, self._stretches(marks), self._worlds(every=True))
            ends = (each for each in ends if self._is_last(each) or self._goes_on(each))
            found = [each for each in ends if self._names(each, wanted) and self._is_dealt(each)]
        if not (found := found or marked):
            is_cut = count > 1 and all(self._are_distinct(rank, own) for rank, own in marks.items())
            return self._last_marked(marks) if is_cut and (is_confirmed or lines.has_ids) else None
        choice = self._alone(found, marks, lambda each: True)
        # A cycle within the data set would begin with a whole round.
        is_resumed = (
            count == 2
            and choice.is_last
            and 0 < choice.evidence.chosen.spans[0][0] < choice.evidence.lengths[0]
        )
        if is_confirmed or is_resumed or choice.evidence.proven or lines.most_starts > 1:
            return choice
        if not lines.has_ids:
            if count > 2 and not choice.is_last:
                return None
            doubt = f"Its descriptions start over, which is taken for a second pass. {IDENTITY_HINT}"
            choice = choice._replace(doubt=doubt)
        return choice._replace(by_keys_alone=True)

    def _names(self, chosen: Pass, size: int) -> bool:
        keyed = self.examine(chosen).keyed if sum(chosen.lengths) >= size else None
        return keyed is not None and keyed.size == size

    def _is_dealt(self, chosen: Pass) -> bool:
        """Whether a sampler lays keys out like this, as it would not for ranks of different passes."""
        keyed = self.examine(chosen).keyed
        sampler = keyed.sampler if keyed else None
        return len(set(chosen.lengths)) == 1 if sampler == COPIES else sampler is not None

    def _may_be_passes(self, size: int, marks: Segments) -> bool:
        """Descriptions may repeat by themselves, as classes or in a cycle."""
        lines, profile, starts = self.lines, self.profile, len(marks.get(0, ()))
        if size <= 3 or max(map(len, marks.values())) > MOST_PASSES or lines.most_starts == 1:
            return False
        if profile.size and self.all.deals(profile.size, profile.samplers):
            return lines.has_ids and starts > 1 and not profile.size_is_stated
        return lines.has_ids or (starts > 1 and self._are_distinct(0, marks[0]) and not self.all.proven)

    def _are_distinct(self, rank: int, spans: list[Span]) -> bool:
        keys = self.lines.keys.get(rank, [])
        return all(5 * len(set(keys[start:stop])) >= 4 * (stop - start) for start, stop in spans)

    def _by_values(self) -> Choice:
        lines, profile = self.lines, self.profile
        size = None if profile.is_guessed else profile.size
        marks = self._value_marks
        is_marked = marks != self._cut({})
        is_overfull = size is not None and self._is_overfull(size)
        if (
            not is_marked
            and lines.breaks
            and (is_overfull or lines.most_starts > 1 or not self._heads_batches())
        ):
            marks, is_marked = self._cut(lines.breaks), True
        is_hinted = size is None and lines.most_starts != 1 and self.all.strays
        if not (is_marked or is_hinted or lines.most_starts > 1 or (is_overfull and lines.most_starts != 1)):
            return self._as_one()
        marked = [each for each in self._marked(marks) if not self.examine(each).strays] if is_marked else []
        hints = self._hints()
        if size is None:
            shown = [self.examine(each) for each in self._at_ends(None, hints, self._worlds())]
            shown = [each for each in shown if each.proven and not each.strays] or [
                *map(self.examine, marked)
            ]
            size = max((each.proven[0].size if each.proven else each.total for each in shown), default=None)
        if size is not None:
            found = [each for each in marked if self.examine(each).deals(size, profile.samplers)]
            if found:
                return self._alone(found, marks, lambda each: True)
            ends = self._at_ends(size, hints, self._worlds()) if not marked or profile.size is None else []
            found = [
                e
                for e in ends
                if self.examine(e).deals(size, profile.samplers) and not self.examine(e).strays
            ]
            if found:
                return self._by_size(found, size)
        if marked or (is_marked and not is_overfull):
            return self._last_marked(marks)
        if lines.most_starts > 1:
            return self._as_one(
                f"It was started {lines.most_starts} times, but nothing tells where a pass begins."
            )
        if is_overfull:
            return self._as_one(f"Nothing tells which lines make one pass over {size:,} samples.")
        return self._as_one()

    def _by_size(self, found: list[Pass], size: int) -> Choice:
        """With no start marked, a pass is sure if padding shows its end or the rest is whole passes."""
        proven = [each for each in found if self.examine(each).proven]
        found = [each for each in found if each in proven or not any(map(each.overlaps, proven))]
        found = [each for each in found if not any(map(each.precedes, found))]
        exact = [each for each in found if self._around(each, size)[1]]
        if len(exact) > 1:
            before, after = self.context.world_before, self.context.world_after
            exact = [
                each for each in exact if (each.world == after if after else each.world != before)
            ] or exact
        sure = [each for each in found if each in proven] or exact
        return self._alone(sure or found, None, sure.__contains__, size)

    def _alone(
        self, found: list[Pass], marks: Segments | None, is_sure: Callable[[Pass], bool], size: int = 0
    ) -> Choice:
        """The latest of these whole passes, in doubt if another that overlaps it has other values."""
        found = [each for each in found if not any(map(each.precedes, found))]
        best = max(found, key=lambda each: (each.spans[0][1], self._is_last(each), each.world))
        evidence = self.examine(best)
        segments, is_exact = self._around(
            best, size or (evidence.keyed.size if evidence.keyed else evidence.total)
        )
        if marks and not is_exact and all(span in marks.get(r, [span]) for r, span in enumerate(best.spans)):
            segments = marks
        if is_sure(best) and all(
            self._are_alike(evidence, self.examine(each)) for each in found if each != best
        ):
            return Choice(evidence, segments)
        hint = "Remove the lines of the other passes to settle it."
        return Choice(
            evidence, segments, f"Nothing shows for certain which lines make the last whole pass. {hint}"
        )

    def _are_alike(self, one: Evidence, other: Evidence) -> bool:
        def used(evidence: Evidence) -> list[np.ndarray]:
            found = evidence.identified or next(iter(evidence.proven), None)
            return [np.sort(rows[found.used] if found else rows, axis=0) for rows in evidence.values]

        ours, theirs = used(one), used(other)
        return [a.shape for a in ours] == [b.shape for b in theirs] and all(
            np.allclose(a, b, rtol=1e-5, atol=0, equal_nan=True) for a, b in zip(ours, theirs, strict=True)
        )

    def _last_marked(self, marks: Segments) -> Choice:
        """No pass is whole. Ranks with fewer passes than others had no part in the last."""
        most = max(map(len, marks.values()))
        last = {rank: own[-1] for rank, own in marks.items() if len(own) == most}
        spans = tuple(last.get(rank, (total, total)) for rank, total in enumerate(self.all.lengths))
        return Choice(self.examine(Pass(spans)), marks)

    @cached_property
    def _value_marks(self) -> Segments:
        """The same weights give the same values, so a rank's first line comes again with each pass."""
        found = self.all.proven[0] if self.all.proven else None
        for by_rank in self.lines.aligned.values():
            starts = {rank: twins.restarts(values[:, -4:]) for rank, values in by_rank.items()}
            if not starts.get(0) and len(by_rank) > 1 and twins.resolution(by_rank[min(by_rank)][0]) == 1:
                # Coarse values may tell on all ranks together what they do not on one.
                count = min(map(len, by_rank.values()))
                together = twins.restarts(np.hstack([values[:count, -1:] for values in by_rank.values()]))
                starts = dict.fromkeys(by_rank, together)
            if found and found.sampler != COPIES and max(found.lengths) <= max(found.size, FEW):
                # In padding, too, a rank may get its first sample again.
                starts = {
                    r: [at for at in own if found.used[found.starts[r] + at]] for r, own in starts.items()
                }
            # A few equal samples are not a pass, which every rank starts and rank 0 above all.
            if starts.get(0) and max(map(len, starts.values())) < max(MOST_PASSES, self.lines.most_starts):
                return self._cut(starts)
        return self._cut({})

    def _cut(self, starts: dict[int, list[int]]) -> Segments:
        return {
            r: list(pairwise(sorted({0, *starts.get(r, ()), n}))) or [(0, 0)]
            for r, n in self.lines.lengths.items()
        }

    def _heads_batches(self) -> bool:
        """Whether the header is repeated as by a writer that puts one above every batch."""
        sizes = [[stop - start for start, stop in own] for own in self._cut(self.lines.breaks).values()]
        return all(len({*own[:-1]}) <= 1 and own[-1] <= own[0] for own in sizes)

    def _is_overfull(self, size: int) -> bool:
        """Whether a rank has more lines than one pass gives it."""
        lengths, profile = self.all.lengths, self.profile
        if lengths in profile.layouts or self.all.deals(size, profile.samplers):
            return False
        is_padded = self.all.proven and self.all.proven[0].sampler != COPIES
        if is_padded and not self.all.strays and not profile.size_is_stated:
            return False
        return max(lengths) > max(
            each.layouts(size, len(lengths))[0][0] for each in (STRIDED, *profile.samplers)
        )

    def _hints(self) -> set[int]:
        """Lengths of a pass that stray twins or the number of starts point to."""
        first = self.all.lengths[0]
        hints = {n for _, line in self.all.strays for n in (line + 1, first - line)}
        return hints | {first // max(1, self.lines.most_starts)}

    def _stretches(self, marks: Segments) -> set[int]:
        first = self.all.lengths[0]
        parts = {first // count for count in range(2, MOST_PASSES + 1)}
        return parts | {n for start, _ in marks.get(0, ()) for n in (start, first - start)}

    def _worlds(self, every: bool = False) -> list[int]:
        """The world may end at the last rank, or wherever the next has fewer lines."""
        lengths = self.all.lengths
        is_small = every and len(lengths) <= _MOST_WORLDS
        ends = [rank for rank in range(1, len(lengths)) if is_small or lengths[rank - 1] > lengths[rank]]
        return [len(lengths), *ends[-_MOST_WORLDS:]]

    def _marked(self, marks: Segments) -> list[Pass]:
        """Each rank's nth segment, counted from the start or from the end."""
        found: dict[Pass, None] = {}
        for world in self._worlds(every=True):
            own = [marks.get(rank, [(0, 0)]) for rank in range(world)]
            count = min(map(len, own))
            for index in range(-count, count):
                found[Pass(tuple(spans[index] for spans in own))] = None
        return [each for each in found if each != self.all.chosen]

    def _at_ends(self, size: int | None, lengths: Iterable[int], worlds: list[int]) -> Iterator[Pass]:
        """The first and the last lines that could be a whole pass."""
        totals = self.all.lengths
        samplers = {STRIDED, BLOCKS, COPIES, *self.profile.samplers}
        for world in worlds:
            layouts: set[Lengths] = {(length,) * world for length in lengths if length > 0}
            layouts |= {layout for layout in self.profile.layouts if len(layout) == world}
            layouts |= (
                {layout for each in samplers for layout in each.layouts(size, world)} if size else set()
            )
            for layout in sorted(layouts - {totals}):
                if all(n <= total for n, total in zip(layout, totals, strict=False)):
                    last = Pass(tuple((total - n, total) for n, total in zip(layout, totals, strict=False)))
                    yield from dict.fromkeys([last, Pass(tuple((0, n) for n in layout))])

    def _is_last(self, chosen: Pass) -> bool:
        return all(stop == total for (_, stop), total in zip(chosen.spans, self.all.lengths, strict=False))

    def _goes_on(self, chosen: Pass) -> bool:
        return chosen.spans[0][1] < self.all.lengths[0]

    def _around(self, chosen: Pass, size: int) -> tuple[Segments, bool]:
        """All lines cut into passes, and whether the others are whole ones that came before."""
        lengths = dict(enumerate(chosen.lengths))
        rest = [total - lengths.get(rank, 0) for rank, total in enumerate(self.all.lengths)]
        world = max((rank for rank, count in enumerate(rest) if count), default=0) + 1
        layouts = [
            each for sampler in (STRIDED, *self.profile.samplers) for each in sampler.layouts(size, world)
        ]
        layouts = [chosen.lengths] * (world == chosen.world and lengths[0] > 0) + layouts
        exact = [
            each
            for each in layouts
            if rest[0] and [n * ceil_div(rest[0], each[0]) for n in each] == rest[:world]
        ]
        layout, segments = (exact or layouts)[0], {}
        for rank, total in self.lines.lengths.items():
            start, stop = chosen.spans[rank] if rank < chosen.world else (total, total)
            length = max(1, layout[min(rank, world - 1)])
            cuts = {0, start, stop, total, *range(0, start, length), *range(stop, total, length)}
            segments[rank] = list(pairwise(sorted(cuts))) or [(0, 0)]
        is_counted = self.lines.most_starts in (0, len(segments.get(0, ())))
        return segments, bool(exact) and is_counted and self._is_last(chosen)
