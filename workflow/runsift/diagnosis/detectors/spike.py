"""A sudden jump in a loss or gradient norm."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from runsift.diagnosis.detector import Factor, Flag, Positive, SeriesDetector, number
from runsift.diagnosis.detectors.worsening import is_far_lead_time
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import Floats, median, quantile, scatter
from runsift.problems import Severity

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run


_BLOCK = 16
# Per series: the jumps that are looked at closely, and those that are reported.
_CANDIDATES, _REPORTED = 24, 5
# A jump in the last points is as likely to pass as not, so only one by this factor is a warning.
_ALARMING, _ALARMING_IN_VALIDATION = 10, 3
# Fewer points say nothing about their noise.
_FEW = 4


@dataclass(frozen=True)
class Jump:
    """Indices of points, and badness."""

    onset: int
    peak: int
    level: float
    threshold: float
    noise: float


@dataclass(frozen=True)
class Spike(SeriesDetector):
    # The least jump over the level just before.
    factor: Factor = 1.4
    gradient_factor: Factor = 5
    sigmas: Positive = 6

    rule = "spike"
    kinds = ("loss", "gradient")
    min_points = 2

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        if series.role.moving_target or (series.role.kind == "gradient" and len(series.values) < _FEW):
            return
        least = math.log(self.gradient_factor if series.role.kind == "gradient" else self.factor)
        covered: list[range] = []
        for peak in self._candidates(series.badness, least):
            if any(peak in span for span in covered):
                continue
            if jump := self._examine(series.badness, peak, least):
                back = _recovery(series.badness, jump)
                # Gradient norms often start tiny and find their level during the warm-up.
                if (
                    back is None
                    and series.role.kind == "gradient"
                    and jump.onset < min(10, len(series.values) / 10)
                ):
                    continue
                covered.append(range(jump.onset, back or jump.peak + 2 * _BLOCK))
                yield self._describe(series, run, jump, back)
                if len(covered) == _REPORTED:
                    return

    def _candidates(self, badness: Floats, least: float) -> list[int]:
        """The highest point of each block that stands out from the block before, most striking first."""
        width = min(_BLOCK, len(badness) // _BLOCK)
        if width < 4:
            # A jump may take a few points to reach its peak.
            excess = badness[1:] - np.minimum(badness[:-1], np.concatenate((badness[:1], badness[:-2])))
            found = np.flatnonzero(excess > least)
            return [
                int(index) + 1 for index in found[np.argsort(-excess[found], kind="stable")][:_CANDIDATES]
            ]
        blocks = np.sort(badness[: len(badness) // width * width].reshape(-1, width), axis=1)
        levels = blocks[:, (width - 1) // 2]
        # The block that a jump begins in is raised by it, so the one before that counts too.
        levels = np.minimum(levels, np.concatenate((levels[:1], levels[:-1])))
        tops = np.append(blocks[1:, -1], badness[blocks.size :].max(initial=-np.inf))
        excess = tops - levels
        found = np.flatnonzero(excess > least)
        spread = blocks[found, width * 3 // 4] - levels[found]
        found = found[np.argsort(-excess[found] / (least + self.sigmas * spread), kind="stable")]
        starts = [0, *((found[:_CANDIDATES] + 1) * width).tolist()]
        return [start + int(np.argmax(badness[start : start + width])) for start in starts]

    def _examine(self, badness: Floats, peak: int, least: float) -> Jump | None:
        peak += int(np.argmax(badness[peak : peak + 3]))
        if peak == 0:
            return None
        level = median(badness[max(0, peak - 15) : peak])
        onset = peak
        while onset > max(1, peak - 5) and badness[onset - 1] > level + max(
            least, (badness[peak] - level) / 4
        ):
            onset -= 1
        before = badness[max(0, onset - 100) : onset]
        level = median(before[-(9 if len(badness) > 50 else 3) :])
        if badness[peak] - level < least:
            return None
        around = np.concatenate((before[-50:], badness[peak + 1 : peak + 50]))
        noise = max(scatter(around), scatter(before) if len(before) >= 20 else 0.0)
        if len(before) >= 30:
            # Per-batch losses scatter far below their median but not above it.
            noise = min(noise, (quantile(before, 0.95) - median(before)) / 1.645)
        if len(badness) < 12:
            noise = min(noise, math.log(3) / self.sigmas)
        threshold = max(least, self.sigmas * noise if len(badness) >= _FEW else math.log(_ALARMING))
        return Jump(onset, peak, level, threshold, noise) if badness[peak] - level > threshold else None

    def _describe(self, series: Series, run: Run, jump: Jump, back: int | None) -> Flag:
        value, step = series.scale.value, int(series.steps[jump.onset])
        severity: Severity = "info"
        if back is not None:
            ending = f"was back by {series.at(back)}"
        elif len(series.values) - jump.onset < 3:
            ending = "has not come back yet"
            alarming = _ALARMING_IN_VALIDATION if series.role.split == "valid" else _ALARMING
            severity = "warning" if series.badness[-1] - jump.level > math.log(alarming) else "info"
        elif series.trend.end < series.trend.levels[0] and run.rate_restarted(series, step):
            ending = "has not come back since the learning rate was raised again"
        else:
            ending = f"has not come back (now {number(value(series.trend.end))})"
            rise = series.trend.end - jump.level
            if rise > jump.threshold and not is_far_lead_time(series, run, rise):
                severity = "warning"
        top = series.values[jump.peak]
        return self.flag(
            series,
            severity,
            step,
            f"{series.label} jumped from {number(value(jump.level))} to {number(top)} "
            f"at {series.at(jump.onset)} and {ending}.",
            value=top,
            threshold=value(jump.level + jump.threshold),
            until=None if back is None else int(series.steps[back]),
        )


def _recovery(badness: Floats, jump: Jump) -> int | None:
    """The first index after the peak from which two points in a row are near the old level."""
    near = badness[jump.peak + 1 :] <= jump.level + max(jump.threshold / 3, 2 * jump.noise)
    near[:-1] &= near[1:]
    return jump.peak + 1 + int(np.argmax(near)) if near.any() else None
