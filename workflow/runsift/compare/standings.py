"""Where each run stands in its task: scores, best step, seed group and rank."""

import math
from array import array
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from runsift.compare.best_step import CheckpointChoice, choose, peak_alone
from runsift.compare.configs import Recipe, recipe_of
from runsift.compare.curve_grids import SMOOTH_OVER
from runsift.compare.logged import early_end, is_validation
from runsift.compare.memo import Memo
from runsift.compare.runs import Row, StoredRun
from runsift.compare.tasks import Task
from runsift.compare.threads import in_threads
from runsift.compare.wording import join_datasets
from runsift.digest import digest, digest_bytes

UNVERIFIED = "Only curve names and folders suggest that these runs share their validation data."
_ASSUMED_WHOLE = (
    "It has only a validation at step 0, which is taken as whole and not as a sanity check; "
    "`shards.sizes` settles that."
)
_CHOSEN_ON_TEST = "It has no validation, so its best step is chosen on the same data, which is optimistic."
_RANKED_BY_TEST = "It is ranked by a test metric, as it has no validation. No checkpoint is chosen by it."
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
    # The groups of its task that have several runs.
    seed_groups: list[list["Standing"]] = field(default_factory=list, repr=False)

    @property
    def peak_score(self) -> float | None:
        return None if self.choice.peak is None else self.scores[self.choice.peak]

    @property
    def best_score(self) -> float | None:
        return None if self.choice.step is None else self.scores[self.choice.step]

    @cached_property
    def last_step(self) -> int | None:
        return max(self.scores, default=None)

    @cached_property
    def diverged(self) -> bool:
        return self.run.blew_up or (self.last_step is not None and math.isnan(self.scores[self.last_step]))

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a comparison takes from it: what is stored, and what other runs have a say in."""
        run, names = self.run, (self.label, self.group_name)
        grids = [(split, grid.fingerprint) for split, grid in run.grids.items()]
        marks = self.choice.peak, self.choice.step, self.is_unverified, run.assumed_whole, len(run.collapsed)
        return digest(
            run.version,
            self.task.fingerprint,
            names,
            grids,
            marks,
            digest_bytes(array("d", self.scores.values()).tobytes()),
        )

    @property
    def is_unverified(self) -> bool:
        return not self.run.sharded and not self.run.config and len(self.task.runs) > len(self.group)

    @property
    def note(self) -> str | None:
        if self.best_score is not None:
            fault = "A loss collapsed to zero" if self.run.collapsed else "It diverged or turned non-finite"
            notes = [
                f"{fault}, so it ranks after the others." * self.diverged,
                _RANKED_BY_TEST * self.task.has_only_test,
                self.choice.note,
                self._smoothing,
                self._early_end,
                *self.doubts[:1],
                *(a.sentence for a in self.run.conventions.assumptions if a.about == "validation"),
                _ASSUMED_WHOLE * self.run.assumed_whole,
                *self._assumptions,
                _CHOSEN_ON_TEST * (self.run.is_evaluation_only and len(self.scores) > 1),
                _GAPS * self.run.valid.has_gaps,
                UNVERIFIED * self.is_unverified,
            ]
            return " ".join(filter(None, notes)) or None
        return " ".join(filter(None, [self._why_no_score(), self.choice.note]))

    @property
    def _smoothing(self) -> str | None:
        if not (self.task.primary and self.task.primary.is_smoothed):
            return None
        width = min(SMOOTH_OVER, self.run.series[self.task.keys[0]]["n"])
        return f"Its score is a running mean of {width} points, and no logged value." if width > 1 else None

    @property
    def _early_end(self) -> str | None:
        run, keys, settings = self.run, self.task.keys, self.task.settings
        if run.sharded or not keys or not is_validation(run, keys[0], settings):
            return None
        return early_end(run, keys[0], settings)

    @property
    def _assumptions(self) -> list[str]:
        """What was assumed of the evaluations or points that score it, each sentence once."""
        datasets = self.task.primary.datasets if self.task.primary else []
        found = (self.run.valid.assumptions.get((name, self.choice.step or 0)) for name in datasets)
        return list(dict.fromkeys(filter(None, found)))

    @cached_property
    def doubts(self) -> list[str]:
        steps = [step for step in (self.choice.peak, self.choice.step) if step is not None]
        datasets = self.task.primary.datasets if self.task.primary else []
        return [doubt for step in steps for doubt in self.run.valid.doubts_at(step, datasets)]

    def _why_no_score(self) -> str:
        grid = self.run.valid
        all_void = len(grid.void) == len(grid.channels)
        if self.task.primary and not all_void and (lacking := grid.void & self.task.primary.guarded):
            dataset, metric, name = min(lacking)
            return f"It has no finite value in {dataset}/{metric} channel {name}, where other runs have."
        if self.scores or (grid.complete_steps and all_void):
            return "Every validation has non-finite values."
        if grid.complete_steps and not self.task.primary:
            return " ".join(["None of its metrics is known as a loss or score.", *self.task.directions.notes])
        if grid.complete_steps and self.run.sharded and (absent := self.task.datasets - grid.names.keys()):
            return f"It was not evaluated on {join_datasets(absent)}."
        if self.run.sharded or self.task.primary:
            return f"It has no complete {'evaluation' if self.run.is_evaluation_only else 'validation'}."
        return (
            "None of its curves is known as a loss or score." if self.run.series else "It logged no metrics."
        )


def rank_task(task: Task, memo: Memo, with_checkpoints: bool = True) -> list[Standing]:
    """By the best score that each reached, and runs without a score last."""
    standings = []
    groups: dict[str, list[Standing]] = {}
    sign = task.primary.sign if task.primary else 1
    scores = {run: task.primary.scores(run.valid) if task.primary else {} for run in task.runs}
    firsts = [own[min(own)] for run, own in scores.items() if own and not run.blew_up]
    start = max(filter(math.isfinite, firsts), key=lambda score: sign * score, default=math.nan)
    choices = (
        in_threads(lambda r: choose(r, task, scores[r], start, memo), task.runs, lambda r: r.sharded)
        if with_checkpoints
        else [peak_alone(own, sign) for own in scores.values()]
    )
    for (run, own), choice in zip(scores.items(), choices, strict=True):
        recipe = recipe_of(run, task.settings.compare.ignored_keys)
        standing = Standing(run, task, recipe, own, choice)
        standing.group = groups.setdefault(standing.recipe.identity, [])
        standing.group.append(standing)
        standings.append(standing)
    standings.sort(key=lambda s: (1,) if s.peak_score is None else (0, s.diverged, sign * s.peak_score))
    seed_groups = [group for group in groups.values() if len(group) > 1]
    for rank, standing in enumerate(standings, 1):
        standing.rank = None if standing.best_score is None else rank
        standing.seed_groups = seed_groups
    return standings


def seeds_of(group: list[Standing], step: int) -> list[Standing]:
    """The group's sound runs that reached the step. A seed that was run twice counts once."""
    reached = [s for s in group if not s.diverged and s.last_step is not None and s.last_step >= step]
    reached.sort(key=lambda s: step in s.scores)
    return list({s.recipe.seed or s.run.id: s for s in reached}.values())


def group_step(group: list[Standing]) -> int | None:
    """The last step that half of its sound seeds reached, and two at least."""
    ends = sorted({s.last_step for s in group if s.last_step is not None}, reverse=True)
    total = len(seeds_of(group, ends[-1])) if ends else 0
    return next(
        (end for end in ends if total and len(seeds_of(group, end)) >= min(total, max(2, total / 2))), None
    )


def group_row(group: list[Standing]) -> Row:
    first = group[0]
    row: Row = {"task": first.task.name, "group": first.group_name, "runs": [s.run.id for s in group], "n": 0}
    step = group_step(group)
    if step is None or not first.task.primary:
        return row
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
