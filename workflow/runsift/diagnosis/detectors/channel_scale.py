"""A channel far above the other channels of its metric or stream."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from runsift.diagnosis.detector import Factor, Flag, SeriesDetector, number
from runsift.diagnosis.series import Family, Place, Series, SeriesTrend
from runsift.diagnosis.trend import Floats, Trend, median, start_of_last_stretch
from runsift.problems import Severity

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run


# Channels belong together while each is within this factor of the next smaller one.
_GAP = math.log(3)


@dataclass(frozen=True)
class ChannelScale(SeriesDetector):
    factor: Factor = 10

    rule = "channel_scale"
    kinds = ("loss", "score", "neutral")

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        if series.family is None or series.checks == "nan" or series.nonfinite[-1] == 1:
            return
        peer = run.once(_references, series.family).get(series.place)
        if peer is None:
            return
        theirs = np.exp(np.interp(series.steps, peer.trend.steps, peer.trend.scale.sign * peer.trend.levels))
        level, reference = math.exp(_log_size(series.trend)), math.exp(_log_size(peer.trend))
        # Rounding must not hide a channel that is exactly `factor` times its peers.
        least = self.factor * (1 - 1e-9)
        if level < least * reference:
            return
        # One class may well reach an IoU of 0.9, or an AP of 60%, while the others are near zero.
        if series.role.kind == "score" and level <= (1 if reference <= 1 else 100):
            return
        onset = min(start_of_last_stretch(series.values >= least / 2 * theirs), len(theirs) - 1)
        onset += int(np.argmax(series.values[onset:] >= least * theirs[onset:]))
        severity: Severity = "warning"
        since = f"since {series.at(onset)}"
        if onset == 0 and run.once(_mixed_units, series.family):
            severity, since = "info", "but they differ widely too, like channels in different units"
        elif onset == 0:
            since = "as it was from the start: it is badly scaled, or in another unit"
        message = (
            f"{series.label} is {number(level / reference)} times its peers "
            f"({number(level)} against {number(reference)}), {since}."
        )
        step = int(series.steps[onset])
        yield self.flag(series, severity, step, message, value=level / reference, threshold=self.factor)


def _log_size(trend: Trend) -> float:
    """The logarithm of a positive series' present level, whichever way is better."""
    return trend.scale.sign * trend.end


def _positive(run: Run, family: Family) -> list[SeriesTrend]:
    """A channel that is always zero, like lead time 0, or has collapsed is no measure."""
    return [peer for peer in run.families[family] if peer.trend.scale.logarithmic and peer.trend.last > 0]


def _mixed_units(run: Run, family: Family) -> bool:
    """Whether the channels that do not stand out are themselves decades apart, in no order."""
    apart = run.once(_references, family)
    levels = np.array(
        [p.trend.scale.sign * p.trend.start for p in _positive(run, family) if p.place not in apart]
    )
    return bool(np.ptp(levels) > math.log(30) and not _is_ramp(np.diff(levels)))


def _is_ramp(growth: Floats) -> bool:
    return bool(len(growth) >= 3 and (growth > 0).mean() >= 0.65)


def _references(run: Run, family: Family) -> dict[Place, SeriesTrend]:
    """For each channel that stands apart from the others, the peer to measure it by."""
    peers = _positive(run, family)
    if len(peers) < 3:
        return {}
    levels = np.array([_log_size(peer.trend) for peer in peers])
    growth = np.diff(levels)
    is_ramp = _is_ramp(growth)
    order = np.argsort(levels, kind="stable")
    gaps = np.diff(levels[order])
    usual_gap = max(0.0, median(growth)) if is_ramp else 0.0
    middle = (len(peers) - 1) // 2
    apart = np.flatnonzero(gaps[middle:] > _GAP + usual_gap)
    references = {}
    if len(apart):
        bulk = order[: middle + apart[0] + 1]
        reference = peers[bulk[-1] if is_ramp else bulk[len(bulk) // 2]]
        references = {peers[index].place: reference for index in order[len(bulk) :]}
    if is_ramp:
        # Along lead time, a channel is measured by the one before it.
        for index in np.flatnonzero((growth[:-1] > _GAP + usual_gap) & (growth[1:] < -_GAP)) + 1:
            references[peers[index].place] = peers[index - 1]
    return references
