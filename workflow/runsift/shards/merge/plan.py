"""The decision on one evaluation: which pass counts, where its padding begins, and what is missing."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from runsift.problems import Severity
from runsift.shards.merge import padding, passes, repeats
from runsift.shards.merge.lines import Lines, Pass, ceil_div
from runsift.shards.merge.profile import Profile, exact_size
from runsift.shards.merge.survey import Evaluation, shape_of

SIZE_HINT = "State the data set's size in shards.sizes to settle it."


class Context(NamedTuple):
    """All that a decision depends on besides the evaluation's own files."""

    profile: Profile
    world_before: int | None = None
    world_after: int | None = None
    may_be_sanity_check: bool = False


class Note(NamedTuple):
    message: str
    severity: Severity = "warning"
    # The metric and rank whose file it is about; otherwise it is about the evaluation.
    shard: tuple[str, int] | None = None


@dataclass
class Plan:
    choice: passes.Choice
    # Positions in the chosen pass from this one on are padding.
    size: int | None
    whole: bool
    # If every rank holds the whole set, the one that is used. `choice` is then about it, as rank 0.
    source_rank: int | None = None
    # The shards are uneven by design, so samples are numbered without gaps.
    compact: bool = False
    missing_ranks: list[int] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def decide(evaluation: Evaluation, context: Context) -> Plan:
    profile, lines = context.profile, evaluation.lines
    replication = evaluation.replication
    has_all = max(lines.lengths.values(), default=0) == profile.size
    if len(lines.lengths) > 1 and (
        replication == "yes"
        or (replication == "suspected" and has_all)
        or (replication != "no" and profile.replicated)
    ):
        plan = _decide(evaluation.one_rank, context)
        return replace(plan, source_rank=repeats.fullest_rank(lines))
    plan = _decide(evaluation, context)
    if replication == "suspected" and not profile.size_is_stated:
        message = "All ranks have the same descriptions but other values, so all lines are kept. "
        plan.notes.append(
            Note(message + "If each rank holds the whole set, say so with shards.identity.", "info")
        )
    return plan


def _decide(evaluation: Evaluation, context: Context) -> Plan:
    profile = context.profile
    if (lengths := _lengths_from_batches(evaluation.lines, profile)) != evaluation.lines.lengths:
        evaluation = Evaluation(replace(evaluation.lines, lengths=lengths))
    lines = evaluation.lines
    choice = _choose(evaluation, context)
    notes = _pass_notes(choice, lines)
    is_alone = context.world_before is context.world_after is None and not profile.size_is_stated
    if is_alone and evaluation.restarts and choice.passes == 1 and not lines.most_starts:
        message = (
            "Its descriptions start over, but as a cycle in the data set would make them; all lines are kept."
        )
        notes.append(Note(f"{message} {SIZE_HINT}", "info"))
    if not choice.separated:
        return Plan(choice, None, whole=False, notes=notes)
    if choice.chosen.lengths == profile.uneven:
        return Plan(choice, None, whole=True, compact=True, notes=notes)

    chosen = Pass(_world(choice.chosen, lines, context), choice.chosen.spans)
    choice = replace(choice, chosen=chosen)
    size = profile.size
    whole = size is not None and chosen.covered(size) == size
    if size is not None and _outgrows(evaluation, chosen, size, profile):
        shape = shape_of(lines, chosen)
        size = exact_size([shape], profile.keys_are_stable)[0] if shape.sizes else None
        whole = size is not None
        message = f"It has more samples than the {profile.size:,} of a regular evaluation; all are kept."
        is_plain = not profile.size_is_stated and (profile.keys_identify or chosen.longest == 1)
        notes.append(Note(message, "info" if is_plain else "warning"))
    elif size is None:
        size = _size_by_keys(lines, chosen)

    is_needed = range(chosen.world if size is None else min(size, chosen.world))
    missing = [rank for rank in is_needed if not chosen.lengths[rank]] if chosen.longest else []
    if missing:
        names = ", ".join(map(str, missing[:10])) + (", ..." if len(missing) > 10 else "")
        notes.append(Note(f"No lines from rank {names} of {chosen.world} ranks."))
    elif not whole and not context.may_be_sanity_check:
        count = chosen.covered(size) if size else sum(chosen.lengths)
        of = f"{count:,} of {profile.size:,} samples" if profile.size else f"{count:,} samples"
        notes.append(Note(f"The pass was interrupted or is still being written: it has {of}.", "info"))
    return Plan(choice, size, whole and not missing, missing_ranks=missing, notes=notes)


def _choose(evaluation: Evaluation, context: Context) -> passes.Choice:
    """Try the kinds of evidence from the strongest down."""
    lines, profile, size = evaluation.lines, context.profile, context.profile.size
    everything = lines.as_one_pass()
    is_regular = everything.lengths == profile.uneven
    overfull = size is not None and not is_regular and everything.longest > ceil_div(size, everything.world)
    restarts = evaluation.restarts
    if restarts and _is_believed(restarts, lines, profile, overfull):
        choice = passes.by_restarts(lines, restarts, size)
        if not overfull or size is None or choice.chosen.deals(size):
            return choice
        # Shuffling, or a cycle of descriptions, brings a rank's first one back in the middle of a pass.
        if profile.keys_identify or restarts.confirmed:
            return (lines.distinct_keys == size and passes.by_distinct_keys(lines)) or choice

    never_repeats = lines.distinct_keys > max(1, sum(everything.lengths) - everything.world)
    if lines.most_starts == 1 or (never_repeats and profile.keys_are_stable):
        return passes.as_one(lines)
    if size is not None and (overfull or lines.most_starts > 1) and not profile.size_is_guessed:
        if lines.most_starts > 1 and evaluation.survey.shape.fits(size) and not evaluation.survey.unclear:
            return passes.by_count(lines)
        expected = passes.Expectation(size, profile.padded, context.world_before, context.world_after)
        cause = f"Its lines do not make one pass over {size:,} samples, and nothing tells where one begins."
        return passes.by_size(lines, expected) or passes.as_one(lines, cause)
    return passes.by_count(lines) if lines.most_starts > 1 else passes.as_one(lines)


