"""Evidence on where a data set ends and the sampler's repeats of samples 0, 1, ... begin."""

import zlib
from collections.abc import Iterable
from math import log2
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runsift.shards.merge import twins
from runsift.shards.merge.lines import Lines, Pass
from runsift.shards.model import Floats

DESCRIPTIONS = ""
# A match proves a size if chance gives it once in 2**13 times, or in 2**24 when another metric disagrees.
ENOUGH_BITS, OVERRULING_BITS = 13, 24
_CONTROLS, _PAIRS, _COLUMNS = 128, 8, 64


class Match(NamedTuple):
    """In one metric or in the descriptions, the lines from `size` on repeat the first ones."""

    size: int
    bits: float
    # A bit for each other place in the data set that matches as well. Unlike `bits`, this does not
    # assume that steps are independent: two easy samples both score 1 at every step.
    rivals: int
    # Equal at steps where the values are, so that they count once.
    pattern: int


# By metric, or DESCRIPTIONS. A size that a listed source does not match is one that it contradicts.
Evidence = dict[str, list[Match]]
Verdict = Literal["proven", "open", "refuted"]


def gather(lines: Lines, chosen: Pass) -> Evidence:
    """Try every size that would leave a pass of equal shards with some padding."""
    total = chosen.world * chosen.longest
    if chosen.world == 1 or not total or sum(chosen.lengths) != total:
        return {}
    sizes = range(total - chosen.world + 1, total)
    evidence: Evidence = {}
    if lines.has_keys and (lines.distinct_keys > 1 or lines.keys_are_stated):
        evidence[DESCRIPTIONS] = _in_keys(lines, chosen, sizes)
        if any(match.bits >= OVERRULING_BITS for match in evidence[DESCRIPTIONS]):
            return evidence
    for name, by_rank in lines.aligned.items():
        shards = lines.metrics[name]
        if any(
            start in shards[r].bad or stop - 1 in shards[r].bad for r, (start, stop) in chosen.spans.items()
        ):
            continue
        # A constant column says nothing, unless the data set may be a single sample.
        may_be_one = chosen.longest == 1 and lines.distinct_keys <= 1
        if (matches := _in_values(by_rank, chosen, sizes, may_be_one)) is not None:
            evidence[name] = matches
    return evidence


def judge(size: int, steps: Iterable[Evidence], keys_are_stable: bool) -> Verdict:
    """Weigh what all the steps that would be padded say about one size."""
    sources: dict[str, list[Match | None]] = {}
    for evidence in steps:
        for name, matches in evidence.items():
            sources.setdefault(name, []).append(next((m for m in matches if m.size == size), None))
    bits, rivals, against, keys_agree = 0.0, -1, False, False
    for name, found in sources.items():
        agreeing = [match for match in found if match]
        if 4 * len(agreeing) < 3 * len(found):
            against |= name != DESCRIPTIONS or keys_are_stable
            continue
        if name == DESCRIPTIONS:
            bits += max(match.bits for match in agreeing)
            keys_agree = max(match.bits for match in agreeing) >= ENOUGH_BITS
        else:
            bits += sum({match.pattern: match.bits for match in agreeing}.values())
        for match in agreeing:
            rivals &= match.rivals
    if not rivals and bits >= (OVERRULING_BITS if against else ENOUGH_BITS):
        return "proven"
    return "refuted" if against and not keys_agree else "open"


def _in_keys(lines: Lines, chosen: Pass, sizes: range) -> list[Match]:
    keys = chosen.in_order(lines.keys)
    distinct = len(set(keys))
    if distinct == len(keys):
        return []
    if distinct in sizes and len(set(keys[:distinct])) == distinct:
        # Among a handful of samples, this could as well be a short cycle of descriptions.
        is_sure = lines.keys_are_stated or distinct >= 8
        return [Match(distinct, OVERRULING_BITS if is_sure else ENOUGH_BITS, 0, 0)]
    matches = []
    for size in sizes:
        if keys[size:] == keys[: len(keys) - size]:
            others = keys[: min(size, _CONTROLS)]
            near = np.array(
                [[head == other for other in others] for head in others[: len(keys) - size][:_PAIRS]]
            )
            bits = sum(log2(len(others) / count) for count in near.sum(axis=1))
            rivals = _rivals(near)
            nearly_identify = size >= 20 and distinct >= 0.9 * size and not rivals
            matches.append(Match(size, OVERRULING_BITS if nearly_identify else round(bits, 2), rivals, 0))
    return matches


def _in_values(
    by_rank: dict[int, Floats], chosen: Pass, sizes: range, may_be_one: bool
) -> list[Match] | None:
    depth = min(chosen.longest, _CONTROLS // chosen.world + 1)
    stride = 1 + by_rank[0].shape[1] // _COLUMNS
    blocks = [by_rank[rank][start:stop, ::-stride] for rank, (start, stop) in chosen.spans.items()]
    first = np.stack([block[:depth] for block in blocks], axis=1).reshape(depth * chosen.world, -1)
    last = np.stack([block[-1] for block in blocks])
    scale = twins.typical(first)
    from_start = twins.distance(last[1:], first[0], scale)
    if not from_start.any() and not may_be_one and not twins.distance(first, first[0]).any():
        return None
    matches = []
    for index in np.flatnonzero(from_start <= twins.TOLERANCE).tolist():
        size, repeats = sizes[index], last[index + 1 :]
        gaps = twins.distance(repeats, first[: len(repeats)], scale)
        if gaps.max() <= twins.TOLERANCE and (
            match := _weigh(size, gaps, first[: min(size, _CONTROLS)], scale)
        ):
            matches.append(match)
    return matches


def _weigh(size: int, gaps: Floats, others: Floats, scale: Floats) -> Match | None:
    is_exact = gaps.max() <= twins.SAME_PASS_TOLERANCE
    # Where all values lie in a narrow range, being within tolerance does not make a twin.
    if (
        gaps.max() > 1e-5
        and len(others) > 1
        and 20 * gaps.max() > np.median(twins.distance(others[1:], others[0], scale))
    ):
        return None
    pairs = min(len(gaps), len(others), _PAIRS)
    bits, near = twins.surprise(others[:pairs], gaps[:pairs], others, scale)
    # Even round numbers identify samples if no two are equal.
    if bits < ENOUGH_BITS and is_exact and len(others) >= 5 and twins.labels(others).max() + 1 == len(others):
        bits = ENOUGH_BITS
    return Match(size, round(bits, 2), _rivals(near), zlib.crc32(others.tobytes()))


def _rivals(near: NDArray[np.bool_]) -> int:
    """The offsets, as bits, at which the first lines occur again."""
    pairs, count = near.shape
    again = np.ones(count - pairs + 1, dtype=bool)
    for index, row in enumerate(near):
        again &= row[index : index + len(again)]
    again[0] = False
    return int.from_bytes(np.packbits(again, bitorder="little").tobytes(), "little")
