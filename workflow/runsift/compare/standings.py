"""Where each run stands in its task: scores, best step, seed group and rank."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from runsift.compare.best_step import CheckpointChoice, choose
from runsift.compare.configs import Recipe, recipe_of
from runsift.compare.memo import Memo
from runsift.compare.runs import Row, StoredRun
from runsift.compare.tasks import Task
from runsift.settings import Settings

UNVERIFIED = "Only curve names and folders suggest that these runs share their validation data."
_GAPS = "The score leaves out samples that have no finite value in any run at any step."


@dataclass(eq=False)
class Standing:
    """A run with its scores, checkpoint, seed group and rank."""

    run: StoredRun
    task: Task
    recipe: Recipe
    scores: dict[int, float]
    choice: CheckpointChoice
    rank: int | None = None
    label: str = ""
    group_name: str = ""
    # The runs of its seed group, itself included.
    group: list["Standing"] = field(default_factory=list, repr=False)

    @property
    def best_score(self) -> float | None:
        return None if self.choice.step is None else self.scores[self.choice.step]

    @cached_property
    def last_step(self) -> int | None:
        return max(self.scores, default=None)

    @cached_property
    def diverged(self) -> bool:
        return self.run.blew_up or (self.last_step is not None and math.isnan(self.scores[self.last_step]))

    @property
    def is_unverified(self) -> bool:
        return not self.run.sharded and not self.run.params and len(self.task.runs) > len(self.group)

    @property
    def note(self) -> str | None:
        if self.best_score is not None:
            fault = "A loss collapsed to zero" if self.run.collapsed else "It diverged or turned non-finite"
            notes = [
                f"{fault}, so it ranks after the others." * self.diverged,
                self.choice.note,
                _GAPS * self.run.valid.has_gaps,
                UNVERIFIED * self.is_unverified,
            ]
            return " ".join(filter(None, notes)) or None
        grid = self.run.valid
        all_void = len(grid.void) == len(grid.channels)
        if self.task.primary and not all_void and (lacking := grid.void & self.task.primary.guarded):
            dataset, metric, name = min(lacking)
            return f"It has no finite value in {dataset}/{metric} channel {name}, where other runs have."
        if self.scores or (grid.complete_steps and all_void):
            return "Every validation has non-finite values."
        if self.run.sharded or self.task.primary:
            return "It has no complete validation."
        return (
            "None of its curves is known as a loss or score." if self.run.series else "It logged no metrics."
        )


def rank_task(task: Task, settings: Settings, memo: Memo) -> list[Standing]:
    """Best first, and runs without a score last."""
    standings = []
    groups: dict[str, list[Standing]] = {}
    for run in task.runs:
        scores = task.primary.scores(run.valid) if task.primary else {}
        choice = choose(run, task.primary, scores, settings, memo)
        standing = Standing(run, task, recipe_of(run, settings.compare.ignored_keys), scores, choice)
        standing.group = groups.setdefault(standing.recipe.identity, [])
        standing.group.append(standing)
        standings.append(standing)
    sign = task.primary.sign if task.primary else 1
    standings.sort(key=lambda s: (1,) if s.best_score is None else (0, s.diverged, sign * s.best_score))
    for rank, standing in enumerate(standings, 1):
        standing.rank = None if standing.best_score is None else rank
    return standings


def seeds_of(group: list[Standing], step: int) -> list[Standing]:
    """The group's sound runs that reached the step. A seed that was run twice counts once."""
    reached = [s for s in group if not s.diverged and s.last_step is not None and s.last_step >= step]
    reached.sort(key=lambda s: step in s.scores)
    return list({s.recipe.seed or s.run.id: s for s in reached}.values())


def group_row(group: list[Standing]) -> Row:
    """At the last step that half of its seeds reached, and two at least."""
    first = group[0]
    row: Row = {"task": first.task.name, "group": first.group_name, "runs": [s.run.id for s in group], "n": 0}
    ends = sorted({s.last_step for s in group if s.last_step is not None}, reverse=True)
    total = len(seeds_of(group, ends[-1])) if ends else 0
    if not total or not first.task.primary:
        return row
    step = next(end for end in ends if len(seeds_of(group, end)) >= min(total, max(2, total / 2)))
    pick = min if first.task.primary.sign > 0 else max
    so_far = [
        [v for at, v in s.scores.items() if at <= step and math.isfinite(v)] for s in seeds_of(group, step)
    ]
    best = [pick(values) for values in so_far if values]
    spread = float(np.std(best, ddof=1)) if len(best) > 1 else None
    return row | {
        "step": step,
        "n": len(best),
        "mean": sum(best) / len(best),
        "std": spread,
        "min": min(best),
        "max": max(best),
    }
