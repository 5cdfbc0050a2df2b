"""Making a step axis of counters that begin again although training goes on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from runsift.curves.points import Curve, Log
from runsift.problems import Problem


def number_on(logs: Sequence[Log]) -> list[Problem]:
    """Change the logs' steps in place, before anything else looks at them."""
    writers = defaultdict(list)
    for log in logs:
        writers[log.piece.format, log.scope, log.process].append(log)
    problems: list[Problem] = []
    for files in writers.values():
        _continue_rows(files)
        problems += _unroll_epochs(files)
    return problems


def _continue_rows(files: Sequence[Log]) -> None:
    """Every file without an axis counts its rows from 0."""
    offset = 0
    for log in files:
        counted = [curve for curve in log.curves if curve.track.unit == "row"]
        for curve in counted if offset else ():
            log.step[curve.rows] += offset
        offset = max((int(curve.steps.max()) + 1 for curve in counted), default=offset)


def _unroll_epochs(files: Sequence[Log]) -> Iterator[Problem]:
    curves = [curve for log in files for curve in log.curves if curve.track.unit == "step"]
    densest = max(curves, key=len, default=None)
    if densest is None or not _counts_within_epochs(densest):
        return
    lead = [curve.steps for curve in curves if curve.key == densest.key]
    span = max(int(steps.max()) for steps in lead) + (min(steps.min() for steps in lead) == 0)
    epochs = {log: log.column("epoch", np.float32) for log in files}
    first = min(np.fmin.reduce(epoch, initial=1) for epoch in epochs.values())
    for curve in curves:
        completed = np.nan_to_num(epochs[curve.log][curve.rows] - first, posinf=0).astype(np.int64)
        curve.log.step[curve.rows] += completed * span
    message = f"Its step begins again with every epoch, so the steps are numbered on, {span} to an epoch."
    yield Problem(densest.log.piece.source, message, "info")


def _counts_within_epochs(curve: Curve) -> bool:
    """The step falls back to its beginning whenever the epoch goes up."""
    steps = curve.steps
    if not (steps[1:] < steps[:-1]).any():
        return False
    epoch = curve.log.column("epoch", np.float32)[curve.rows]
    turns = np.flatnonzero(epoch[1:] > epoch[:-1])
    after = steps[turns + 1]
    return bool(len(turns) and (after < steps[turns]).mean() > 0.9 and (after == steps.min()).mean() > 0.9)
