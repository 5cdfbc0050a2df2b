"""Which way each metric of a task is better: by the settings, the tool, the name, or else its course."""

from dataclasses import dataclass

import numpy as np

from runsift import roles
from runsift.compare.grid import Grid
from runsift.compare.inference import Floats
from runsift.compare.runs import StoredRun
from runsift.compare.wording import join_names
from runsift.roles import Direction
from runsift.settings import Settings

# A course shows a direction if Kendall's trend over all runs is so many standard errors from none,
_TREND_Z = 2.0
# this share of the runs agree,
_AGREEMENT = 0.8
# and the metric moved by this share of its first value.
_SMALLEST_MOVE = 0.01
_MOST_STEPS = 12


@dataclass(frozen=True)
class Directions:
    # The user's settings, with the directions that tools stated or that were inferred.
    settings: Settings
    inferred: dict[str, Direction]
    unknown: list[str]

    def of(self, metric: str) -> Direction | None:
        return roles.direction(metric, self.settings.metrics)

    @property
    def notes(self) -> list[str]:
        notes = []
        for way, moved, other in (("higher", "rose", "lower"), ("lower", "fell", "higher")):
            if names := [metric for metric, found in self.inferred.items() if found == way]:
                notes.append(
                    f"{way.capitalize()} is taken as better for {join_names(names, 'metric')}, which {moved} "
                    f"during training. If that is wrong, set `metrics.{other}_is_better: [{names[0]}]`."
                )
        return [*notes, unknown_direction(self.unknown)] if self.unknown else notes


def unknown_direction(metrics: list[str]) -> str:
    return (
        f"It is not known which way is better for {join_names(metrics, 'metric')}: set "
        f"`metrics.higher_is_better: [{metrics[0]}]` or `metrics.lower_is_better: [{metrics[0]}]`."
    )


def find_directions(runs: list[StoredRun], settings: Settings) -> Directions:
    grids = [grid for run in runs for grid in run.grids.values()]
    said = {pair for grid in grids for pair in grid.directions}
    # Tools that contradict each other say nothing.
    stated = {name: way for name, way in said if {(name, "lower"), (name, "higher")} - said}
    known = Directions(_with(settings, stated), {}, [])
    metrics = sorted({channel.metric for grid in grids for channel in grid.channels})
    unknown = [metric for metric in metrics if roles.is_unknown(metric, known.settings.metrics)]
    learning = [run.valid for run in runs if unknown and not run.blew_up and not _worsened(run.valid, known)]
    inferred = {
        metric: way for metric in unknown if (way := trend([_course(grid, metric) for grid in learning]))
    }
    return Directions(_with(known.settings, inferred), inferred, [m for m in unknown if m not in inferred])


def trend(courses: list[Floats]) -> Direction | None:
    """The way that a metric moved, if its runs leave no doubt. Each course holds steps by channels."""
    courses = [course for course in courses if len(course) > 1 and course.size]
    if not courses:
        return None
    concordance = np.array([_concordance(course) for course in courses])
    variance = sum(n * (n - 1) * (2 * n + 5) / 18 for n in map(len, courses))
    sign = np.sign(concordance.sum())
    moved = [np.median(sign * (c[-1] - c[0]) - _SMALLEST_MOVE * np.abs(c[0])) > 0 for c in courses]
    agreement = np.mean((np.sign(concordance) == sign) & moved)
    if abs(concordance.sum()) < _TREND_Z * np.sqrt(variance) or agreement < _AGREEMENT:
        return None
    return "higher" if sign > 0 else "lower"


def _with(settings: Settings, found: dict[str, Direction]) -> Settings:
    return settings.model_copy(update={"metrics": roles.with_directions(settings.metrics, found)})


def _course(grid: Grid, metric: str) -> Floats:
    """Its means at up to twelve complete steps, in the channels that are finite and not constant."""
    means = grid.take([channel for channel in grid.channels if channel.metric == metric])[0][grid.complete]
    means = means[np.linspace(0, len(means) - 1, min(len(means), _MOST_STEPS)).astype(int)]
    return np.asarray(means[:, np.isfinite(means).all(axis=0) & (means != means[:1]).any(axis=0)])


def _concordance(course: Floats) -> float:
    """Kendall's S: pairs of steps that rose less those that fell, averaged over channels."""
    earlier, later = np.triu_indices(len(course), 1)
    return float(np.sign(course[later] - course[earlier]).sum() / max(course.shape[1], 1))


def _worsened(grid: Grid, known: Directions) -> bool:
    """Whether the metrics of known direction got worse on balance, as in a run that overfits."""
    signs = {"lower": -1, "higher": 1, None: 0}
    metrics = {channel.metric for channel in grid.channels}
    return sum(signs[known.of(metric)] * _concordance(_course(grid, metric)) for metric in metrics) < 0
