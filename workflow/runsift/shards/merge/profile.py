"""What all the steps together say about a data set: its size, its sampler and its metrics."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from runsift.shards.merge import padding
from runsift.shards.merge.survey import Shape, Survey


@dataclass(frozen=True)
class Profile:
    """Conclusions only, so that it stays the same as further steps agree."""

    # Samples that a regular evaluation covers; None while there has been none.
    size: int | None = None
    size_is_stated: bool = False
    size_is_proven: bool = False
    # Every step that tells the size holds several passes, cut by a guess.
    size_is_guessed: bool = False
    padded: bool = True
    # Shard lengths that no strided sampler gives, but that step after step has.
    uneven: list[int] = field(default_factory=list)
    worlds: list[int] = field(default_factory=list)
    replicated: bool = False
    keys_are_stable: bool = False
    keys_identify: bool = False
    # Descriptions repeat within what is plainly one pass.
    keys_repeat: bool = False
    # The descriptions start over within every evaluation, so that is the data set's own doing.
    cyclic: bool = False
    per_batch: list[str] = field(default_factory=list)
    # By world size, the smallest and largest batch size that fits.
    batch_sizes: dict[int, tuple[int, int]] = field(default_factory=dict)
    has_regular_steps: bool = False


@dataclass(frozen=True)
class SiblingEvaluations:
    """What the rest of the run says about a data set's only regular evaluation."""

    # How many ranks it should have, if that is more than it has.
    world: int = 0
    is_cut: bool = False
    may_be_cut: bool = False


@dataclass(frozen=True)
class Pooled:
    profile: Profile
    # Smaller sizes that nothing rules out.
    open_sizes: list[int]
    # The size rests on a single step that might hold several passes, and another step disagrees.
    contested: bool


def may_be_sanity_check(split: str, step: int) -> bool:
    return step == 0 and not split.lower().startswith(("test", "predict"))


def pool(
    split: str, surveys: dict[int, Survey], stated_size: int | None, beside: SiblingEvaluations
) -> Pooled:
    votes = Counter(survey.replication for survey in surveys.values())
    replicated = votes["yes"] > votes["no"] + votes["suspected"]
    marks = Counter(mark for survey in surveys.values() for mark in set(survey.key_marks))
    stable = any(count > 1 for count in marks.values())
    # Where the values hide that ranks are copies, a step's shape counts each sample several times.
    usable = {
        step: survey
        for step, survey in sorted(surveys.items())
        if not (
            replicated and survey.replication in ("unknown", "suspected") and len(survey.shape.lengths) > 1
        )
    }
    usable = {step: usable[step] for step in _with_all_ranks({k: s.shape for k, s in usable.items()})}
    regular = {step: s for step, s in usable.items() if not _is_short_start(split, step, s)}
    checks = [survey for step, survey in usable.items() if step not in regular]
    cyclic = _is_cyclic(list(regular.values()), checks, stated_size)
    shapes = {step: (s.unsplit if cyclic and s.unsplit else s.shape) for step, s in usable.items()}

    size, contested, uneven = stated_size, False, []
    if size is None and not (beside.world or beside.is_cut):
        size, contested = _usual_size(regular, shapes, stable)
        uneven = _usual_uneven_lengths([shapes[step] for step in regular], size)
    whole = {step: shape for step, shape in shapes.items() if size and shape.fits(size)}
    proven = stated_size is not None
    open_sizes: list[int] = []
    if uneven:
        size, whole = sum(uneven), {step: shape for step, shape in shapes.items() if shape.lengths == uneven}
    elif size is not None and not proven:
        witnesses = [
            shape
            for step, shape in whole.items()
            if (step in regular and not surveys[step].unclear) or _shows_padding(shape)
        ] or list(whole.values())
        size, proven, open_sizes = exact_size(witnesses, stable)
    profile = Profile(
        size=size,
        size_is_stated=stated_size is not None,
        size_is_proven=proven,
        size_is_guessed=stated_size is None and not cyclic and all(surveys[step].unclear for step in whole),
        padded=2 * sum(len(set(shape.lengths)) > 1 for shape in whole.values())
        <= sum(bool((size or 0) % len(shape.lengths)) for shape in whole.values()),
        uneven=uneven,
        worlds=sorted({len(shape.lengths) for shape in whole.values()} | ({beside.world} - {0})),
        replicated=replicated,
        keys_are_stable=stable,
        keys_identify=stable and not cyclic and any(surveys[step].keys_are_distinct for step in whole),
        keys_repeat=any(surveys[step].passes == 1 and not surveys[step].keys_are_distinct for step in whole),
        cyclic=cyclic,
        has_regular_steps=any(not may_be_sanity_check(split, step) for step in surveys),
    )
    return Pooled(_with_batches(profile, list(surveys.values())), open_sizes, contested)


