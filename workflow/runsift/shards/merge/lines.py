"""An evaluation's lines by rank, and a pass as a stretch of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, zip_longest
from typing import TypeVar

import numpy as np

from runsift.shards.model import Floats, Shard

T = TypeVar("T")
Span = tuple[int, int]
# More starts than this, with no `batch_info` to back them, are a cycle in the data set.
MOST_PASSES = 5


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def share(size: int, world: int, rank: int) -> int:
    """How many of a data set's samples a rank gets, padding aside."""
    return max(0, ceil_div(size - rank, world))


@dataclass(frozen=True)
class Pass:
    """One go over the data set: the stretch of lines that each rank wrote in it."""

    world: int
    spans: dict[int, Span]

    @cached_property
    def lengths(self) -> list[int]:
        spans = (self.spans.get(rank, (0, 0)) for rank in range(self.world))
        return [stop - start for start, stop in spans]

    @property
    def longest(self) -> int:
        return max(self.lengths, default=0)

    def covered(self, size: int) -> int:
        return sum(min(n, share(size, self.world, rank)) for rank, n in enumerate(self.lengths))

    def deals(self, size: int) -> bool:
        """Whether this is all of a data set of that size, and no more than its padding."""
        return self.covered(size) == size and self.longest <= ceil_div(size, self.world)

    def sizes(self) -> Span | None:
        """The smallest and largest data set that a sampler would deal out like this."""
        total = sum(self.lengths)
        if total and total == self.world * self.longest:
            return total - self.world + 1, total
        return (total, total) if total and self.covered(total) == total else None

    def in_order(self, by_rank: dict[int, list[T]]) -> list[T]:
        """The pass's items in the order of the data set."""
        parts = [by_rank[rank][start:stop] for rank, (start, stop) in self.spans.items() if rank in by_rank]
        return [item for item in chain.from_iterable(zip_longest(*parts)) if item is not None]


@dataclass
class Lines:
    descriptions: dict[int, list[str]] = field(default_factory=dict)
    # What tells samples apart: the descriptions, or the fields of them that the settings name.
    keys: dict[int, list[str]] = field(default_factory=dict)
    keys_are_stated: bool = False
    metrics: dict[str, dict[int, Shard]] = field(default_factory=dict)
    batches: dict[int, list[int]] = field(default_factory=dict)
    # Of each rank that has a file, the lines in its longest one.
    lengths: dict[int, int] = field(default_factory=dict)
    # Where a header is repeated or another folder of the same step begins.
    breaks: dict[int, list[int]] = field(default_factory=dict)
    copies: dict[int, int] = field(default_factory=dict)

    @property
    def world(self) -> int:
        return max(self.lengths, default=0) + 1

    def as_one_pass(self) -> Pass:
        return Pass(self.world, {rank: (0, length) for rank, length in self.lengths.items()})

    def starts(self, rank: int) -> int:
        """How often this rank is known to have started on the data set; 0 if nothing says."""
        return max(len(self.batches.get(rank, ())), self.copies.get(rank, 0))

    @cached_property
    def most_starts(self) -> int:
        return max(map(self.starts, self.lengths), default=0)

    @cached_property
    def has_keys(self) -> bool:
        return bool(self.keys) and all(len(self.keys.get(r, ())) == n for r, n in self.lengths.items())

    @cached_property
    def distinct_keys(self) -> int:
        return len(set(chain.from_iterable(self.keys.values())))

    @cached_property
    def aligned(self) -> dict[str, dict[int, Floats]]:
        """The metrics that have a line for every position."""
        filled = {rank: length for rank, length in self.lengths.items() if length}
        return {
            name: {rank: shards[rank].values for rank in filled}
            for name, shards in self.metrics.items()
            if filled and all(rank in shards and shards[rank].length == n for rank, n in filled.items())
        }

    def only(self, rank: int) -> "Lines":
        """One rank, as if it were the whole world."""

        def pick(by_rank: dict[int, T]) -> dict[int, T]:
            return {0: by_rank[rank]} if rank in by_rank else {}

        return Lines(
            pick(self.descriptions),
            pick(self.keys),
            self.keys_are_stated,
            {name: pick(shards) for name, shards in self.metrics.items()},
            pick(self.batches),
            pick(self.lengths),
            pick(self.breaks),
            pick(self.copies),
        )


def arrange(shards: list[Shard], identity: Sequence[str] = ()) -> Lines:
    """`shards` are in the order of their names, in which `step_040` and `step_40` are joined."""
    lines = Lines()
    streams: dict[tuple[int, str, str], list[Shard]] = {}
    for shard in shards:
        streams.setdefault((shard.file.rank, shard.file.kind, shard.file.metric), []).append(shard)
    for (rank, kind, metric), parts in sorted(streams.items()):
        shard = parts[0] if len(parts) == 1 else _joined(parts)
        length = shard.length
        if kind == "batches":
            lines.batches[rank] = shard.batches
        elif kind == "descriptions":
            lines.descriptions[rank] = shard.descriptions
        else:
            lines.metrics.setdefault(metric, {})[rank] = shard
        if length >= lines.lengths.get(rank, 0):
            lines.lengths[rank] = length
            if shard.breaks:
                lines.breaks[rank] = shard.breaks
        if len(parts) > 1 and kind != "batches":
            lines.copies[rank] = len(parts)
    lines.metrics = dict(sorted(lines.metrics.items()))
    lines.keys = {rank: mended(texts) for rank, texts in lines.descriptions.items()}
    if identity and lines.descriptions:
        keys = {rank: identity_keys(texts, identity) for rank, texts in lines.keys.items()}
        if all(found is not None for found in keys.values()):
            lines.keys = {rank: found or [] for rank, found in keys.items()}
            lines.keys_are_stated = True
    return lines


def mended(descriptions: list[str]) -> list[str]:
    """Undo what a resume does to a half-written description: it appends the rank's first one."""
    if not descriptions or len(first := descriptions[0]) < 4:
        return descriptions
    if not 1 < "\n".join([*descriptions, ""]).count(f"{first}\n") <= MOST_PASSES:
        return descriptions
    return [first if text.endswith(first) and text[0] == first[0] else text for text in descriptions]


def identity_keys(descriptions: Sequence[str], fields: Sequence[str]) -> list[str] | None:
    """The values of these fields in each description; None if the descriptions do not have them."""
    from runsift.descriptions import parse_fields

    keys, lacking = [], 0
    for description in descriptions:
        found = parse_fields(description)
        if all(name in found for name in fields):
            keys.append("\n".join(found[name] for name in fields))
        else:
            keys.append(description)
            lacking += 1
    return None if 2 * lacking > len(keys) else keys


def _joined(parts: list[Shard]) -> Shard:
    whole = replace(parts[-1], bad=[], breaks=[], descriptions=[], batches=[])
    width = max(part.values.shape[1] for part in parts)
    blocks, offset = [], 0
    for part in parts:
        fits = part.values.shape[1] == width
        blocks.append(part.values if fits else np.full((len(part.values), width), np.nan))
        whole.bad += [offset + position for position in (part.bad if fits else range(len(part.values)))]
        whole.breaks += [offset + position for position in (0, *part.breaks) if offset + position]
        whole.descriptions += part.descriptions
        whole.batches += part.batches
        offset += part.length
    whole.values = np.concatenate(blocks)
    return whole
