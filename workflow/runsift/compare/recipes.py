"""One recipe against another over their seeds: the rows of `recipe_pairs` and `recipe_comparisons`."""

import math
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

import numpy as np

from runsift.compare.baselines import Pair
from runsift.compare.conclusion import conclude_recipes
from runsift.compare.configs import global_batch
from runsift.compare.curve_grids import validation_curves
from runsift.compare.directions import unknown_direction
from runsift.compare.grid import Channel, Grid
from runsift.compare.inference import ALPHA, Floats, holm
from runsift.compare.logged import role_of
from runsift.compare.memo import Memo
from runsift.compare.runs import CURVES, Row
from runsift.compare.seeds import SeedTest, seeds_needed, typical_std, welch
from runsift.compare.standings import UNVERIFIED, Standing, group_step, seeds_of
from runsift.compare.tasks import Task
from runsift.compare.wording import join_names

# A seed counts if it came this share of its group's way. One that may have stopped early by choice
# needs less than one that was cut off or is still running.
_ENOUGH = {"running": 0.9, "crashed": 0.9, "stalled": 0.9}
_ENOUGH_IF_ENDED = 0.5
_NO_SPREAD = "The seeds give identical values, so they tell nothing about seed noise."

# The seeds of one side, each with the step at which it is taken.
Side = dict[Standing, int]


class RecipeComparison(NamedTuple):
    row: Row
    cells: list[Row]


def compare_recipes(pair: Pair, memo: Memo) -> RecipeComparison | None:
    """The seed groups of the pair's two runs. None unless each has two sound seeds."""
    run, baseline = pair.standing, pair.baseline.standing
    task = run.task
    if task is not baseline.task or not task.primary or run.group is baseline.group:
        return None
    groups = run.group, baseline.group
    at, (ours, theirs) = _choose_steps([_counted(group) for group in groups], pair.at)
    if min(len(ours), len(theirs)) < 2:
        return None

    scores = [np.array([[seed.scores[step]] for seed, step in side.items()]) for side in (ours, theirs)]
    row: Row = _rows(welch(*scores), *scores)[0] | {"direction": task.primary.direction}
    doubts = [
        doubt
        for side in (ours, theirs)
        for seed, step in side.items()
        for doubt in seed.run.valid.doubts_at(step, task.primary.datasets)
    ]
    row["reason"] = doubts[0] if doubts else _NO_SPREAD if math.isnan(row["p"]) else None
    _judge(row, row["p"], groups)
    splits = dict.fromkeys([*run.run.splits, CURVES])
    cells = [cell for split in splits for cell in _cells(task, split, ours, theirs, memo)]
    p = np.array([math.nan if cell["reason"] else cell["p"] for cell in cells])
    for cell, adjusted in zip(cells, holm(p, np.ones(len(p))).tolist(), strict=True):
        _judge(cell, adjusted, groups)
        if [cell["identity"]] == [(run.run.split, *channel) for channel in task.primary.channels]:
            cell |= {name: row[name] for name in ("verdict", "p_adjusted", "reason")}

    counts = Counter(cell["verdict"] for cell in cells)
    row |= {f"n_{verdict}": counts[verdict] for verdict in ("better", "worse", "unclear")}
    row |= {"at": at, "step": _shared_step(ours), "baseline_step": _shared_step(theirs)}
    row |= {"runs": [s.run.id for s in ours], "baseline_runs": [s.run.id for s in theirs]}
    if row["verdict"] == "unclear" and not row["reason"]:
        needed = seeds_needed(row["diff"], typical_std(scores))
        row["seeds_needed"] = needed and max(needed, min(len(ours), len(theirs)) + 1)
    row["notes"] = _notes(groups, ours | theirs, at) + [UNVERIFIED] * run.is_unverified
    row["conclusion"] = conclude_recipes(row, run, baseline)
    return RecipeComparison(row, cells)


def _counted(group: list[Standing]) -> list[Standing]:
    step = group_step(group)
    if step is None:
        return []
    far = [s for s in group if (s.last_step or 0) >= _ENOUGH.get(s.run.status or "", _ENOUGH_IF_ENDED) * step]
    return seeds_of(sorted(far, key=lambda seed: seed.last_step or 0), -1)


def _choose_steps(sides: list[list[Standing]], at: str) -> tuple[str, list[Side]]:
    """The last step that all seeds have; else each one's last before the shortest one's end."""
    seeds = [seed for side in sides for seed in side]
    if not all(sides) or at == "best":
        return at, [{s: s.choice.peak for s in side if s.choice.peak is not None} for side in sides]
    batches = {seed: global_batch(seed.run) or 0 for seed in seeds} if at == "samples_seen" else {}
    if not (batches and all(batches.values()) and seeds[0].run.step_unit == "step"):
        at, batches = "common_step", dict.fromkeys(seeds, 1)
    progress = {seed: [step * batches[seed] for step in seed.scores] for seed in seeds}
    end = min(steps[-1] for steps in progress.values())
    shared = max(set.intersection(*map(set, progress.values())), default=-1)
    end = shared if 2 * shared >= end else end
    steps = {seed: list(seed.scores)[max(bisect_right(progress[seed], end) - 1, 0)] for seed in seeds}
    return at, [{s: steps[s] for s in side if math.isfinite(s.scores[steps[s]])} for side in sides]


