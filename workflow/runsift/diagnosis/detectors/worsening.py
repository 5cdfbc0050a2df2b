"""A series that gets worse and stays so: divergence, or overfitting if training still improves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from runsift.diagnosis.detector import Count, Factor, Flag, Positive, SeriesDetector, number
from runsift.diagnosis.series import Family, Place, Series
from runsift.diagnosis.trend import Trend, median, scatter, start_of_last_stretch
from runsift.problems import Severity

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run


_MIN_POINTS = 3
_TRAINING_LOSSES = 25
# Up to this factor a validation loss may rise by overfitting alone.
_OVERFIT_AT_MOST = 10
# The factors at which a GAN, RL or regulariser loss is mentioned, and warned of.
_MOVING_TARGET = (10, 1000)


@dataclass(frozen=True)
class Rise:
    """From the best level to the present one, in badness."""

    best: float
    best_index: int
    size: float
    threshold: float


def find_rise(trend: Trend, factor: float, sigmas: float) -> Rise | None:
    if trend.n_points < _MIN_POINTS or trend.end - trend.levels.min() < math.log(factor):
        return None
    # One lucky point of a noisy series is no level to return to.
    levels = trend.smooth if trend.width == 1 and trend.noise > math.log(factor) / 2 else trend.levels
    # The points that make up the end are no earlier level.
    index = int(np.argmin(levels[: -2 if trend.width == 1 else -1]))
    best = float(levels[index])
    noise = sigmas * max(trend.noise, trend.end_noise)
    if trend.n_points < 12:
        # So few points cannot tell noise from the rise itself.
        noise = min(noise, math.log(3)) if trend.n_points > 3 else math.log(3)
        if len(after := levels[index:]) > 3 and (np.diff(after) > 0).all():
            # The bend from falling to rising is no noise.
            noise = min(noise, sigmas * scatter(after))
    # A loss that has fallen by orders of magnitude wanders by larger factors.
    wander = min(0.1 * (float(levels[0]) - best), 6 * math.log(factor))
    threshold = max(math.log(factor), noise, wander)
    size = trend.end - best
    return Rise(best, index, size, threshold) if size > threshold else None


def onset_of(series: Series, rise: Rise) -> int:
    """The index of the point from which the series never came back near its best."""
    trend = series.trend
    near = rise.best + min(rise.size / 2, max(0.5 * rise.threshold, 2 * trend.noise))
    block = max(start_of_last_stretch(trend.levels > near) - 1, rise.best_index)
    start = block * trend.width
    stop = len(series.values) if block + 2 >= len(trend.levels) else start + 2 * trend.width
    # The split that leaves the most points below `near` before it, and above after it.
    middle = max(near, (rise.best + median(series.badness[max(start, stop - trend.width) : stop])) / 2)
    votes = np.cumsum(np.where(series.badness[start:stop] > middle, -1, 1))
    return min(start + int(np.argmax(votes)) + 1, len(series.values) - 1)


def overfits(series: Series, run: Run, rise: Rise) -> bool:
    """Whether it is a validation series that worsens, with most of its peers, while training improves."""
    if series.role.split != "valid" or series.role.moving_target or rise.size > math.log(_OVERFIT_AT_MOST):
        return False
    if series.family and not run.once(_most_worsen, series.family):
        return False
    best_step = int(series.trend.steps[rise.best_index])
    share = (best_step - series.steps[0]) / max(1, series.steps[-1] - series.steps[0])
    gains = []
    for training in run.training_losses[:_TRAINING_LOSSES]:
        steps = training.trend.steps
        # Where one counts epochs and the other steps, go by the share of the run.
        step = best_step if training.unit == series.unit else int(steps[0] + share * (steps[-1] - steps[0]))
        gains.append(training.trend.gain_since(step))
    return bool(gains) and median(np.array(gains)) > 0.01


def _most_worsen(run: Run, family: Family) -> bool:
    trends = [peer.trend for peer in run.families[family] if np.ptp(peer.trend.levels) > 0]
    return 2 * sum(bool(t.end - t.levels.min() > max(0.03, 3 * t.noise)) for t in trends) > len(trends)


def is_far_lead_time(series: Series, run: Run, rise: float) -> bool:
    """A forecast that stops predicting the mean gains at near lead times and loses at far ones."""
    if series.family is None or rise > math.log(5):
        return False
    return series.place in run.once(_far_lead_times, series.family)


def _far_lead_times(run: Run, family: Family) -> set[Place]:
    """Late channels that worsen along with their neighbour, where errors grow and early ones improve."""
    peers = [peer for peer in run.families[family] if np.ptp(peer.trend.levels) > 0]
    ends = np.array([peer.trend.end for peer in peers])
    rises = ends - [peer.trend.levels[0] for peer in peers]
    if len(peers) < 6 or (np.diff(ends) > 0).mean() < 0.8 or median(rises[: len(peers) // 4]) >= 0:
        return set()
    return {peers[i].place for i in range(len(peers) // 3, len(peers)) if rises[i - 1] > rises[i] / 2 > 0}


def _since_best(series: Series) -> int:
    return len(series.values) - 1 - int(np.argmin(series.badness))


@dataclass(frozen=True)
class Divergence(SeriesDetector):
    # How much worse than its best a loss must be. For a score or a single channel it is squared.
    factor: Factor = 1.25
    sigmas: Positive = 6

    rule = "divergence"
    kinds = ("loss", "score")
    min_points = _MIN_POINTS

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        is_loss = series.role.kind == "loss"
        alone = series.family is not None and not run.once(_most_worsen, series.family)
        factor = self.factor if is_loss and not alone else self.factor**2
        if series.role.moving_target:
            if not is_loss or not series.scale.logarithmic:
                return
            factor = max(factor, _MOVING_TARGET[0])
        rise = find_rise(series.trend, factor, self.sigmas)
        if rise is None:
            return
        too_sudden = _since_best(series) < Overfit.patience and rise.size > math.log(2)
        if not too_sudden and overfits(series, run, rise):
            return
        onset = onset_of(series, rise)
        step, value = int(series.steps[onset]), series.scale.value
        if step == series.steps[-1]:
            # Many points at the last step are batches of a test, not a trend.
            return
        severity, remark = self._weigh(series, run, rise, step, alone)
        message = (
            f"{series.label} {'rose' if is_loss else 'fell'} from {number(value(rise.best))} "
            f"to {number(series.trend.reached)}, starting at {series.at(onset)}, {remark}."
        )
        threshold = value(rise.best + rise.threshold)
        yield self.flag(series, severity, step, message, value=series.trend.reached, threshold=threshold)

    def _weigh(self, series: Series, run: Run, rise: Rise, step: int, alone: bool) -> tuple[Severity, str]:
        trend = series.trend
        if series.role.moving_target:
            if rise.size < math.log(_MOVING_TARGET[1]):
                return "info", "as a loss with a moving target may"
            return "warning", "which is a lot even for a loss with a moving target"
        if trend.end < trend.levels[0]:
            if run.rate_restarted(series, step):
                return "info", "when the learning rate was raised again"
            earlier = trend.smooth[: rise.best_index + 1]
            if rise.size < 2 * (earlier - np.minimum.accumulate(earlier))[len(earlier) // 5 :].max():
                return "info", "much as in an earlier swing that passed"
        if series.family and self.factor >= Divergence.factor:
            if is_far_lead_time(series, run, rise.size):
                return "info", "as far lead times may while near ones improve"
            if alone and rise.size < math.log(2):
                return "info", "which one of many channels may do while the others improve"
        grave = rise.size > math.log(3 if trend.end > trend.levels[0] else 10)
        return "error" if grave else "warning", "and has not come back"


@dataclass(frozen=True)
class Overfit(SeriesDetector):
    # How much worse than its best the validation series must be.
    factor: Factor = 1.1
    sigmas: Positive = 5
    # Evaluations since the best one.
    patience: Count = 3

    rule = "overfit"
    kinds = ("loss", "score")
    min_points = _MIN_POINTS

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        rise = find_rise(series.trend, self.factor, self.sigmas) if series.role.split == "valid" else None
        if rise is None or not overfits(series, run, rise):
            return
        best = int(np.argmin(series.badness))
        if _since_best(series) < self.patience or (best == 0 and series.role.kind == "score"):
            return
        step, end = int(series.steps[best]), series.trend.reached
        restarted = run.rate_restarted(series, int(series.steps[onset_of(series, rise)]))
        message = (
            f"{series.label} was best at {series.at(best)} ({number(series.values[best])}) "
            f"and has worsened to {number(end)} while the training loss improved."
        )
        threshold = series.scale.value(rise.best + rise.threshold)
        severity: Severity = "info" if restarted and rise.size < math.log(1.5) else "warning"
        yield self.flag(series, severity, step, message, value=end, threshold=threshold)
