"""The course of a reward. It is noisy and may be negative, so it is measured by differences, not ratios."""

import math
from dataclasses import dataclass

import numpy as np

from runsift.diagnosis.curves import is_reward
from runsift.diagnosis.series import Series, SeriesTrend
from runsift.diagnosis.trend import Floats, median, scatter, start_of_last_stretch

# Fewer points are not judged.
_POINTS = 20
# A reward is lost when it keeps less than this of its gain, for this share of the run and this many levels.
_KEPT, _LASTING, _LEVELS = 0.25, 0.1, 3
# A gain worth losing is at least this share of the first level.
_GAIN = 0.5


@dataclass(frozen=True)
class RewardTrend:
    """The smoothed block medians of a reward in its own unit, and the noise of one."""

    levels: Floats
    noise: float

    @classmethod
    def of(cls, series: Series | SeriesTrend) -> "RewardTrend | None":
        """None for a series that is no reward, or is too short to judge."""
        trend = series.trend
        if series.role.kind != "score" or not is_reward(series.place.name) or trend.n_points < _POINTS:
            return None
        smooth, raw = (np.array([*map(trend.scale.value, part)]) for part in (trend.smooth, trend.levels))
        return cls(smooth, scatter(raw))

    @property
    def floor(self) -> float:
        """Below this, it has lost its gain."""
        return float(self.levels[0] + _KEPT * (self.levels.max() - self.levels[0]))

    def lost_from(self, sigmas: float) -> int | None:
        """The index of the level from which it has stayed below `floor`, after a clear gain."""
        gained = self.levels.max() - self.levels[0] > max(sigmas * self.noise, _GAIN * abs(self.levels[0]))
        index = start_of_last_stretch(self.levels < self.floor)
        return (
            index
            if gained and len(self.levels) - index >= max(_LEVELS, _LASTING * len(self.levels))
            else None
        )

    def never_rose(self) -> bool:
        """Whether its end is no better than its beginning, and it was never clearly better between."""
        quarter = len(self.levels) // 4
        first, error = median(self.levels[:quarter]), self.noise * math.sqrt(2 / quarter)
        if self.levels.max() - self.levels[0] > max(4 * self.noise, _KEPT * abs(first)):
            return False
        return median(self.levels[-quarter:]) - first <= 3 * error
