"""NaN and infinity."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from runsift.diagnosis.detector import Flag, SeriesDetector
from runsift.diagnosis.series import Series
from runsift.diagnosis.trend import longest_stretch, start_of_last_stretch
from runsift.problems import Severity
from runsift.roles import is_total

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run

# A stream that has had no data for fewer points than this may well get some again.
_SHORT_GAP = 3
# A message names this many samples, and quotes this many characters of the first one's description.
_NAMED, _DESCRIPTION = 5, 50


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
        elif series.role.kind != "neutral" or not _only_at_the_start(bad):
            yield self._passing(series, run)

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
        first, latest = _samples(series, run, onset), ""
        if onset < len(series.nonfinite) - 1 and (series.nonfinite[onset:] < 1).any():
            now = _samples(series, run, -1) or " in all its samples"
            latest = f", and{now} at {series.when(int(series.all_steps[-1]))}, the latest"
        if onset == 0 and series.nonfinite[-1] < min(0.5, 2 * share):
            # Samples that never had a value point to the data, not to a breakdown.
            severity, event = "warning", f"was NaN or infinite{first} at its first evaluation{latest}"
        else:
            lasted = " and stayed so" if onset < len(series.nonfinite) - 1 else ", the latest"
            event = f"turned NaN or infinite{first} at {series.when(step)}{latest or lasted}"
        message = f"{series.label} {event}{_which(series, run, onset, -1)}."
        return self.flag(series, severity, step, message, value=share, threshold=0)

    def _passing(self, series: Series, run: Run) -> Flag:
        indices = np.flatnonzero(series.nonfinite)
        first = int(indices[0])
        step, share = int(series.all_steps[first]), float(series.nonfinite[first])
        after = min(int(indices[-1]) + 1, len(series.all_steps) - 1)
        count = f"{len(indices):,} of {len(series.nonfinite):,} points"
        ending = f"and came back ({count} in all)"
        if series.nonfinite[-1]:
            ending = f"({count} in all, the latest among them), which may yet pass"
        message = (
            f"{series.label} was NaN or infinite{_samples(series, run, first)} at {series.when(step)} "
            f"{ending}{_which(series, run, first, first)}."
        )
        until = int(series.all_steps[after])
        return self.flag(series, "info", step, message, value=share, threshold=0, until=until)

    def _never_finite(self, series: Series, run: Run) -> Flag:
        step = int(series.all_steps[0])
        others_finite = any(o.role.kind == "loss" for o in run.series_trends)
        no_data = (others_finite and _has_no_data(series, run)) if series.is_curve else run.peers(series)
        if no_data:
            message = f"{series.label} has no data: every value is NaN."
            return self.flag(series, "info", step, message, value=1, threshold=0, cause="no-data")
        vital = not others_finite or is_total(series.place.name)
        severity: Severity = "critical" if vital else "warning" if series.is_curve else "error"
        share, when = float(series.nonfinite[0]), series.when(step)
        samples = _samples(series, run, 0)
        message = f"{series.label} has been NaN or infinite{samples} since it began at {when}."
        if series.role.kind != "loss":
            severity = "warning"
        return self.flag(series, severity, step, message, value=share, threshold=0)


def _only_at_the_start(bad: NDArray[np.bool_]) -> bool:
    """A running mean, such as the time per step, has no value until there is something to average."""
    return not bad[np.argmin(bad) :].any()


def _has_no_data(series: Series, run: Run) -> bool:
    """Whether a curve that is never finite had nothing to measure. The mean of nothing is NaN, not inf."""
    if series.role.kind == "neutral" or run.curves.is_part_of_stream(series):
        return True
    is_nan = not np.isinf(run.curves.rows[series.place.name]["last"] or 0.0)
    return is_nan and series.role.split in ("valid", "test") and not run.curves.split_has_data(series)


def _samples(series: Series, run: Run, index: int) -> str:
    """` in 2 of 120 samples (1.7%)`, or nothing if it is all of them."""
    share = float(series.nonfinite[index])
    if share == 1:
        return ""
    total = run.channels.sample_count(series, index)
    percent = f" ({100 * share:.2g}%)" if share < 0.99 else ""
    return f" in {round(share * total):,} of {total:,} samples{percent}"


def _which(series: Series, run: Run, onset: int, latest: int) -> str:
    """Names the samples at the onset and, if they are others by then, at the latest evaluation."""
    first, now = (_sample_names(series, run, index) for index in (onset, latest))
    if first == now:
        return f": {first}" if first else ""
    return ": " + "; ".join(f"{when} {names}" for when, names in (("at first", first), ("now", now)) if names)


def _sample_names(series: Series, run: Run, index: int) -> str:
    if series.nonfinite[index] == 1:
        return ""
    known = run.channels.nonfinite_samples(series, int(series.all_steps[index]))[:_NAMED]
    if not known:
        return ""
    names = [str(sample) for sample, _ in known]
    if description := known[0][1]:
        names[0] += f" ({description[:_DESCRIPTION]})"
    more = round(series.nonfinite[index] * run.channels.sample_count(series, index)) - len(known)
    noun = "samples" if len(known) > 1 or more else "sample"
    return f"{noun} {', '.join(names)}" + (f" and {more:,} more" if more else "")
