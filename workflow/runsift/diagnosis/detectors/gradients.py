"""Gradient norms that leave their bounds and stay outside."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from runsift.diagnosis.detector import Factor, Flag, Positive, SeriesDetector, number
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import longest_stretch, median
from runsift.problems import Severity
from runsift.roles import is_total

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run

_LASTING = 3
# With no ceiling set, a norm is too large at this many times the best loss, or this much if that is below 1.
_CEILING_PER_LOSS = 1e4


@dataclass(frozen=True)
class GradientExploding(SeriesDetector):
    # Growth over the usual level so far.
    factor: Factor = 100
    ceiling: Positive | None = None

    rule = "gradient_exploding"
    kinds = ("gradient",)

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        values, trend = series.values, series.trend
        # Norms may start tiny and grow through the warm-up, or start huge and settle.
        early = trend.levels[: max(3, len(trend.levels) // 4)]
        usual = series.scale.value(min(median(early), median(trend.levels)))
        bound = min(self.factor * usual, self.ceiling or math.inf)
        if self.ceiling is None and values[-1] > _CEILING_PER_LOSS and trend.overall_gain[0] < math.log(2):
            best_losses = [loss.trend.scale.value(loss.trend.levels.min()) for loss in run.training_losses]
            bound = min(bound, _CEILING_PER_LOSS * max([1.0, *best_losses]))
        above = values > bound
        if not above.any():
            return
        overflowed = series.nonfinite[-1] > 0 and above[-1]
        if overflowed or (
            len(values) >= _LASTING and series.scale.value(trend.end) > bound and above[-_LASTING:].sum() > 1
        ):
            onset = _onset(above)
            top = values[onset:].max()
            message = (
                f"{series.label} has been above {number(bound)} since {series.at(onset)}, "
                f"and reached {number(top)}."
            )
            severity: Severity = "error" if top > 10 * bound else "warning"
            yield self.flag(series, severity, int(series.steps[onset]), message, value=top, threshold=bound)
        elif self.ceiling is not None and values.max() > self.ceiling:
            onset, top = int(np.argmax(values > self.ceiling)), values.max()
            message = (
                f"{series.label} briefly went above {number(self.ceiling)} at {series.at(onset)}, "
                f"up to {number(top)}."
            )
            yield self.flag(
                series, "info", int(series.steps[onset]), message, value=top, threshold=self.ceiling
            )


@dataclass(frozen=True)
class GradientVanishing(SeriesDetector):
    # Shrinkage from the level of the run's first quarter.
    factor: Factor = 1e4
    floor: Positive = 1e-7

    rule = "gradient_vanishing"
    kinds = ("gradient",)
    min_points = _LASTING

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        levels = series.trend.levels
        bound = max(self.floor, series.scale.value(median(levels[: max(1, len(levels) // 4)])) / self.factor)
        below = series.values < bound
        if not below[-_LASTING:].all() or series.nonfinite[-1]:
            return
        onset = _onset(below)
        if len(below) - onset < 3 * longest_stretch(below[:onset]):
            return
        severity: Severity = "warning"
        remark = ""
        if any(loss.trend.overall_gain[0] > math.log(self.factor) / 2 for loss in run.training_losses):
            severity, remark = "info", ", as the loss has all but vanished too"
        elif not series.values.any() and not is_total(series.place.name):
            severity, remark = "info", ", like that of a frozen layer"
        now = median(series.values[-_LASTING:])
        message = (
            f"{series.label} has been below {number(bound)} since {series.at(onset)} "
            f"and is now {number(now)}{remark}."
        )
        yield self.flag(series, severity, int(series.steps[onset]), message, value=now, threshold=bound)


def _onset(outside: NDArray[np.bool_]) -> int:
    """The index from which on points outside the bound outnumber the others by most."""
    return len(outside) - 1 - int(np.argmax(np.cumsum(np.where(outside[::-1], 1, -1))))
