"""A channel far above the other channels of its metric or stream."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from runsift.diagnosis.detector import Factor, Flag, SeriesDetector, number
from runsift.diagnosis.series import Family, Outline, Place, Series
from runsift.diagnosis.trend import median, start_of_last_stretch

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run


# Channels belong together while each is within this factor of the next smaller one.
_GAP = math.log(3)


@dataclass(frozen=True)
class ChannelScale(SeriesDetector):
    factor: Factor = 10

    rule = "channel_scale"

    def __call__(self, series: Series, run: Run) -> Iterator[Flag]:
        if series.family is None or series.nonfinite[-1] == 1:
            return
        peer = run.once(_references, series.family).get(series.place)
        if peer is None:
            return
        theirs = np.exp(np.interp(series.steps, peer.trend.steps, peer.trend.levels))
        level, reference = math.exp(series.trend.end), math.exp(peer.trend.end)
        # Rounding must not hide a channel that is exactly `factor` times its peers.
        least = self.factor * (1 - 1e-9)
        if level < least * reference:
            return
        onset = min(start_of_last_stretch(series.values >= least / 2 * theirs), len(theirs) - 1)
        onset += int(np.argmax(series.values[onset:] >= least * theirs[onset:]))
        message = (
            f"{series.label} is {number(level / reference)} times its peers "
            f"({number(level)} against {number(reference)}), since {series.at(onset)}."
        )
        step = int(series.steps[onset])
        yield self.flag(series, "warning", step, message, value=level / reference, threshold=self.factor)


def _references(run: Run, family: Family) -> dict[Place, Outline]:
    """For each channel that stands apart from the others, the peer to measure it by."""
    # A channel that is always zero, like lead time 0, or has collapsed is no measure.
    peers = [peer for peer in run.families[family] if peer.trend.scale.logarithmic and peer.trend.last > 0]
    if len(peers) < 3:
        return {}
    levels = np.array([peer.trend.end for peer in peers])
    growth = np.diff(levels)
    is_ramp = len(growth) >= 3 and (growth > 0).mean() >= 0.65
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
