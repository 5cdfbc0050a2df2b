"""Any two runs or recipes, compared by the code that fills the tables, with nothing written."""

import math
from typing import NamedTuple

from runsift.compare.baselines import Baseline, Pair
from runsift.compare.configs import differing_keys
from runsift.compare.memo import Memo
from runsift.compare.pairs import compare_pair
from runsift.compare.recipes import compare_recipes
from runsift.compare.runs import Row, load_runs
from runsift.compare.samples import read_samples
from runsift.compare.standings import Standing, rank_task
from runsift.compare.tasks import find_tasks
from runsift.problems import UsageError
from runsift.settings import Settings
from runsift.settings.compare import Alignment
from runsift.store.frames import scan_table
from runsift.store.layout import Layout

_OUTDATED = "The tables were made with other settings or another release, so their scores differ from these."


class Named(NamedTuple):
    """One run, or the runs of a recipe in the order of their ranks."""

    runs: list[str]
    is_recipe: bool


class Compared(NamedTuple):
    """A row of `pairs` with those of `comparisons`, or of `recipe_pairs` with `recipe_comparisons`."""

    over_seeds: bool
    row: Row
    cells: list[Row]
    # Each setting that differs, with the baseline's text and the other's.
    settings: list[tuple[str, str | None, str | None]]


def compare(layout: Layout, settings: Settings, a: Named, b: Named, at: Alignment) -> Compared:
    """`a` is the baseline. Two recipes are compared over their seeds, if each has two sound ones."""
    # The last build's cache is used, and never saved.
    memo = Memo(layout)
    read_samples.cache_clear()
    wanted = {*a.runs, *b.runs}
    standings = {
        standing.run.id: standing
        for task in find_tasks(load_runs(layout, memo), settings, memo)
        if any(run.id in wanted for run in task.runs)
        for standing in rank_task(task, memo, with_checkpoints=False)
    }
    stored = {row["run"]: row for row in scan_table(layout, "ranking").collect().iter_rows(named=True)}
    for name, standing in standings.items():
        row = stored.get(name, {})
        standing.label, standing.group_name = row.get("label") or name, row.get("group") or name
    baseline, run = (_median([standings[name] for name in side.runs]) for side in (a, b))
    if baseline is run or (baseline.group is run.group and (a.is_recipe or b.is_recipe)):
        raise UsageError(
            f"Both names stand for {run.label if a == b and not a.is_recipe else run.group_name}."
        )

    pair = Pair("", Baseline(baseline, "as it was named first"), run, at)
    recipes = compare_recipes(pair, memo)
    notes = [_OUTDATED] * any(_has_moved(s, stored.get(s.run.id, {})) for s in (baseline, run))
    over_seeds = bool(recipes and a.is_recipe and b.is_recipe)
    if recipes and over_seeds:
        names = {"task": run.task.name, "baseline_group": baseline.group_name, "group": run.group_name}
        row, cells = recipes
    else:
        names = {"baseline": baseline.run.id, "run": run.run.id}
        found = compare_pair(pair, recipes.row if recipes else None, memo)
        row, cells = found["pairs"][0], found["comparisons"]
        notes += [
            f"With no test over seeds here, {one.group_name} is taken at its median run, {one.label}."
            for side, one in ((a, baseline), (b, run))
            if side.is_recipe
        ]
    recipes_alone = (s.recipe._replace(seeds={}) if over_seeds else s.recipe for s in (baseline, run))
    return Compared(
        over_seeds,
        row | names | {"notes": notes + row["notes"]},
        [cell | names for cell in cells],
        [
            (key, baseline.run.params.get(key), run.run.params.get(key))
            for key in differing_keys(recipes_alone)
        ],
    )


def _median(seeds: list[Standing]) -> Standing:
    """The best seed would flatter its recipe."""
    scored = [seed for seed in seeds if seed.rank] or seeds
    return scored[len(scored) // 2]


def _has_moved(standing: Standing, stored: Row) -> bool:
    if standing.last_step is None or stored.get("last_score") is None:
        return (standing.last_step is None) != (stored.get("last_score") is None)
    score = standing.scores[standing.last_step]
    return math.isfinite(score) and not math.isclose(score, stored["last_score"])