def exact_size(shapes: list[Shape], keys_are_stable: bool) -> tuple[int, bool, list[int]]:
    """The size within what all shapes allow, whether twins prove it, and smaller sizes left open."""
    least, most = max(shape.sizes[0] for shape in shapes), min(shape.sizes[1] for shape in shapes)
    open_sizes = []
    for size in range(least, most + 1):
        padded = [shape.padding for shape in shapes if shape.sizes[1] > size]
        verdict = padding.judge(size, padded, keys_are_stable) if padded else "refuted"
        if verdict == "proven":
            return size, True, []
        if verdict == "open" and size < most:
            open_sizes.append(size)
    return most, False, open_sizes


def _shows_padding(shape: Shape) -> bool:
    sizes = {match.size for matches in shape.padding.values() for match in matches}
    return any(padding.judge(size, [shape.padding], False) == "proven" for size in sizes)


def has_an_end(survey: Survey) -> bool:
    return _ends_in_a_short_batch(survey) or _shows_padding(survey.shape)


def _with_all_ranks(shapes: dict[int, Shape]) -> list[int]:
    """With more ranks than lines a rank, a step that lost its last ranks fits sizes that whole ones fit."""
    fullest: dict[int, Shape] = {}
    for step, shape in shapes.items():
        if step and shape.sizes:
            known = fullest.setdefault(shape.lengths[0], shape)
            fullest[shape.lengths[0]] = max(known, shape, key=lambda each: len(each.lengths))

    def has_lost_ranks(shape: Shape) -> bool:
        full = fullest.get(shape.lengths[0], shape)
        return len(full.lengths) > len(shape.lengths) and bool(shape.sizes) and full.fits(shape.sizes[1])

    return [step for step, shape in shapes.items() if not step or not has_lost_ranks(shape)]


def _ends_in_a_short_batch(survey: Survey) -> bool:
    """A kill leaves whole batches, so a short one shows that the pass came to its end."""
    if not survey.batch_sizes:
        return False
    longest, (least, most) = max(survey.shape.lengths), survey.batch_sizes
    return most < longest and all(longest % size for size in range(least, most + 1))


def _is_short_start(split: str, step: int, survey: Survey) -> bool:
    """Step 0 tells the size only if it is plainly more than a check of two batches."""
    if not may_be_sanity_check(split, step):
        return False
    longest = max(survey.shape.lengths)
    if _shows_padding(survey.shape):
        return False
    if survey.batch_sizes:
        return longest <= 2 * survey.batch_sizes[1]
    return longest % 2 == 0 and longest <= 1024


def _is_cyclic(regular: list[Survey], sanity_checks: list[Survey], stated_size: int | None) -> bool:
    if stated_size is not None:
        return any(
            survey.unsplit and survey.unsplit.fits(stated_size) and not survey.confirmed for survey in regular
        )
    unconfirmed = [
        s
        for s in regular
        if s.unsplit and (not s.confirmed or sum(s.unsplit.lengths) == sum(s.shape.lengths) + 1)
    ]
    totals = Counter(sum(s.unsplit.lengths) for s in unconfirmed if s.unsplit)
    if not totals or (usual := totals.most_common(1)[0][1]) < 2 or 2 * usual <= len(regular):
        return False
    least = (unconfirmed[0].shape.sizes or [0])[0]
    # A job that ran twice has a step with one pass of that size, or two sanity checks.
    if any(
        s.passes == 1 and any(s.shape.fits(u.shape.sizes[1]) for u in unconfirmed if u.shape.sizes)
        for s in regular
    ):
        return False
    return not any(s.passes > 1 and sum(s.shape.lengths) < least for s in sanity_checks)


