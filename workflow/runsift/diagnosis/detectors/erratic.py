"""A validation loss that keeps swinging far above its good values."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from runsift.diagnosis.detector import Factor, Flag, SeriesDetector, number
from runsift.diagnosis.series import Series
from runsift.problems import Severity

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run

# Fewer bad evaluations than this, or a smaller share of those since the first, are spikes.
_FEWEST, _SHARE = 3, 0.2
# The best of this many first evaluations stands for an untrained model.
_FIRST = 3
# Swings are over if the last this share of the evaluations since the first swing had none.
_CALM = 0.3


@dataclass(frozen=True)
class Erratic(SeriesDetector):
    # How far above its best level so far an evaluation must be to count as a swing.
    factor: Factor = 10

    rule = "erratic"
    min_points = _FEWEST + 2

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        if series.role.split != "valid" or series.role.moving_target:
            return
        badness, trend = series.badness, series.trend
        block = np.minimum(np.arange(len(badness)) // trend.width, len(trend.levels) - 1)
        best = np.minimum.accumulate(trend.levels)[block]
        # A loss that has fallen by decades swings by larger factors, far below where it began.
        swing = math.log(self.factor)
        bound = np.clip(trend.levels[:_FIRST].min(), best + swing, best + 2 * swing)
        bad = np.flatnonzero(badness > bound)
        # The swings begin at the first from which they are frequent.
        frequent = np.arange(len(bad), 0, -1) >= _SHARE * (len(badness) - bad)
        bad = bad[np.maximum.accumulate(frequent)]
        if len(bad) < _FEWEST:
            return
        onset, since = int(bad[0]), len(badness) - int(bad[0])
        # With no rise after a fall it is a divergence, or a spike that is passing.
        falls = np.maximum.accumulate(badness[onset:]) - badness[onset:]
        rises_again = np.diff(badness[onset:])[falls[:-1] > swing / 2] > swing / 2
        if not rises_again.any() or len(badness) - 1 - bad[-1] > _CALM * since:
            return
        low, top = series.values[onset:].min(), series.values[onset:].max()
        message = (
            f"{series.label} has swung between {number(low)} and {number(top)} since {series.at(onset)}: "
            f"{len(bad):,} of {since:,} evaluations were over {self.factor:g} times its best until then."
        )
        severity: Severity = "error" if 2 * len(bad) >= since else "warning"
        threshold = series.scale.value(float(bound[onset]))
        yield self.flag(series, severity, int(series.steps[onset]), message, value=top, threshold=threshold)
