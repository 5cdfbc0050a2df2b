"""Numbering rows on from file to file, where a writer logs no axis."""

from collections import defaultdict
from collections.abc import Sequence

from runsift.curves.points import FilePoints
from runsift.formats import PRINTED


def number_on(logs: Sequence[FilePoints]) -> None:
    """Change the logs' steps in place, before anything else looks at them."""
    offsets: dict[object, int] = defaultdict(int)
    copies: dict[object, int] = {}
    for log in logs:
        writer = log.piece.format, log.scope, log.process
        counted = [curve for curve in log.curves if curve.track.unit == "row"]
        offset = offsets[writer]
        if log.piece.format == PRINTED:
            # The same output is often captured twice.
            offset = copies.setdefault(log.piece.head, offset)
        for curve in counted if offset else ():
            log.step[curve.rows] += offset
        offsets[writer] = max([offsets[writer], *(curve.high + 1 for curve in counted)])
