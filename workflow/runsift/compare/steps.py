"""The steps at which two runs are compared."""

from typing import NamedTuple

import numpy as np

from runsift.compare.configs import global_batch
from runsift.compare.runs import CURVES
from runsift.compare.standings import Standing
from runsift.settings.compare import Alignment

# Counts of training samples this close are taken as equal.
_TOLERANCE = 0.02


class Steps(NamedTuple):
    """`by_split` holds the run's step and the baseline's."""

    at: Alignment
    by_split: dict[str, tuple[int, int]]
    notes: list[str]


def choose_steps(run: Standing, baseline: Standing, at: Alignment) -> Steps:
    batches = global_batch(run.run), global_batch(baseline.run)
    in_steps = run.run.step_unit == baseline.run.step_unit == "step"
    notes = []
    if reason := _why_not_at(at, run, baseline, batch_unknown=in_steps and not all(batches)):
        at = "common_step"
        notes.append(reason)
    rates = (batches[0] or 1, batches[1] or 1) if at == "samples_seen" and in_steps else (1, 1)

    by_split: dict[str, tuple[int, int]] = {}
    for split in (split for split in run.run.splits if split in baseline.run.grids):
        name = "valid" if split == CURVES else split
        ours, theirs = run.run.grids[split].complete_steps, baseline.run.grids[split].complete_steps
        if split == run.run.split and run.task is baseline.task and run.scores and baseline.scores:
            ours, theirs = list(run.scores), list(baseline.scores)
        if not ours or not theirs:
            continue
        if at == "best":
            # The test split follows the choice made on validation, where it was run at that step.
            own, other = run.choice.peak, baseline.choice.peak
            steps = (own if own in ours else ours[-1], other if other in theirs else theirs[-1])
            if steps != (own, other):
                notes.append(f"The {name} split was not run at the best steps, so its last ones are used.")
        elif run.run.is_stepless or baseline.run.is_stepless:
            steps = ours[-1], theirs[-1]
            if any(steps):
                notes.append(f"One of them has no steps, so the other's last {name} evaluation is used.")
        else:
            steps, level = _align(ours, theirs, rates)
            if not level:
                what = "step" if rates == (1, 1) else "number of training samples"
                notes.append(
                    f"They share no {what} with a complete evaluation of the {name} split, so step "
                    f"{steps[0]:,} is set against the baseline's {steps[1]:,}."
                )
        by_split[split] = steps

    if at == "best":
        notes.append(
            "Each run is at the step that did best on the same validation data, so those numbers are "
            "optimistic, more so for the run that had more steps to choose from."
        )
    if in_steps and by_split:
        notes += _batch_notes(run, baseline, batches, next(iter(by_split.values())), at)
    return Steps(at, by_split, notes)


def _why_not_at(at: Alignment, run: Standing, baseline: Standing, batch_unknown: bool) -> str | None:
    if at == "best" and (run.choice.peak is None or baseline.choice.peak is None):
        return "One of them has no best step, so they are compared at a common one."
    if at == "samples_seen" and batch_unknown:
        return "A global batch size is not in the config, so steps are aligned instead of samples."
    return None


def _align(ours: list[int], theirs: list[int], rates: tuple[int, int]) -> tuple[tuple[int, int], bool]:
    """The last steps at which both have come equally far, or else the nearest to the shorter run's end."""
    a, b = np.array(ours, float) * rates[0], np.array(theirs, float) * rates[1]
    nearest = np.searchsorted((b[1:] + b[:-1]) / 2, a)
    level = np.abs(a - b[nearest]) <= (0 if rates[0] == rates[1] else _TOLERANCE) * np.abs(a)
    # Untrained models have nothing to tell.
    level &= (a != 0) | (len(a) == 1) | (len(b) == 1)
    if level.any():
        last = np.flatnonzero(level)[-1]
        return (ours[last], theirs[nearest[last]]), True
    end = min(a[-1], b[-1])
    return (ours[np.abs(a - end).argmin()], theirs[np.abs(b - end).argmin()]), False


def _batch_notes(
    run: Standing,
    baseline: Standing,
    batches: tuple[int | None, int | None],
    steps: tuple[int, int],
    at: Alignment,
) -> list[str]:
    ours, theirs = batches
    if ours and theirs:
        advice = "; `compare.at: samples_seen` evens that out" if at == "common_step" else ""
        seen = f"{ours * steps[0]:,} training samples against {theirs * steps[1]:,}"
        return [f"Global batch sizes differ ({ours:,} against {theirs:,}): it has seen {seen}{advice}."] * (
            ours != theirs
        )
    ranks = run.run.world_size, baseline.run.world_size
    if all(ranks) and ranks[0] != ranks[1]:
        return [
            f"It ran on {ranks[0]} ranks and the baseline on {ranks[1]}, so global batch sizes may differ."
        ]
    return []