def _is_believed(restarts: repeats.Restarts, lines: Lines, profile: Profile, overfull: bool) -> bool:
    """Descriptions may repeat by themselves, so a restart in them needs a reason to count."""
    if profile.cyclic:
        return overfull and restarts.confirmed
    if overfull or restarts.confirmed or profile.keys_identify:
        return True
    looks_whole = profile.size is not None and lines.as_one_pass().deals(profile.size)
    return not (looks_whole or restarts.faint or profile.keys_repeat or lines.most_starts == 1)


def _pass_notes(choice: passes.Choice, lines: Lines) -> list[Note]:
    if not choice.separated:
        return [Note(f"{choice.doubt} All lines are kept, so samples may count twice.")]
    if choice.passes == 1:
        notes = [Note(f"It was started more than once. {choice.doubt}")] if choice.doubt else []
        if lines.breaks:
            notes.append(Note("The header is repeated, with no other sign of a second pass.", "info"))
        return notes
    outcome = (
        "The last is used." if choice.is_last else "The last is partial, so the latest whole one is used."
    )
    message = f"The files hold {choice.passes} passes. {outcome} {choice.doubt}".strip()
    notes = [Note(message, "warning" if choice.doubt or not choice.is_last else "info")]
    if lines.copies:
        notes.append(
            Note("Several folders name this step; they count as passes in the order of their names.")
        )
    return notes


def _world(chosen: Pass, lines: Lines, context: Context) -> int:
    """The last ranks may have left no file at all, which only other steps can reveal."""
    profile = context.profile
    if profile.size is None:
        return max([chosen.world, *(() if context.may_be_sanity_check else profile.worlds)])
    larger = [w for w in profile.worlds if w > chosen.world and chosen.longest <= ceil_div(profile.size, w)]
    if chosen.covered(profile.size) == profile.size and not (
        larger and chosen.world not in profile.worlds and _pads_early(chosen, lines, context)
    ):
        return chosen.world
    if context.may_be_sanity_check and chosen.world in profile.worlds:
        return chosen.world
    for world in larger:
        if chosen.longest == ceil_div(profile.size, world):
            return world
    return chosen.world if chosen.world in profile.worlds or not larger else larger[0]


def _pads_early(chosen: Pass, lines: Lines, context: Context) -> bool:
    """Enough lines for a whole pass, but a larger world's padding is among them."""
    size, is_stable = context.profile.size or 0, context.profile.keys_are_stable
    shape = shape_of(lines, chosen)
    if not shape.sizes or chosen.longest == 1:
        return False
    found, is_proven, _ = exact_size([shape], is_stable)
    return found < size if is_proven else (context.world_after or context.world_before or 0) > chosen.world


def _outgrows(evaluation: Evaluation, chosen: Pass, size: int, profile: Profile) -> bool:
    """Whether lines past the usual size are further samples rather than padding."""
    if chosen.longest > ceil_div(size, chosen.world):
        return True
    if profile.size_is_stated or sum(chosen.lengths) <= size:
        return False
    if evaluation.survey.shape.lengths != chosen.lengths:
        return False
    evidence = evaluation.survey.shape.padding
    if profile.size_is_proven and not (profile.keys_identify and padding.DESCRIPTIONS in evidence):
        return False
    return padding.judge(size, [evidence], profile.keys_are_stable) == "refuted"


def _size_by_keys(lines: Lines, chosen: Pass) -> int | None:
    """With no whole pass to go by, descriptions that identify samples still give the padding away."""
    spans = {rank: span for rank, span in chosen.spans.items() if span[1] <= len(lines.keys.get(rank, ()))}
    keys = Pass(chosen.world, spans).in_order(lines.keys)
    if len(set(keys)) < 8 or not 0 < len(keys) - len(set(keys)) < chosen.world:
        return None
    firsts = {lines.keys[rank][start]: rank for rank, (start, stop) in spans.items() if stop > start}
    sizes = {
        rank + (stop - start - 1) * chosen.world - firsts[lines.keys[rank][stop - 1]]
        for rank, (start, stop) in spans.items()
        if stop - start == chosen.longest > 1 and lines.keys[rank][stop - 1] in firsts
    }
    size = sizes.pop() if len(sizes) == 1 else 0
    return size if ceil_div(size, chosen.world) == chosen.longest else None


def _lengths_from_batches(lines: Lines, profile: Profile) -> dict[int, int]:
    """A rank that has only per-batch files shows its number of samples through its number of batches."""
    batch_sizes = profile.batch_sizes.get(lines.world)
    if not batch_sizes or profile.size is None:
        return lines.lengths
    lengths = dict(lines.lengths)
    full = ceil_div(profile.size, lines.world)
    for rank, count in lines.lengths.items():
        names = {name for name, shards in lines.metrics.items() if rank in shards}
        if rank not in lines.descriptions and names and names <= {*profile.per_batch}:
            whole_passes, batches = divmod(count, ceil_div(full, batch_sizes[0]))
            lengths[rank] = whole_passes * full + batches * batch_sizes[0]
    return lengths
