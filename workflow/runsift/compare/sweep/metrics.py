"""A run's value of each of its metrics, at the step of its best score."""

import numpy as np

from runsift.compare.logged import role_of
from runsift.compare.runs import CURVES
from runsift.compare.standings import Standing
from runsift.compare.tasks import Task
from runsift.roles import Direction


def score_key(task: Task) -> str:
    """The name of the metric that is the score, or `score` if it is made of several or of a part of one."""
    assert task.primary
    dataset, metric, _ = task.primary.channels[0]
    first = task.runs[0]
    width = len(first.valid.names.get(dataset, {}).get(metric, ()))
    return _key(first.split, dataset, metric) if len(task.primary.channels) == 1 and width <= 1 else "score"


def metrics_of(seed: Standing) -> dict[str, tuple[float, Direction | None]]:
    """Each key's value and direction. A metric of several channels is their mean.

    A split that was not evaluated at the best step is taken at its last.
    """
    task, run, found = seed.task, seed.run, {}
    for split in run.splits:
        grid = run.grids[split]
        if not grid.complete_steps:
            continue
        peak = seed.choice.peak
        step = peak if peak is not None and peak in grid.complete_steps else grid.complete_steps[-1]
        means: dict[tuple[str, str], list[float]] = {}
        row = grid.means[grid.steps.searchsorted(step)].tolist()
        for channel, mean in zip(grid.channels, row, strict=True):
            if channel not in grid.void:
                means.setdefault(channel[:2], []).append(mean)
        for (dataset, metric), values in means.items():
            way = _direction(seed, metric) if split == CURVES else task.directions.of(metric)
            found[_key(split, dataset, metric)] = (sum(values) / len(values), way)
    for key, curve in run.series.items():
        is_final_test = curve["n"] == 1 and role_of(run, key, task.settings).split == "test"
        if is_final_test and (way := _direction(seed, key)):
            found.setdefault(key, (np.nan if curve["last"] is None else curve["last"], way))
    return found


def _direction(seed: Standing, key: str) -> Direction | None:
    kind = role_of(seed.run, key, seed.task.settings).kind
    return "lower" if kind == "loss" else "higher" if kind == "score" else None


def _key(split: str, dataset: str, metric: str) -> str:
    return metric if split == CURVES else "/".join([split] * (split != "valid") + [dataset, metric])
