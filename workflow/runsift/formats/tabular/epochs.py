"""A step that starts again in every epoch would look like a restart each time, so it is counted through."""

import numpy as np
from numpy.typing import NDArray

from runsift.formats.reading import Reading
from runsift.formats.tabular.cells import Cells, Floats

Mask = NDArray[np.bool_]


class EpochOffsets:
    """Follows the rows that hold the file's first series, since validation rows may count something else."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.series: str | None = None
        # Settled where the first epoch ends.
        self.starts_again: bool | None = None
        self.offsets: dict[float, float] = {}
        self.epoch = -np.inf
        self.highest = 0.0
        self.from_zero = False
        # The last step of training, counted through.
        self.reached = np.nan

    def apply(self, step: Floats, epoch: Floats, cells: Cells, is_series: Mask, evaluates: Mask) -> Floats:
        if self.starts_again is False:
            return step
        if np.isnan(self.reached) and evaluates.all():
            evaluates = ~evaluates
        known = np.isfinite(step) & np.isfinite(epoch) & ~evaluates
        if self.series is None:
            columns = cells.column[known[cells.row] & is_series[cells.column]]
            self.series = cells.names[columns[0]] if len(columns) else None
        if self.series in cells.names:
            rows = cells.row[cells.column == cells.names.index(self.series)]
            rows = rows[known[rows]]
            self._follow(step[rows], epoch[rows])
        if not self.starts_again:
            return step
        epochs, offsets = np.array(list(self.offsets.items())).T
        step = step + offsets[np.maximum(np.searchsorted(epochs, epoch, "right") - 1, 0)]
        # An evaluation counts its own batches, and belongs where training stood.
        latest = np.maximum.accumulate(np.where(known, np.arange(len(step)), -1))
        reached = np.append(step, self.reached)[latest]
        self.reached = reached[-1]
        return np.where(evaluates & ~np.isnan(reached), reached, step)

    def _follow(self, step: Floats, epoch: Floats) -> None:
        starts = np.flatnonzero(np.diff(epoch, prepend=np.nan) != 0)
        for start, highest in zip(starts, np.maximum.reduceat(step, starts), strict=True):
            if not self.offsets:
                self.offsets[epoch[start]] = 0
                self.epoch, self.highest, self.from_zero = epoch[start], highest, step[start] == 0
            elif epoch[start] == self.epoch:
                self.highest = max(self.highest, highest)
            elif epoch[start] > self.epoch:
                if self.starts_again is None:
                    self.starts_again = bool(step[start] < self.highest)
                    if not self.starts_again:
                        return
                    message = "The step starts again in every epoch, so the epochs' steps are added up."
                    self.reading.report(message, severity="info")
                self.offsets[epoch[start]] = self.offsets[self.epoch] + self.highest + self.from_zero
                self.epoch, self.highest = epoch[start], highest
