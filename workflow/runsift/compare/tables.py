"""Ranking and comparing all runs, from the store alone."""

from itertools import chain

import polars as pl

from runsift.compare.baselines import Baseline, default_baselines, plan_pairs
from runsift.compare.configs import differing_keys
from runsift.compare.labels import label_runs
from runsift.compare.memo import Helper, Memo
from runsift.compare.pair_rows import PairRows
from runsift.compare.pairs import change
from runsift.compare.runs import Row, load_runs
from runsift.compare.samples import read_samples
from runsift.compare.standings import Standing, group_row, rank_task
from runsift.compare.sweep import Sweep
from runsift.compare.tasks import find_tasks
from runsift.problems import Problem
from runsift.settings import Settings
from runsift.store.frames import write_table
from runsift.store.layout import Layout
from runsift.store.schemas.compare import TABLES

# Here NaN says that the run's values are not finite. Anywhere else, what is not known is null.
_KEEPS_NAN = {"score", "last_score", "mean", "baseline_mean", "value", "baseline_value"}


def build(
    layout: Layout, settings: Settings, helper: Helper | None = None
) -> list[tuple[str | None, Problem]]:
    """Write every table of this stage. Raises `UsageError` if `baseline` names no single run."""
    memo = Memo(layout, helper)
    read_samples.cache_clear()
    tasks = find_tasks(load_runs(layout, memo), settings, memo)
    ranked = [rank_task(task, memo) for task in tasks]
    sweeps = [Sweep(standings, memo) for standings in ranked]
    label_runs(sweeps)
    baselines = default_baselines(ranked, settings)
    pairs, problems = plan_pairs(ranked, baselines, settings)

    tables: dict[str, list[Row]] = {name: [] for name in TABLES}
    for found in chain((_task_rows(sweep, baselines) for sweep in sweeps), PairRows(memo).of(pairs)):
        for name, rows in found.items():
            tables[name] += rows
    for name, rows in tables.items():
        columns = {column: [row.get(column) for row in rows] for column in TABLES[name]}
        frame = pl.DataFrame(columns, schema=TABLES[name], strict=False)
        unknown = pl.selectors.float() - pl.selectors.by_name(_KEEPS_NAN, require_all=False)
        write_table(layout, name, frame.with_columns(unknown.fill_nan(None)))
    memo.save()

    scored = [task.primary for task in tasks if task.primary]
    if settings.compare.primary and scored and not any(primary.from_setting for primary in scored):
        message = (
            "`compare.primary` matches no loss or score outside the test split, so the default is used. "
            "If the name is right, list it under `metrics.lower_is_better` or `metrics.higher_is_better`."
        )
        problems.append(Problem(None, message))
    notes = dict.fromkeys(note for task in tasks for note in task.directions.notes)
    problems += [Problem(None, note, "info") for note in notes]
    return [(None, problem) for problem in problems]


def _task_rows(sweep: Sweep, baselines: dict[Standing, Baseline]) -> dict[str, list[Row]]:
    standings = sweep.standings
    keys = differing_keys(standing.recipe for standing in standings)
    groups = {standing.group_name: standing.group for standing in standings}
    return {
        "ranking": [_ranking_row(s, baselines.get(s)) | {"differing_keys": keys} for s in standings],
        "scores": [
            {"run": s.run.id, "step": step, "score": v} for s in standings for step, v in s.scores.items()
        ],
        "groups": [group_row(group) for group in groups.values()],
        "checkpoints": [row for standing in standings for row in standing.choice.rows],
        **sweep.rows(),
    }


def _ranking_row(standing: Standing, baseline: Baseline | None) -> Row:
    task, choice, last = standing.task, standing.choice, standing.last_step
    reference = baseline.standing.peak_score if baseline and baseline.standing.task is task else None
    peak = standing.peak_score
    curves = task.primary.channels if task.keys and task.primary else []
    return {
        "run": standing.run.id,
        "task": task.name,
        "label": standing.label,
        "group": standing.group_name,
        "rank": standing.rank,
        "primary_metric": task.primary and task.primary.words,
        "direction": task.primary and task.primary.direction,
        "key": curves[0].metric if len(curves) == 1 else None,
        "step_unit": standing.run.step_unit,
        "best_step": choice.step,
        "best_score": standing.best_score,
        "peak_step": choice.peak,
        "peak_score": peak,
        "score_note": task.score_note,
        "tied_steps": choice.tied,
        "last_step": last,
        "last_score": None if last is None else standing.scores[last],
        "checkpoint": choice.path,
        "diverged": standing.diverged,
        "baseline": baseline and baseline.standing.run.id,
        "baseline_reason": baseline and baseline.sentence,
        "gap": None if peak is None or reference is None else change(peak, reference)["relative"],
        "note": standing.note,
        "doubt": standing.run.doubt,
        "stepless": standing.run.is_stepless,
    }
