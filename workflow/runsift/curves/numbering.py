"""Numbering rows on from file to file, where a writer logs no axis."""

from collections import defaultdict
from collections.abc import Sequence

from runsift.curves.points import FilePoints


def number_on(logs: Sequence[FilePoints]) -> None:
    """Change the logs' steps in place, before anything else looks at them."""
    offsets: dict[object, int] = defaultdict(int)
    for log in logs:
        writer = log.piece.format, log.scope, log.process
        counted = [curve for curve in log.curves if curve.track.unit == "row"]
        for curve in counted if offsets[writer] else ():
            log.step[curve.rows] += offsets[writer]
        offsets[writer] = max((curve.high + 1 for curve in counted), default=offsets[writer])
