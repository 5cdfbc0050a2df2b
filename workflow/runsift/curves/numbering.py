"""Numbering points in their order, from file to file, where a writer logs no axis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from runsift.curves.points import Curve, FilePoints, curves_of
from runsift.formats import PRINTED
from runsift.formats.tabular.batch import is_whole
from runsift.problems import Problem


def place_at_epochs(logs: Sequence[FilePoints]) -> Iterator[Problem]:
    """A step that is the same in every epoch and file counts the batches of an evaluation, or nothing."""
    by_key: dict[str, list[Curve]] = defaultdict(list)
    for curve in curves_of(logs):
        if curve.track.unit == "step":
            by_key[curve.key].append(curve)
    for curves in by_key.values():
        if any(not curve.low == curve.high == curves[0].low for curve in curves):
            continue
        epochs = [curve.log.epoch[curve.rows] for curve in curves]
        if all(map(_is_one_row_each, epochs)) and np.ptp(np.concatenate(epochs)) > 0:
            for curve, own in zip(curves, epochs, strict=True):
                curve.move(own.astype(np.int64), "epoch")
                message = "The step is the same in every epoch, so the epoch is the axis."
                yield Problem(curve.log.piece.source, message, "info")


def _is_one_row_each(epochs: NDArray[np.float64]) -> bool:
    return is_whole(epochs) and bool(np.diff(epochs).all())


def number_unstepped(logs: Sequence[FilePoints]) -> Iterator[Problem]:
    """A logger that is given no step writes 0 every time. Such a curve counts its rows instead."""
    curves = [curve for curve in curves_of(logs) if curve.track.unit == "step"]
    stepped = [curve for curve in curves if curve.high > 0 and not curve.key.startswith("system/")]
    for curve in curves:
        if len(curve) > 1 and curve.low == curve.high == 0 and _spans_training(curve, stepped):
            curve.move(np.arange(len(curve)), "row")
            message = "Points that were all logged at step 0 are numbered in their order."
            yield Problem(curve.log.piece.source, message, "info")


def _spans_training(curve: Curve, stepped: list[Curve]) -> bool:
    """Tells a curve from the batches of one evaluation, which also share their step."""
    if not stepped:
        return True
    times, training = curve.times, max(stepped, key=len).times
    shared = min(times[-1], training[-1]) - max(times[0], training[0])
    return bool(len(curve) > 2 and shared > (training[-1] - training[0]) / 2 > 0)


def number_on(logs: Sequence[FilePoints]) -> None:
    """Change the logs' steps in place, before anything else looks at them."""
    offsets: dict[object, int] = defaultdict(int)
    copies: dict[object, int] = {}
    for log in logs:
        # MLflow writes a file for each key.
        key = log.curves[0].key if log.piece.format == "mlflow" else None
        writer = log.piece.format, log.scope, log.process, key
        counted = [curve for curve in log.curves if curve.track.unit == "row"]
        offset = offsets[writer]
        if log.piece.format == PRINTED:
            # The same output is often captured twice.
            offset = copies.setdefault(log.piece.head, offset)
        for curve in counted if offset else ():
            log.step[curve.rows] += offset
        offsets[writer] = max([offsets[writer], *(curve.high + 1 for curve in counted)])