def _usual_size(
    regular: dict[int, Survey], shapes: dict[int, Shape], stable: bool
) -> tuple[int | None, bool]:
    """A size that most regular steps fit."""
    voters = [
        step
        for step, survey in regular.items()
        if shapes[step].sizes and not (survey.unclear and shapes[step] is survey.shape)
    ]
    if len(voters) > 1 and voters[0] == 0 and padding.DESCRIPTIONS in shapes[0].padding:
        # In a sanity check, a cycle of descriptions can pass for padding.
        del voters[0]
    voters = voters or [step for step in regular if shapes[step].sizes]
    if not voters:
        return None, False
    last = max(shapes)
    # No pass is longer than the data set; a sanity check cannot vote, but it sets a floor.
    floor = max(
        (shapes[s].sizes[0] for s in shapes if s not in regular and shapes[s].sizes and len(voters) == 1),
        default=0,
    )

    def is_one_pass(step: int) -> bool:
        survey = regular[step]
        never_repeats = stable and survey.keys_are_distinct
        return survey.confirmed or survey.passes > 1 or never_repeats or _shows_padding(shapes[step])

    def merit(size: int) -> tuple[int, ...]:
        steps = [step for step in voters if shapes[step].fits(size)]
        has_end = any(_ends_in_a_short_batch(regular[step]) or _shows_padding(shapes[step]) for step in steps)
        is_sure = any(map(is_one_pass, steps))
        # Shards as long as another step's, but fewer of them, have lost their last ranks.
        own = shapes[steps[0]].lengths
        has_all_ranks = all(shapes[s].fits(size) or shapes[s].lengths[: len(own)] != own for s in voters)
        # Among equals: the longest that is surely one pass, else the shortest that training went on from.
        is_finished = has_end or steps[0] < last
        return (len(steps) + has_end, has_all_ranks, has_end, is_sure * size, is_finished, -size)

    size = max({shapes[step].sizes[1] for step in voters}, key=merit)
    if size < floor:
        return None, False
    votes, _, _, is_sure, *_ = merit(size)
    return size, votes == 1 < len(voters) and not is_sure


def _usual_uneven_lengths(shapes: list[Shape], size: int | None) -> list[int]:
    counts = Counter(tuple(shape.lengths) for shape in shapes if not shape.sizes and all(shape.lengths))
    for lengths, count in counts.most_common(1):
        if count >= 2 and sum(lengths) > (size or 0) and 2 * count > len(shapes):
            return list(lengths)
    return []


def _with_batches(profile: Profile, surveys: list[Survey]) -> Profile:
    votes: Counter[str] = Counter()
    for survey in surveys:
        for name, is_per_batch in survey.per_batch.items():
            votes[name] += 1 if is_per_batch else -1
    per_batch = sorted(name for name, vote in votes.items() if vote > 0)
    by_world: dict[int, list[list[int]]] = {}
    for survey in surveys:
        if survey.batch_sizes and {name for name, is_so in survey.per_batch.items() if is_so} <= {*per_batch}:
            by_world.setdefault(len(survey.shape.lengths), []).append(survey.batch_sizes)
    sizes = {world: _most_shared(ranges) for world, ranges in sorted(by_world.items())}
    return replace(profile, per_batch=per_batch, batch_sizes=sizes)


def _most_shared(ranges: Iterable[list[int]]) -> tuple[int, int]:
    counts = Counter((low, high) for low, high in ranges)
    best = max(
        sorted({low for low, _ in counts}),
        key=lambda n: sum(c for (a, b), c in counts.items() if a <= n <= b),
    )
    return best, min(high for low, high in counts if low <= best <= high)
