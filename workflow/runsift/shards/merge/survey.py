"""What one evaluation says about its data set, in a form small enough to keep for every step."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from runsift.shards.merge import padding, passes, repeats
from runsift.shards.merge.lines import Lines, Pass, ceil_div


class Shape(NamedTuple):
    """One pass as it was dealt out."""

    lengths: list[int]
    # The smallest and largest data set that fits; empty if no sampler deals like this.
    sizes: list[int]
    padding: padding.Evidence

    def fits(self, size: int) -> bool:
        return bool(self.sizes) and self.sizes[0] <= size <= self.sizes[1]


class Survey(NamedTuple):
    # The pass that the evaluation's own lines point to, and all lines read as one where that differs.
    shape: Shape
    unsplit: Shape | None
    passes: int
    # Whether `shape` rests on more than descriptions that repeat, or than the lack of any sign.
    confirmed: bool
    # Several passes are on record, and `shape` is a guess.
    unclear: bool
    replication: repeats.Replication
    keys_are_distinct: bool
    # Checksums of two descriptions, to tell whether steps share them.
    key_marks: list[int]
    per_batch: dict[str, bool]
    # The smallest and largest batch size that fits the per-batch metrics.
    batch_sizes: list[int]


@dataclass
class Evaluation:
    """An evaluation's lines with what was worked out from them, so that nothing is worked out twice."""

    lines: Lines

    @cached_property
    def restarts(self) -> repeats.Restarts | None:
        return repeats.find_restarts(self.lines)

    @cached_property
    def replication(self) -> repeats.Replication:
        return repeats.replication(self.lines)

    @cached_property
    def one_rank(self) -> "Evaluation":
        return Evaluation(self.lines.only(repeats.fullest_rank(self.lines)))

    @cached_property
    def survey(self) -> Survey:
        if self.replication == "yes":
            return self.one_rank.survey._replace(replication="yes")
        lines, restarts = self.lines, self.restarts
        if restarts and not restarts.faint and (restarts.confirmed or lines.most_starts != 1):
            choice, confirmed = passes.by_restarts(lines, restarts, None), restarts.confirmed
        elif lines.most_starts > 1:
            choice, confirmed = passes.by_count(lines), True
        elif reshuffled := lines.keys_are_stated and passes.by_distinct_keys(lines):
            choice, confirmed = reshuffled, True
        else:
            choice, confirmed = passes.as_one(lines), lines.most_starts == 1
        total = sum(choice.chosen.lengths)
        keys = next((keys for keys in lines.keys.values() if keys), [])
        marks = (
            [keys[0], min(min(own) for own in lines.keys.values() if own)] if lines.distinct_keys > 1 else []
        )
        per_batch, batch_sizes = _metric_kinds(lines, choice)
        return Survey(
            shape=shape_of(lines, choice.chosen),
            unsplit=shape_of(lines, lines.as_one_pass()) if choice.passes > 1 else None,
            passes=choice.passes,
            confirmed=confirmed,
            unclear=bool(choice.doubt),
            replication=self.replication,
            keys_are_distinct=lines.distinct_keys > max(3, total - choice.chosen.world),
            key_marks=[zlib.crc32(mark.encode()) for mark in marks],
            per_batch=per_batch,
            batch_sizes=batch_sizes,
        )


def shape_of(lines: Lines, chosen: Pass) -> Shape:
    # A rank that stopped in the middle of a line had more to write.
    is_cut = any(
        shard.is_torn and shard.length == chosen.spans[rank][1]
        for shards in lines.metrics.values()
        for rank, shard in shards.items()
        if rank in chosen.spans
    )
    sizes = None if is_cut else chosen.sizes()
    return Shape(chosen.lengths, list(sizes or ()), padding.gather(lines, chosen))


def restore(stored: list[Any]) -> Survey:
    """A survey that went through JSON."""

    def shape(lengths: list[int], sizes: list[int], evidence: dict[str, list[Any]]) -> Shape:
        return Shape(
            lengths, sizes, {name: [padding.Match(*m) for m in found] for name, found in evidence.items()}
        )

    first, unsplit, *rest = stored
    return Survey(shape(*first), shape(*unsplit) if unsplit else None, *rest)


def _metric_kinds(lines: Lines, choice: passes.Choice) -> tuple[dict[str, bool], list[int]]:
    """Which metrics have a line a batch, as far as this evaluation tells, and the batch sizes that fit."""
    kinds: dict[str, bool] = {}
    batch_sizes: list[int] = []
    starts = max(choice.passes, lines.most_starts)
    for name, shards in lines.metrics.items():
        counts = [
            (shard.length + shard.is_torn, lines.lengths[r]) for r, shard in shards.items() if shard.length
        ]
        if any(count >= total > starts for count, total in counts):
            # With no descriptions, the longest metric may itself be per batch.
            if lines.descriptions:
                kinds[name] = False
            continue
        if not (short := [(count, total) for count, total in counts if count < total]):
            continue
        kinds[name] = all(count <= ceil_div(total + starts - 1, 2) for count, total in short)
        if kinds[name] and starts == 1:
            least = max(ceil_div(total, count) for count, total in short)
            most = min((total - 1) // (count - 1) if count > 1 else 2**31 for count, total in short)
            if least <= most and (not batch_sizes or least < batch_sizes[0]):
                batch_sizes = [least, most]
    return kinds, batch_sizes
