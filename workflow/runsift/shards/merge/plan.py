"""The decision on one evaluation: which pass counts, which of its lines repeat, and what is missing."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from runsift.shards.merge import identity
from runsift.shards.merge.evidence import Evidence
from runsift.shards.merge.lines import Lines, Pass
from runsift.shards.merge.model import IDENTITY_HINT, SAMPLER_HINT, SIZE_HINT, Context, Note, Profile
from runsift.shards.merge.passes import Choice
from runsift.shards.merge.samplers import COPIES, STRIDED, Deal, Sampler, ceil_div, dealing, in_turn
from runsift.shards.merge.survey import Evaluation

_CONFLICTS_NAMED = 3


class Plan(NamedTuple):
    choice: Choice
    deal: Deal
    whole: bool
    missing_ranks: list[int]
    # What the files leave open, as a sentence that names what settles it.
    doubt: str
    notes: list[Note]


def decide(evaluation: Evaluation, context: Context) -> Plan:
    profile = context.profile
    if (lengths := _lengths_from_batches(evaluation.lines, profile)) != evaluation.lines.lengths:
        evaluation = Evaluation(replace(evaluation.lines, lengths=lengths))
    choice = evaluation.choose(context)
    evidence = choice.evidence
    keyed = _identified(evidence, profile)
    found, doubt = (keyed, "") if keyed else _by_sampler(evidence, profile)
    whole = bool(found and profile.size and found.size >= profile.size and choice.separated)
    whole = whole and not (evidence.lengths not in profile.layouts and _lacks_ranks(evidence, keyed, profile))
    if not whole or found is None:
        ends = (
            (n, n)
            for n in (
                evaluation.lines.lengths.get(r, 0)
                for r in range(evidence.chosen.world, _world(evidence, context))
            )
        )
        evidence = evaluation.examine(Pass((*evidence.chosen.spans, *ends)))
        choice = choice._replace(evidence=evidence)
        found = _partial(evidence, keyed is not None, profile.size if choice.separated else None, profile)

    needed = evidence.lengths[: profile.size] if evidence.total and found.sampler != COPIES else ()
    missing = [rank for rank, length in enumerate(needed) if not length and not whole]
    notes = [*_pass_notes(choice), *_size_notes(found, whole, missing, choice, context)]
    notes += _repeat_notes(evidence, keyed and found)
    doubt = doubt or _ids_against_values(evidence, keyed, profile)
    if whole and profile.size and found.size > profile.size and not _may_grow(found, profile):
        doubt = f"It has more than the usual {profile.size:,} samples; all are kept. {SIZE_HINT}"
    notes += [Note(doubt)] * bool(doubt)
    return Plan(choice, found, whole, missing, choice.doubt or doubt or profile.doubt * whole, notes)


def _identified(evidence: Evidence, profile: Profile) -> Deal | None:
    """The lines merged by identity, if this step or the others show that the keys identify samples."""
    if profile.keys_identify or evidence.lines.keys_are_stated:
        return evidence.keyed
    found, size = evidence.keyed, profile.size
    if found is None or size is None:
        return evidence.identified
    if found.size == size and (found.size < evidence.total or not evidence.deals(size, [])):
        return found
    is_dealt = dealing(size, evidence.lengths, evidence.lines.stated_sampler)
    return None if is_dealt and found.size != size else evidence.identified


def _by_sampler(evidence: Evidence, profile: Profile) -> tuple[Deal | None, str]:
    """The reading as a whole pass, if there is one, and a doubt unless it alone fits."""
    size, stated = profile.size, evidence.lines.stated_sampler
    if size is None:
        return None, ""
    if found := evidence.deals(size, profile.samplers):
        cause = "Several samplers fit, and they leave out different lines; the most common is assumed."
        return found[0], "" if evidence.are_alike(found) else f"{cause} {SAMPLER_HINT}"
    if evidence.proven:
        return evidence.proven[0], ""
    samplers = [each for each in dealing(size, evidence.lengths, stated) if each.batch == 1 or stated.name]
    if samplers and (profile.size_is_stated or stated.name or profile.samplers):
        # A metric that is random for a given sample hides the padding.
        found = [
            evidence.deal(each, size) for each in [s for s in samplers if s in profile.samplers] or samplers
        ]
        cause = "No lines repeat the first ones, as padding would; the last are left out."
        is_known = stated.name or profile.size_is_stated
        return found[0], "" if is_known and evidence.are_alike(found) else f"{cause} {SAMPLER_HINT}"
    if evidence.total >= size and (
        samplers or evidence.lengths in profile.layouts or not _is_within(evidence, size, profile)
    ):
        return in_turn(evidence.lengths), ""
    return None, ""


def _is_within(evidence: Evidence, size: int, profile: Profile) -> bool:
    return max(evidence.lengths) <= _sampler(evidence, profile).layouts(size, evidence.chosen.world)[0][0]


def _sampler(evidence: Evidence, profile: Profile) -> Sampler:
    stated = evidence.lines.stated_sampler
    if stated.name and (stated.name != "batches" or stated.batch):
        return Sampler(stated.name, stated.batch if stated.name == "batches" else 1)
    return next(iter(profile.samplers), STRIDED)


def _partial(evidence: Evidence, is_identified: bool, size: int | None, profile: Profile) -> Deal:
    """Part of a pass, placed as the data set's sampler would place it unless its own lines say otherwise."""
    keyed = evidence.keyed if is_identified else None
    own = keyed or next(iter(evidence.proven), None)
    if own and own.sampler == COPIES:
        return own
    is_within = size is not None and _is_within(evidence, size, profile)
    placed = evidence.deal(_sampler(evidence, profile), size if is_within else None)
    return own if own and not identity.agrees(placed, own.sample) and (keyed or not is_within) else placed


