"""The difference in each channel of a data set, before the correction for their number."""

import numpy as np

from runsift.compare.directions import unknown_direction
from runsift.compare.inference import ROUNDING, Difference, Floats, paired, unpaired
from runsift.compare.matching import EvaluationPair
from runsift.compare.runs import Row
from runsift.roles import direction, is_unknown, words
from runsift.text import plural

# Per-batch values are alike enough while the numbers of batches are within this factor.
_BATCH_TOLERANCE = 1.3


def not_comparable(names: dict[str, list[str]], reason: str) -> list[Row]:
    cell = {"paired": False, "verdict": "not_comparable", "reason": reason}
    return [
        {"metric": metric, "channel": name, "channel_index": index, **cell}
        for metric, channels in names.items()
        for index, name in enumerate(channels)
    ]


def compare_cells(match: EvaluationPair) -> list[Row]:
    """A row has either its `verdict`, or a `p` from which that follows."""
    rows = []
    for metric, names in match.names.items():
        if reason := match.obstacle(metric) or _depends_on_batches(match, metric):
            rows += not_comparable({metric: names}, reason)
        else:
            rows += _compare_metric(match, metric)
    return rows


def _depends_on_batches(match: EvaluationPair, metric: str) -> str | None:
    fewer, more = sorted(map(len, match.arrays(metric)))
    if more > _BATCH_TOLERANCE * fewer and {"max", "min", "sum", "worst", "count"} & set(words(metric)):
        return "This per-batch value depends on the size of the batches, which differs."
    return None


@np.errstate(all="ignore")
def _compare_metric(match: EvaluationPair, metric: str) -> list[Row]:
    ours, theirs = match.arrays(metric)
    our_finite, their_finite = np.isfinite(ours), np.isfinite(theirs)
    our_faults, their_faults = (~our_finite).sum(axis=0), (~their_finite).sum(axis=0)
    way, unknown = direction(metric, match.settings.metrics), is_unknown(metric, match.settings.metrics)
    is_paired = match.is_paired(metric)
    shares = np.full(ours.shape[1], np.nan)
    reason = None
    if is_paired:
        both = our_finite & their_finite
        result = paired(ours, theirs, match.clusters, None if both.all() else both)
        only_ours, only_theirs = (
            their_finite.sum(axis=0) - both.sum(axis=0),
            our_finite.sum(axis=0) - both.sum(axis=0),
        )
        if way:
            sign = 1 if way == "lower" else -1
            a, b = np.where(our_finite, sign * ours, np.inf), np.where(their_finite, sign * theirs, np.inf)
            shares = (a < b).mean(axis=0) + (a == b).mean(axis=0) / 2
    else:
        clusters = match.own_clusters(match.run, metric), match.own_clusters(match.baseline, metric)
        result = unpaired(ours, theirs, *clusters)
        only_ours, only_theirs = our_faults, their_faults
        per_sample = metric in match.run.per_sample and metric in match.baseline.per_sample
        reason = match.pairing.reason if per_sample else "Its values are per batch, not per sample."
    identical = (ours == theirs).all(axis=0) if ours.shape == theirs.shape else np.zeros(len(shares), bool)

    rows = []
    numbers = np.array([*result, shares]).T.tolist()
    for index, name in enumerate(match.names[metric]):
        row: Row = {"metric": metric, "channel": name, "channel_index": index, "direction": way}
        row |= {"n": len(ours), "paired": is_paired, "reason": reason}
        row |= zip((*Difference._fields, "share_won"), numbers[index], strict=True)
        if only_ours[index] or only_theirs[index]:
            faults = f"Non-finite values: {our_faults[index]:,}, and {their_faults[index]:,} in the baseline."
            # What is left after dropping them would flatter the side that failed.
            row |= dict.fromkeys(Difference._fields)
            row |= {"mean": float(ours[:, index].mean()), "baseline_mean": float(theirs[:, index].mean())}
            verdict = (
                "worse" if not only_theirs[index] else "better" if not only_ours[index] else "not_comparable"
            )
            row |= {"verdict": verdict if way or unknown else "not_comparable", "reason": faults}
        elif our_faults[index] == len(ours):
            row |= {"verdict": "not_comparable", "reason": "Neither run has a finite value.", "p": None}
        elif why := _why_untested(row, bool(identical[index]), unknown, ours[:, index], theirs[:, index]):
            row |= {"verdict": "unclear", "reason": why, "p": None}
        elif our_faults[index]:
            row["n"] -= int(our_faults[index])
            row["reason"] = f"Left out: {plural(int(our_faults[index]), 'sample')}, non-finite in both runs."
        rows.append(row)
    return rows


def _why_untested(row: Row, identical: bool, unknown: bool, ours: Floats, theirs: Floats) -> str | None:
    has_zero_mean = row["baseline_mean"] == 0 or not abs(row["mean"]) > ROUNDING * abs(row["baseline_mean"])
    if identical or (has_zero_mean and not ours.any() and not theirs.any()):
        return "The values are identical."
    if row["direction"] is None:
        return unknown_direction([row["metric"]]) if unknown else "It is neither a loss nor a score."
    if np.isnan(row["p"]):
        return "An interval needs at least two independent values."
    for zeros, others in ((ours, theirs), (theirs, ours)) if has_zero_mean else ():
        # Counts of errors can reach zero; a measured error cannot.
        if row["direction"] == "lower" and not zeros.any() and others.all() and (others % 1).any():
            return "One run's errors are all exactly zero, which looks like a fault."
    return None