def _shared_step(side: Side) -> int | None:
    steps = set(side.values())
    return steps.pop() if len(steps) == 1 else None


def _cells(task: Task, split: str, ours: Side, theirs: Side, memo: Memo) -> list[Row]:
    """A split other than the score's is taken at the same step, or else at each seed's last."""
    beside_samples = split == CURVES and task.runs[0].sharded
    grids = {
        seed: validation_curves(seed.run, task.settings, memo)
        if beside_samples
        else seed.run.grids.get(split) or Grid()
        for seed in ours | theirs
    }
    first, channels = next(
        ((seed.run, grids[seed].channels) for seed in ours if grids[seed].channels), (None, [])
    )
    if first is None:
        return []
    doubts: dict[str, str] = {}

    def values(side: Side) -> Floats:
        rows = []
        for seed, step in side.items():
            grid = grids[seed]
            if beside_samples:
                # Some trainers log a validation one step before the one that names its files.
                step -= step not in grid.steps
            elif step not in grid.complete_steps:
                step = max(grid.complete_steps, default=step)
            rows.append(grid.at(step, channels))
            doubts.update({dataset: text for (dataset, at), text in grid.doubts.items() if at == step})
        return np.array(rows)

    sides = values(ours), values(theirs)
    cells, indices = [], Counter[tuple[str, str]]()
    for channel, cell in zip(channels, _rows(welch(*sides), *sides), strict=True):
        cell |= {"identity": (split, *channel), "metric": channel.metric}
        cell["direction"] = task.directions.of(channel.metric)
        if split == CURVES:
            role = role_of(first, channel.metric, task.settings)
            direction = "lower" if role.kind == "loss" else "higher"
            cell |= {"split": role.split, "key": channel.metric, "direction": direction}
        else:
            where = {"split": split, "dataset": channel.dataset, "channel": channel.name}
            cell |= where | {"channel_index": indices[channel[:2]]}
            indices[channel[:2]] += 1
        cell["reason"] = doubts.get(channel.dataset) or _why_untested(task, channel, cell)
        cells += [cell] * (min(cell["n"], cell["baseline_n"]) > 1)
    return cells


def _why_untested(task: Task, channel: Channel, cell: Row) -> str | None:
    if channel.metric in task.directions.unknown:
        return unknown_direction([channel.metric])
    if cell["direction"] is None:
        return "It is neither a loss nor a score."
    return _NO_SPREAD if math.isnan(cell["p"]) else None


@np.errstate(all="ignore")
def _rows(test: SeedTest, ours: Floats, theirs: Floats) -> list[Row]:
    size = np.where(test.baseline_mean == 0, np.nan, np.abs(test.baseline_mean))
    columns = test._asdict() | {
        "relative": test.diff / size,
        "relative_low": test.ci_low / size,
        "relative_high": test.ci_high / size,
        "n": np.isfinite(ours).sum(axis=0),
        "baseline_n": np.isfinite(theirs).sum(axis=0),
    }
    return [
        dict(zip(columns, row, strict=True))
        for row in zip(*(c.tolist() for c in columns.values()), strict=True)
    ]


def _judge(row: Row, p: float, groups: tuple[list[Standing], list[Standing]]) -> None:
    """Leaving out the seeds that diverged flatters a recipe, so it cannot win."""
    row |= {"p_adjusted": p, "verdict": "unclear"}
    if p < ALPHA and not row["reason"]:
        gained = (row["diff"] < 0) == (row["direction"] == "lower")
        winner = groups[0] if gained else groups[1]
        if any(seed.diverged for seed in winner):
            row["reason"] = f"Only the seeds of {winner[0].group_name} that did not diverge are ahead."
        else:
            row["verdict"] = "better" if gained else "worse"


def _notes(groups: tuple[list[Standing], list[Standing]], used: Side, at: str) -> list[str]:
    counted = {(seed.group_name, seed.recipe.seed) for seed in used if seed.recipe.seed}
    out = [s for group in groups for s in group if s not in used]
    diverged = [seed.label for seed in out if seed.diverged]
    short = [s.label for s in out if not s.diverged and (s.group_name, s.recipe.seed) not in counted]
    return [
        f"Left out for {why}: {join_names(labels, 'run')}."
        for why, labels in (("diverging", diverged), ("not coming far enough", short))
        if labels
    ] + ["Each seed is at the step that did best on the same data, which is optimistic."] * (at == "best")
