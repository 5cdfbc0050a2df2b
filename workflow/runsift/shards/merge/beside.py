"""What the rest of a run says about a data set whose only regular evaluation has no other to go by."""

from collections.abc import Mapping

from runsift.shards.merge.profile import SiblingEvaluations, has_an_end, may_be_sanity_check
from runsift.shards.merge.samplers import COPIES
from runsift.shards.merge.survey import EvaluationSurvey
from runsift.shards.model import Key


def beside(split: str, dataset: str, surveys: Mapping[Key, EvaluationSurvey | None]) -> SiblingEvaluations:
    """`surveys` has every evaluation of the run, with None for those not yet read."""
    steps = [k.step for k in surveys if k[:2] == (split, dataset) and not may_be_sanity_check(split, k.step)]
    own = surveys[Key(split, dataset, steps[0])] if len(steps) == 1 else None
    if own is None or own.passes > 1:
        return SiblingEvaluations()
    step = steps[0]
    checks = {k.dataset: s for k, s in surveys.items() if k.split == split and k.step == 0 != step}
    peers = {k.dataset: s for k, s in surveys.items() if k.split == split and k.step == step}
    check = checks.get(dataset)

    lengths = own.shape.lengths
    worlds = [len(s.shape.lengths) for s in (check, *peers.values()) if s and s.passes == 1]
    # Far fewer ranks are more likely by design, as when rank 0 alone evaluates a small data set.
    lost_ranks = len(lengths) < max(worlds) <= 2 * len(lengths) and max(lengths) > 1
    is_newest = all(k.step < step or (k.step, k.split) == (step, split) for k in surveys)
    may_be_cut = bool(check and is_newest and not has_an_end(own) and _has_whole_batches(own, check))
    return SiblingEvaluations(
        world=max(worlds) if lost_ranks and COPIES not in own.shape.samplers else 0,
        # Data sets take turns, so the turn of one that the sanity check had is still to come.
        is_cut=may_be_cut and not checks.keys() <= peers.keys(),
        may_be_cut=may_be_cut,
        was_restarted=any(s and max(s.passes, s.starts) > 1 for s in peers.values()),
        has_same_size=any(
            s
            and k.dataset == dataset
            and k.split != split
            and s.shape.size == own.shape.size
            # One job may have gone through both splits twice.
            and k.step != step
            for k, s in surveys.items()
        ),
    )


def _has_whole_batches(own: EvaluationSurvey, check: EvaluationSurvey) -> bool:
    """A sanity check is two batches, unless the data set is shorter."""
    batch, is_odd = divmod(max(check.shape.lengths), 2)
    return bool(batch) and not is_odd and all(length % batch == 0 for length in own.shape.lengths)
