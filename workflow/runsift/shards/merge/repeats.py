"""Lines that occur again: a rank that starts over, or ranks that all hold the same samples."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np

from runsift.shards.merge import twins
from runsift.shards.merge.lines import MOST_PASSES, Lines, Span
from runsift.shards.model import Floats

# "suspected": the descriptions are the same on all ranks, but the values are not.
Replication = Literal["yes", "no", "suspected", "unknown"]


@dataclass(frozen=True)
class Restarts:
    """Each rank's lines, cut wherever its first sample comes again."""

    segments: dict[int, list[Span]]
    keys: dict[int, list[Any]]
    by_descriptions: bool
    # Whether anything besides the descriptions says so.
    confirmed: bool
    # A cycle of descriptions within the data set is at least as likely.
    faint: bool = False

    @property
    def passes(self) -> int:
        return max(map(len, self.segments.values()))


def find_restarts(lines: Lines) -> Restarts | None:
    keys = {rank: keys for rank, keys in lines.keys.items() if keys} if lines.distinct_keys > 1 else {}
    by_keys = _cut(keys, lines) if keys else None
    labels = _value_labels(lines)
    by_values = _cut(labels, lines) if labels else None
    if by_keys and (len(by_keys) == sum(map(bool, lines.lengths.values())) or not by_values):
        most = max(map(len, by_keys.values()))
        confirmed = lines.keys_are_stated or by_values == by_keys or lines.most_starts >= most
        faint = not confirmed and (lines.distinct_keys <= max(3, most) or _is_a_cut_cycle(by_keys))
        return Restarts(_for_all_ranks(by_keys, lines), keys, True, confirmed, faint)
    return Restarts(by_values, labels, False, True) if by_values else None


def starts_again(values: Floats) -> list[int]:
    """Positions at which one file repeats its first line, if that line is one of a kind."""
    if len(values) < 2 or twins.resolution(values[0]) > 1e-5:
        return []
    apart = twins.distance(values[1:], values[0])
    again = apart <= twins.SAME_PASS_TOLERANCE
    # In a narrow range of values, another sample may come that close by chance.
    is_crowded = not again.all() and np.median(apart[~again]) < 1000 * twins.SAME_PASS_TOLERANCE
    return [] if is_crowded or again.sum() >= MOST_PASSES else (np.flatnonzero(again) + 1).tolist()


def replication(lines: Lines) -> Replication:
    """Whether every rank went through the same samples, as happens without a distributed sampler."""
    ranks = [rank for rank, length in lines.lengths.items() if length]
    if len(ranks) < 2 or max(lines.lengths.values()) < 2:
        return "unknown"
    lead = fullest_rank(lines)
    ranks.remove(lead)
    verdicts = set()
    for shards in lines.metrics.values():
        others = [shards[r].values for r in ranks if r in shards and shards[r].length and not shards[r].bad]
        others = [
            values for values in others if lead in shards and values.shape[1] == shards[lead].values.shape[1]
        ]
        if others and lead in shards and shards[lead].length and not shards[lead].bad:
            verdicts.add(_values_agree(shards[lead].values[:128], others))
            if False in verdicts:
                break
    values_differ = False in verdicts
    if True in verdicts and not values_differ:
        return "yes"
    keys = lines.keys.get(lead, [])
    key_lists = [lines.keys[rank] for rank in ranks if lines.keys.get(rank)]
    if (
        key_lists
        and all(_opens_like(keys, other) for other in key_lists)
        and (distinct := len(set(keys))) > 1
    ):
        # A few descriptions in a cycle or in blocks are alike on all ranks of a sampler too.
        identify = distinct >= 4 and distinct * MOST_PASSES > len(keys)
        if lines.keys_are_stated or (identify and not values_differ):
            return "yes"
        if identify:
            return "suspected"
    return "no" if values_differ else "unknown"


def fullest_rank(lines: Lines) -> int:
    def lines_read(rank: int) -> int:
        return sum(by[rank].length - len(by[rank].bad) for by in lines.metrics.values() if rank in by)

    return max(lines.lengths, key=lambda rank: (lines_read(rank), lines.lengths[rank]))


def _opens_like(keys: list[str], other: list[str]) -> bool:
    """Whether two ranks agree until one of them ends or starts over."""
    for a, b in zip(keys, other, strict=False):
        if a != b:
            return keys[0] == other[0] and keys[0] in (a, b) and keys[:2] != [keys[0]] * 2
    return True