def _lacks_ranks(evidence: Evidence, keyed: Deal | None, profile: Profile) -> bool:
    """With more ranks than lines a rank, a step that lost its last ranks still has enough lines."""
    world = evidence.chosen.world
    is_start = any(len(each) > world and each[:world] == evidence.lengths for each in profile.layouts)
    return is_start and not keyed and not evidence.proven


def _world(evidence: Evidence, context: Context) -> int:
    """The last ranks may have left no file at all, which only other steps can reveal."""
    profile, own = context.profile, evidence.chosen.world
    if profile.size is None:
        return max([own, *(() if context.may_be_sanity_check else profile.worlds)])
    sampler, longest = _sampler(evidence, profile), max(evidence.lengths)
    full = {world: sampler.layouts(profile.size, world)[0][0] for world in profile.worlds if world > own}
    if own in profile.worlds and (context.may_be_sanity_check or longest not in full.values()):
        return own
    return min(((length, world) for world, length in full.items() if length >= longest), default=(0, own))[1]


def _may_grow(found: Deal, profile: Profile) -> bool:
    """Whether lines past the usual size are plainly further samples."""
    return not profile.size_is_stated and (profile.keys_identify or max(found.lengths) == 1)


def _pass_notes(choice: Choice) -> Iterator[Note]:
    lines = choice.evidence.lines
    if choice.passes == 1:
        if choice.doubt:
            yield Note(choice.doubt)
        elif lines.breaks:
            yield Note("The header is repeated, with no other sign of a second pass.", "info")
        return
    outcome = (
        "The last is used." if choice.is_last else "The last is partial, so the latest whole one is used."
    )
    message = f"The files hold {choice.passes} passes. {outcome} {choice.doubt}".strip()
    yield Note(message, "warning" if choice.doubt or not choice.is_last else "info")
    if lines.folders:
        yield Note("Several folders name this step; they count as passes in the order of their names.")


def _size_notes(
    found: Deal, whole: bool, missing: list[int], choice: Choice, context: Context
) -> Iterator[Note]:
    profile = context.profile
    if missing:
        names = ", ".join(map(str, missing[:10])) + (", ..." if len(missing) > 10 else "")
        yield Note(f"No lines from rank {names} of {len(found.lengths)} ranks.")
    elif whole and profile.size and found.size > profile.size and _may_grow(found, profile):
        yield Note(
            f"It has more samples than the {profile.size:,} of a regular evaluation; all are kept.", "info"
        )
    elif not whole and choice.separated and not context.may_be_sanity_check:
        of = (
            f"{found.size:,} of {profile.size:,} samples."
            if profile.size
            else f"{found.size:,} samples. {SIZE_HINT}"
        )
        yield Note(f"The pass was interrupted or is still being written: it has {of}", "info")


def _repeat_notes(evidence: Evidence, keyed: Deal | None) -> Iterator[Note]:
    """Lines that name the same sample and differ in value."""
    found = keyed or (evidence.suspected if evidence.lines.has_ids else None)
    if found is None:
        if (
            evidence.keyed
            and evidence.keyed.sampler == COPIES
            and not evidence.proven
            and evidence.keyed.size > 3
        ):
            message = "All ranks have the same descriptions but other values, so all lines are kept."
            yield Note(f"{message} {IDENTITY_HINT}", "info")
        return
    conflicts = evidence.conflicts(found).tolist()
    twin = dict(zip(*(each.tolist() for each in found.repeats), strict=True)) if conflicts else {}

    def place(index: int) -> tuple[int, int]:
        rank, line = found.locate(index)
        return rank, evidence.chosen.spans[rank][0] + line + 1

    for index in conflicts[:_CONFLICTS_NAMED]:
        (rank, line), (first_rank, first_line) = place(index), place(twin[index])
        outcome = "the same sample, which is used" if keyed else "which has the same id"
        message = f"Its values differ from line {first_line:,} of rank {first_rank}, {outcome}."
        more = f" So do {len(conflicts):,} lines in all." * (len(conflicts) > _CONFLICTS_NAMED)
        # A sampler's repeat differs from its twin wherever the metric is random.
        yield Note(message + more, "info" if found.sampler else "warning", ("", rank), line)
    if keyed and keyed.sampler is None and (count := evidence.total - keyed.size - len(conflicts)):
        yield Note(f"{count:,} lines repeat a sample's description and values, and count once.", "info")


def _ids_against_values(evidence: Evidence, keyed: Deal | None, profile: Profile) -> str:
    """Ids that all differ beside values that repeat as padding does: the ids may count lines."""
    is_stated = evidence.lines.keys_are_stated or profile.size_is_stated
    if keyed is None or is_stated or keyed.size < evidence.total or not evidence.proven:
        return ""
    return f"Some lines repeat values as a sampler would, but have ids of their own. {IDENTITY_HINT}"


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
