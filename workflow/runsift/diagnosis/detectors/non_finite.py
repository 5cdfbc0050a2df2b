"""NaN and infinity."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from runsift.diagnosis.detector import Flag, SeriesDetector
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import longest_stretch, start_of_last_stretch
from runsift.problems import Severity
from runsift.roles import is_total

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run

# A stream that has had no data for fewer points than this may well get some again.
_SHORT_GAP = 3


@dataclass(frozen=True)
class NonFinite(SeriesDetector):
    rule = "non_finite"
    kinds = ("loss", "score", "gradient", "neutral")
    min_points = 0

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        bad = series.nonfinite > 0
        if not bad.any():
            return
        onset = start_of_last_stretch(bad)
        if onset == 0 and not len(series.values):
            yield self._never_finite(series, run)
        elif self._lasted(series, run, onset):
            yield self._lasting(series, run, onset)
        else:
            yield self._passing(series)

    def _lasted(self, series: Series, run: Run, onset: int) -> bool:
        length = len(series.nonfinite) - onset
        if not series.is_curve:
            return length > 0
        # Gaps in a stream's data, and steps that a loss scaler skips, come and go.
        if length <= 2 * longest_stretch(series.nonfinite[:onset] > 0):
            return False
        may_pass = series.role.kind == "gradient" or run.curves.is_part_of_stream(series)
        return length >= _SHORT_GAP or not may_pass or not run.curves.training_is_finite

    def _lasting(self, series: Series, run: Run, onset: int) -> Flag:
        step, share = int(series.all_steps[onset]), float(series.nonfinite[onset])
        severity: Severity = "error"
        if series.is_curve and is_total(series.place.name):
            severity = "critical"
        elif series.role.kind == "neutral" or (series.is_curve and series.role.kind == "score"):
            severity = "warning"
        if onset == 0 and series.nonfinite[-1] < min(0.5, 2 * share):
            # Samples that never had a value point to the data, not to a breakdown.
            message = f"{series.label} has been NaN or infinite{_share(share)} since its first evaluation."
            return self.flag(series, "warning", step, message, value=share, threshold=0)
        since = "and stayed so" if onset < len(series.nonfinite) - 1 else "(the latest)"
        message = f"{series.label} turned NaN or infinite{_share(share)} at {series.when(step)} {since}."
        return self.flag(series, severity, step, message, value=share, threshold=0)

    def _passing(self, series: Series) -> Flag:
        indices = np.flatnonzero(series.nonfinite)
        step, share = int(series.all_steps[indices[0]]), float(series.nonfinite[indices[0]])
        after = min(int(indices[-1]) + 1, len(series.all_steps) - 1)
        count = f"{len(indices):,} of {len(series.nonfinite):,} points"
        ending = f"and came back ({count} in all)"
        if series.nonfinite[-1]:
            ending = f"({count} in all, the latest among them), which may yet pass"
        message = f"{series.label} was NaN or infinite{_share(share)} at {series.when(step)} {ending}."
        until = int(series.all_steps[after])
        return self.flag(series, "info", step, message, value=share, threshold=0, until=until)

    def _never_finite(self, series: Series, run: Run) -> Flag:
        step = int(series.all_steps[0])
        others_finite = any(o.role.kind == "loss" for o in run.series_trends)
        if series.is_curve:
            no_data = others_finite and (
                series.role.kind == "neutral" or run.curves.is_part_of_stream(series)
            )
        else:
            no_data = bool(run.peers(series))
        if no_data:
            message = f"{series.label} has no data: every value is NaN."
            return self.flag(series, "info", step, message, value=1, threshold=0, cause="no-data")
        vital = not others_finite or is_total(series.place.name)
        severity: Severity = "critical" if vital else "warning" if series.is_curve else "error"
        share, when = float(series.nonfinite[0]), series.when(step)
        message = f"{series.label} has been NaN or infinite{_share(share)} since it began at {when}."
        if series.role.kind != "loss":
            severity = "warning"
        return self.flag(series, severity, step, message, value=share, threshold=0)


def _share(share: float) -> str:
    if share == 1:
        return ""
    return f" in {100 * share:.2g}% of its samples" if share < 0.99 else " in nearly all its samples"
