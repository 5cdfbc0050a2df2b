"""What one evaluation says about its data set, in a form small enough to keep for every step."""

import zlib
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from runsift.shards.merge.evidence import Evidence
from runsift.shards.merge.lines import Lines
from runsift.shards.merge.model import Context, Profile
from runsift.shards.merge.passes import Choice, Chooser
from runsift.shards.merge.samplers import COPIES, Lengths, Sampler, ceil_div, dealing

_MOST_OPEN_SIZES = 64


class Shape(NamedTuple):
    """One pass as it was dealt out."""

    lengths: Lengths
    size: int
    # The samplers that its repeats show; none if it shows no repeats.
    samplers: list[Sampler]
    # Whether a kill would hardly leave such lengths, and whether its keys tell all its samples apart.
    is_even: bool
    is_identified: bool
    # Smaller sizes that it allows: those listed, or if there are too many, all from `least` on.
    least: int
    open_sizes: list[int]
    # For telling padding by many steps of coarse values: see `Evidence.like_first`.
    like_first: tuple[int, int]
    has_strays: bool

    def fits(self, size: int) -> bool:
        is_open = self.least <= size < self.size and (not self.open_sizes or size in self.open_sizes)
        return size == self.size or is_open

    @property
    def has_an_end(self) -> bool:
        return self.size < sum(self.lengths) and COPIES not in self.samplers


class EvaluationSurvey(NamedTuple):
    # The pass that the evaluation's own lines point to.
    shape: Shape
    # All lines as one pass, where descriptions alone say that there are several.
    unsplit: Shape | None
    passes: int
    # How often it is on record as started, and whether `shape` is a guess.
    starts: int
    in_doubt: bool
    has_ids: bool
    # Checksums of two descriptions, to tell whether steps share them.
    key_marks: list[int]
    per_batch: dict[str, bool]
    # The smallest and largest batch size that fits the per-batch metrics.
    batch_sizes: list[int]


class Evaluation:
    """An evaluation's lines with what was worked out from them, so that nothing is worked out twice."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines
        self.examine = cache(partial(Evidence, lines))

    def choose(self, context: Context) -> Choice:
        return Chooser(self.lines, context, self.examine).choose()

    @cached_property
    def survey(self) -> EvaluationSurvey:
        lines, choice = self.lines, self.choose(Context(Profile()))
        keys = choice.evidence.keys
        marks = [keys[0], min(keys)] if choice.evidence.identified else []
        return EvaluationSurvey(
            _shape(choice.evidence, choice.separated),
            _shape(self.examine(lines.as_one_pass()), True) if choice.by_keys_alone else None,
            choice.passes,
            lines.most_starts,
            bool(choice.doubt),
            lines.has_ids,
            [zlib.crc32(mark.encode()) for mark in marks],
            *_metric_kinds(lines, choice),
        )


def _shape(evidence: Evidence, is_one_pass: bool) -> Shape:
    lines, keyed = evidence.lines, evidence.identified
    if keyed and (keyed.size < evidence.total or lines.keys_are_stated):
        shown, open_sizes = [keyed] * (keyed.size < evidence.total), []
    else:
        shown, open_sizes = [] if keyed else evidence.proven, sorted(evidence.open_sizes)
    size = max((each.size for each in shown), default=evidence.total)
    samplers = [each.sampler for each in shown if each.sampler and each.size == size]
    open_sizes += sorted({each.size for each in shown} - {size})
    # A rank that stopped in the middle of a line had more to write.
    is_cut = any(
        shard.is_torn and rank < evidence.world and shard.length == evidence.chosen.spans[rank][1]
        for shards in lines.metrics.values()
        for rank, shard in shards.items()
    )
    # A kill leaves what a sampler of whole batches leaves if it does not pad.
    stated = lines.stated_sampler
    is_dealt = any(each.batch == 1 or stated.name for each in dealing(size, evidence.lengths, stated))
    return Shape(
        evidence.lengths,
        size,
        samplers,
        is_even=is_one_pass and size > 0 and not is_cut and (is_dealt or len(set(evidence.lengths)) == 1),
        is_identified=keyed is not None,
        least=min(open_sizes, default=size),
        open_sizes=open_sizes if len(open_sizes) <= _MOST_OPEN_SIZES else [],
        like_first=evidence.like_first if open_sizes else (0, 0),
        has_strays=not keyed and bool(evidence.strays),
    )


def restore(stored: list[Any]) -> EvaluationSurvey:
    """A survey that went through JSON."""

    def shape(lengths: list[int], size: int, samplers: list[Any], *rest: Any) -> Shape:
        found = Shape(tuple(lengths), size, [Sampler(*each) for each in samplers], *rest)
        return found._replace(like_first=(found.like_first[0], found.like_first[1]))

    first, unsplit, *rest = stored
    return EvaluationSurvey(shape(*first), shape(*unsplit) if unsplit else None, *rest)


def _metric_kinds(lines: Lines, choice: Choice) -> tuple[dict[str, bool], list[int]]:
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
