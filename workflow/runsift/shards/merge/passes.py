"""Choosing one pass among several that were appended to the same files."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from runsift.shards.merge import padding
from runsift.shards.merge.lines import MOST_PASSES, Lines, Pass, Span, ceil_div, share
from runsift.shards.merge.repeats import Restarts


@dataclass(frozen=True)
class Choice:
    chosen: Pass
    # All of each rank's lines, pass by pass.
    segments: dict[int, list[Span]]
    # What the evidence left open, as a sentence.
    doubt: str = ""
    # False if several passes could not be told apart, and `chosen` holds them all.
    separated: bool = True

    @property
    def passes(self) -> int:
        return max(map(len, self.segments.values()), default=1)

    @property
    def is_last(self) -> bool:
        return all(span == self.segments[rank][-1] for rank, span in self.chosen.spans.items())


def as_one(lines: Lines, doubt: str = "") -> Choice:
    everything = lines.as_one_pass()
    return Choice(everything, {rank: [span] for rank, span in everything.spans.items()}, doubt, not doubt)


def by_restarts(lines: Lines, restarts: Restarts, size: int | None) -> Choice:
    """The latest whole pass, or else the last one."""
    candidates = list(_even_passes(restarts))
    if size is None:
        size = max((least for _, each in candidates if (least := _least_size(each, restarts))), default=1)
        if restarts.by_descriptions:
            size = max(size, len({key for keys in restarts.keys.values() for key in keys}))
    whole = [
        (index, each, _repeats(each, restarts, size))
        for index, each in candidates
        if all(each.lengths[rank] >= share(size, each.world, rank) for rank in each.spans)
    ]
    fewest = min((repeats for _, _, repeats in whole), default=0)
    allowed = min(size // 5, fewest + (0 if restarts.by_descriptions else size // 50))
    whole = [entry for entry in whole if entry[2] <= allowed]
    if not whole:
        return _last_pass(lines, restarts)
    index, chosen, _ = max(
        whole, key=lambda e: (e[0], e[1].longest <= ceil_div(size, e[1].world), e[1].world)
    )
    shared = [
        rank
        for earlier, other, _ in whole
        for rank, span in other.spans.items()
        if earlier < index and other.world == chosen.world and chosen.spans.get(rank) == span
    ]
    doubt = (
        f"Rank {shared[0]} wrote fewer passes than others, and is taken to be part of it." if shared else ""
    )
    return Choice(chosen, restarts.segments, doubt)


def _even_passes(restarts: Restarts) -> Iterator[tuple[int, Pass]]:
    """Every way to take one segment a rank, all equally long, that keeps the order of passes."""
    most = restarts.passes
    leaders = [rank for rank, spans in restarts.segments.items() if len(spans) == most]
    for index in range(most):
        length = max(stop - start for start, stop in (restarts.segments[r][index] for r in leaders))
        spans: dict[int, Span] = {}
        for rank, own in restarts.segments.items():
            # A rank with fewer segments sat some passes out, and we do not know which.
            possible = own[max(0, index - most + len(own)) : index + 1]
            gaps = {span: abs(span[1] - span[0] - length) for span in reversed(possible)}
            best = min(gaps, key=gaps.__getitem__)
            if gaps[best] > 1:
                break
            spans[rank] = best
            if rank >= leaders[-1]:
                yield index, Pass(rank + 1, dict(spans))


def _repeats(each: Pass, restarts: Restarts, size: int) -> int:
    """Samples that occur twice before any padding could: the mark of ranks from different passes."""
    spans = {r: (a, min(b, a + share(size, each.world, r))) for r, (a, b) in each.spans.items()}
    keys = Pass(each.world, spans).in_order(restarts.keys)
    return len(keys) - len(set(keys))


def _least_size(each: Pass, restarts: Restarts) -> int:
    least = (each.sizes() or (0, 0))[0]
    return least if _repeats(each, restarts, least) <= least // 10 else 0


def _last_pass(lines: Lines, restarts: Restarts) -> Choice:
    most = restarts.passes
    spans = {rank: own[-1] for rank, own in restarts.segments.items() if len(own) == most}
    behind = {rank: own[-1] for rank, own in restarts.segments.items() if len(own) < most}
    if not behind:
        return Choice(Pass(lines.world, spans), restarts.segments)
    world, doubt = lines.world, "Ranks that wrote fewer passes are left out."
    lead = min(spans)
    keys = restarts.keys.get(lead, [])
    seconds = [
        keys[start + 1] for start, stop in restarts.segments[lead][-2:] if start + 1 < min(stop, len(keys))
    ]
    # A rank's second sample is its number plus the world size.
    if len(set(seconds)) == 2 and min(behind) > max(spans):
        if any(seconds[1] in restarts.keys.get(rank, [])[:1] for rank in behind):
            world = max(spans) + 1
        else:
            spans, doubt = spans | behind, "Ranks that wrote fewer passes are taken to have joined for it."
    return Choice(Pass(world, spans), restarts.segments, doubt)


@dataclass(frozen=True)
class Expectation:
    """What other steps say about a whole pass."""

    size: int
    padded: bool = True
    world_before: int | None = None
    world_after: int | None = None

    def length(self, world: int, rank: int) -> int:
        return ceil_div(self.size, world) if self.padded else share(self.size, world, rank)


def by_size(lines: Lines, expected: Expectation) -> Choice | None:
    """Where no line marks a restart: the first or last lines that make a whole pass, as evidence favours."""
    scored: list[tuple[float, Choice]] = []
    for world in _possible_worlds(lines):
        lengths = {rank: expected.length(world, rank) for rank in lines.lengths if rank < world}
        if any(lines.lengths[rank] < length for rank, length in lengths.items()):
            continue
        last = {rank: (lines.lengths[rank] - length, lines.lengths[rank]) for rank, length in lengths.items()}
        first = {rank: (0, length) for rank, length in lengths.items()}
        for spans in (last, first) if first != last else (last,):
            chosen = Pass(world, spans)
            segments, exact = _around(chosen, lines, expected)
            choice = Choice(chosen, segments)
            is_overtaken = exact and spans is not last
            if not is_overtaken and choice.passes <= (lines.most_starts or choice.passes):
                scored.append((_score(choice, exact, lines, expected) + 0.5 * (spans is last), choice))
    if not scored:
        return None
    scored.sort(key=lambda entry: -entry[0])
    top, best = scored[0]
    if top >= 2 and best.passes >= lines.most_starts and (len(scored) == 1 or top - scored[1][0] >= 2):
        return best
    doubt = f"No line marks where a pass begins; it is placed by the data set's size of {expected.size:,}."
    return Choice(best.chosen, best.segments, doubt)


def _possible_worlds(lines: Lines) -> list[int]:
    """The world may end wherever the next rank has fewer lines, or at the last rank."""
    steps = [low + 1 for (low, a), (_, b) in pairwise(lines.lengths.items()) if a > b]
    return [lines.world, *reversed(steps[-8:])]


def _around(chosen: Pass, lines: Lines, expected: Expectation) -> tuple[dict[int, list[Span]], bool]:
    """Cut the other lines into passes, and tell whether those are all whole."""
    rest = {r: n - (chosen.lengths[r] if r in chosen.spans else 0) for r, n in lines.lengths.items()}
    world = max((rank for rank, count in rest.items() if count), default=0) + 1
    passes = ceil_div(max(rest.values()), ceil_div(expected.size, world))
    exact = passes > 0 and all(n == passes * expected.length(world, r) for r, n in rest.items() if r < world)
    segments = {}
    for rank, total in lines.lengths.items():
        start, stop = chosen.spans.get(rank, (total, total))
        length = max(1, expected.length(world, rank))
        cuts = {0, start, stop, total, *range(0, start, length), *range(stop, total, length)}
        segments[rank] = list(pairwise(sorted(cuts))) or [(0, 0)]
    return segments, exact and lines.most_starts in (0, passes + 1)


def _score(choice: Choice, exact: bool, lines: Lines, expected: Expectation) -> float:
    """Two points or more are evidence; less is only what is more common."""
    chosen = choice.chosen
    score = 2.0 * exact
    if sum(chosen.lengths) > expected.size:
        verdict = padding.judge(expected.size, [padding.gather(lines, chosen)], keys_are_stable=False)
        # Under another world size, twins across two passes can match too, so this is not the last word.
        score += {"proven": 3, "open": 0, "refuted": -3}[verdict]
    cuts = [(rank, start) for rank, spans in choice.segments.items() for start, _ in spans[1:]]
    if lines.breaks and cuts:
        score += 4 * all(start in lines.breaks.get(rank, ()) for rank, start in cuts)
    if lines.has_keys and lines.distinct_keys == expected.size > 1:
        score += 4 if len(set(chosen.in_order(lines.keys))) == expected.size else -4
    elif lines.has_keys and 1 < lines.distinct_keys < expected.size:
        score -= 2 * any(lines.keys[rank][start] != lines.keys[rank][0] for rank, start in cuts)
    if len({len(spans) for spans in choice.segments.values()}) > 1 and choice.is_last:
        if expected.world_after:
            score += 2 * exact if chosen.world == expected.world_after else -2
        elif expected.world_before:
            score += 2 * exact if chosen.world != expected.world_before else 0
    elif len(headings := lines.batches.get(0, [])) == choice.passes == 2 and len(set(headings)) == 2:
        score += 2 * (choice.is_last == (headings[1] > headings[0]))
    return score


def by_distinct_keys(lines: Lines, most_passes: int = MOST_PASSES) -> Choice | None:
    """A pass that holds each description once, even if the passes were shuffled differently."""
    total, distinct = sum(lines.lengths.values()), lines.distinct_keys
    if (
        not lines.has_keys
        or distinct < 8
        or not total / most_passes - lines.world < distinct <= total - lines.world
    ):
        return None
    choice = by_size(lines, Expectation(distinct))
    return choice if choice and not choice.doubt else None


def by_count(lines: Lines) -> Choice:
    """Several passes are on record, and neither their lines nor another step tell how long one is."""
    starts = lines.most_starts
    filled = {rank: length for rank, length in lines.lengths.items() if length}
    if filled and all(len(lines.breaks.get(rank, ())) + 1 == starts for rank in filled):
        segments = {rank: list(pairwise([0, *lines.breaks[rank], n])) for rank, n in filled.items()}
        return by_restarts(lines, Restarts(segments, {}, False, True), None)
    if choice := by_distinct_keys(lines, starts):
        return choice
    are_alike = len({*filled.values()}) == 1 and all(len({*each}) == 1 for each in lines.batches.values())
    if are_alike and all(lines.starts(rank) == starts and not n % starts for rank, n in filled.items()):
        segments = {r: list(pairwise(range(0, n + 1, n // starts))) for r, n in filled.items()}
        chosen = Pass(lines.world, {rank: spans[-1] for rank, spans in segments.items()})
        return Choice(
            chosen, segments, "No line marks where a pass begins; they are taken to be equally long."
        )
    return as_one(lines, f"It was started {starts} times, but nothing tells where a pass begins.")