def _values_agree(lead: Floats, others: list[Floats]) -> bool | None:
    """None if they do, but constant or coarse values would anyway."""
    # A cheap test that settles nearly every evaluation.
    column = lead[:, -1].tolist()
    if abs(column[0] - float(others[0][0, -1])) > 4 * twins.TOLERANCE * max(map(abs, column)):
        return False
    scale, longest = twins.typical(lead), 1
    for other in others:
        common = min(len(lead), len(other))
        differing = np.flatnonzero(twins.distance(lead[:common], other[:common], scale) > twins.TOLERANCE)
        if len(differing):
            common = int(differing[0])
            if not common or common not in starts_again(lead) + starts_again(other):
                return False
        longest = max(longest, common)
    if not twins.is_telling(lead[:longest], len(others)):
        return None
    # In a narrow range everything is within tolerance; copies are much nearer than neighbours.
    common = min(longest, len(others[0]))
    across = np.median(twins.distance(lead[:common], others[0][:common], scale))
    along = np.median(twins.distance(lead[1:longest], lead[: longest - 1], scale))
    return True if across <= along / 100 else None


def _cut(keys: dict[int, list[Any]], lines: Lines) -> dict[int, list[Span]] | None:
    """Segments between recurrences of each rank's first key, if they look like passes over one data set."""
    if all(own.count(own[0]) == 1 for own in keys.values()):
        return None
    segments = {}
    for rank, own in keys.items():
        starts = [position for position, key in enumerate(own) if key == own[0]]
        segments[rank] = list(pairwise([*starts, lines.lengths[rank]]))
    most = max(map(len, segments.values()))
    counts: Counter[Hashable] = Counter(chain.from_iterable(keys.values()))
    if lines.most_starts != most and not lines.keys_are_stated and (most > MOST_PASSES or len(counts) == 1):
        return None
    # A pass holds each sample once, padding aside, and so the ranks begin with different ones.
    if lines.most_starts != most and len({own[0] for own in keys.values()}) < min(len(keys), len(counts)):
        return None
    if sum(max(0, count - most) for count in counts.values()) > most * (lines.world - 1) + len(counts) // 10:
        return None
    for rank, spans in segments.items():
        parts = sorted((keys[rank][start:stop] for start, stop in spans), key=len)
        if any(len(part) - len(set(part)) > len(part) // 5 for part in parts):
            return None
        seen_again = all(2 * sum(counts[key] > 1 for key in part) >= len(part) for part in parts[:-1])
        if not seen_again and lines.starts(rank) != len(spans):
            return None
    return segments


def _is_a_cut_cycle(segments: dict[int, list[Span]]) -> bool:
    """Several equal rounds and then a shorter one: what a cycle leaves, and kills hardly ever."""
    rounds = [[stop - start for start, stop in spans] for spans in segments.values()]
    totals = [sum(lengths) for lengths in rounds]
    equal = {length for lengths in rounds for length in lengths[:-1]}
    is_cut = any(len(lengths) > 2 and lengths[-1] < lengths[0] for lengths in rounds)
    return is_cut and len(equal) == 1 and max(totals) - min(totals) <= 1


def _for_all_ranks(segments: dict[int, list[Span]], lines: Lines) -> dict[int, list[Span]]:
    """A rank without descriptions is cut like one of the same length."""
    by_length = {lines.lengths[rank]: spans for rank, spans in segments.items()}
    return {
        rank: segments.get(rank) or by_length.get(length, [(0, length)])
        for rank, length in lines.lengths.items()
        if length
    }


def _value_labels(lines: Lines) -> dict[int, list[int]]:
    """Keys made from the values, if a rank repeats its first line. The same weights give the same values."""
    if not lines.aligned:
        return {}
    longest = max(lines.lengths, key=lines.lengths.__getitem__)
    telling = [
        by_rank
        for by_rank in lines.aligned.values()
        if _last_column_recurs(by_rank[longest]) and starts_again(by_rank[longest])
    ]
    if not telling:
        return {}
    rows = np.hstack([np.concatenate(list(by_rank.values())) for by_rank in telling])
    ends = np.cumsum([len(values) for values in telling[0].values()])
    parts = np.split(twins.labels(rows), ends[:-1])
    return {rank: part.tolist() for rank, part in zip(telling[0], parts, strict=True)}


def _last_column_recurs(values: Floats) -> bool:
    """A cheap test that nearly every single pass fails."""
    first = float(values[0, -1])
    margin = abs(first) * 4 * twins.SAME_PASS_TOLERANCE
    with np.errstate(all="ignore"):
        return not np.abs(values[1:, -1] - first).min(initial=np.inf) > margin
