"""The ways in which a data set is dealt out to ranks."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runsift.shards.model import Ints

Lengths = tuple[int, ...]
LARGEST_BATCH = 1024


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


class Sampler(NamedTuple):
    """`name` is a value of `shards.sampler`. As a setting, an empty name or a batch of 0 allows any."""

    name: str = ""
    batch: int = 0

    def allows(self, other: "Sampler") -> bool:
        if self.name == "batches" and other.name == "strided":
            return self.batch == 1
        if self.name == "blocks" and other.name == "batches":
            return other.batch == self.batch
        return self.name in ("", other.name) and (other.name != "batches" or self.batch in (0, other.batch))

    def longest(self, size: int, world: int) -> int:
        return size if self.name == "copies" else ceil_div(size, world * self.batch) * self.batch

    def layouts(self, size: int, world: int) -> list[Lengths]:
        """The lines that each rank writes in a whole pass: with padding, and then without."""
        longest, layouts = self.longest(size, world), []
        # Blocks are of about one length, or as long as they can be but for the last.
        for batch in {"copies": (), "blocks": (1, max(longest, 1))}.get(self.name, (self.batch,)):
            rounds, rest = divmod(size, world * batch)
            layouts.append(tuple(rounds * batch + min(batch, max(0, rest - r * batch)) for r in range(world)))
        return [(longest,) * world, *layouts]


STRIDED, BLOCKS, COPIES = Sampler("strided", 1), Sampler("blocks", 1), Sampler("copies", 1)


@dataclass(frozen=True, eq=False)
class Deal:
    """The sample on each line of a pass, rank after rank, and whether the line counts."""

    # None if identity alone placed the lines.
    sampler: Sampler | None
    lengths: Lengths
    sample: Ints
    used: NDArray[np.bool_]

    @cached_property
    def size(self) -> int:
        return int(self.used.sum())

    @cached_property
    def starts(self) -> list[int]:
        return [0, *np.cumsum(self.lengths).tolist()]

    @cached_property
    def repeats(self) -> tuple[Ints, Ints]:
        """The lines that repeat a used one, and those that they repeat."""
        first = np.full(int(self.sample.max(initial=0)) + 1, -1)
        first[self.sample[self.used]] = np.flatnonzero(self.used)
        again = np.flatnonzero(~self.used & (first[self.sample] >= 0))
        return again, first[self.sample[again]]


@lru_cache(maxsize=64)
def deal(sampler: Sampler, lengths: Lengths, size: int | None = None, source: int = 0) -> Deal:
    """Lines past `size` start the data set again. Of copies, rank `source` is the one that counts."""
    world = len(lengths)
    rank = np.repeat(np.arange(world), lengths)
    line = np.arange(len(rank)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    if sampler == COPIES:
        return Deal(sampler, lengths, line, rank == source)
    if sampler != BLOCKS:
        position = (line // sampler.batch * world + rank) * sampler.batch + line % sampler.batch
    elif size in (None, len(rank)):
        position = np.arange(len(rank))
    else:
        position = rank * ceil_div(size or 0, world) + line
    end = size or int(position.max(initial=0)) + 1
    return Deal(sampler, lengths, position % end, position < end)


@lru_cache(maxsize=64)
def candidates(lengths: Lengths, stated: Sampler) -> list[Sampler]:
    """The samplers that may have written shards of these lengths, the most common first."""
    if len(lengths) == 1:
        return [STRIDED]
    # A whole batch divides the length of the first or the last rank. The longest one is a padded block.
    ends = (lengths[0], lengths[-1])
    batches = [n for n in range(2, min(lengths[0], LARGEST_BATCH + 1)) if not all(end % n for end in ends)]
    batches += [lengths[0]] * (lengths[0] > 1)
    every = [STRIDED, BLOCKS, *[COPIES] * (max(lengths) > 1), *(Sampler("batches", n) for n in batches)]
    return [sampler for sampler in every if stated.allows(sampler)]


@lru_cache(maxsize=64)
def dealing(size: int, lengths: Lengths, stated: Sampler) -> list[Sampler]:
    """The samplers for which shards of these lengths are a whole pass over `size` samples."""
    every, world = candidates(lengths, stated), len(lengths)
    return [s for s in every if lengths in s.layouts(size, world) or (s == COPIES and max(lengths) == size)]


@lru_cache(maxsize=8)
def in_turn(lengths: Lengths) -> Deal:
    """Every line as a sample of its own, numbered without gaps."""
    strided = deal(STRIDED, lengths)
    return Deal(None, lengths, np.argsort(np.argsort(strided.sample)), strided.used)
