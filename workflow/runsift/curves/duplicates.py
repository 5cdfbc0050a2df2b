"""Counting a point once although several loggers or ranks hold it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from runsift.curves.keys import preference
from runsift.curves.likeness import alike
from runsift.curves.places import natural
from runsift.curves.points import DUPLICATE, Curve, locate
from runsift.curves.starts import Start
from runsift.curves.stretches import Stretch


def mark_duplicates(starts: Sequence[Start]) -> None:
    """The fullest record of each start is used, and the others fill in the steps that it lacks."""
    by_key: dict[str, list[tuple[Stretch, Start]]] = defaultdict(list)
    for start in starts:
        for key, holders in start.holders.items():
            by_key[key] += [(stretch, start) for stretch in holders]
    for key, records in by_key.items():
        if len(records) == 1:
            continue
        by_step = sorted((stretch.curves[key] for stretch, _ in records), key=lambda curve: curve.low)
        if all(earlier.high < later.low for earlier, later in pairwise(by_step)):
            continue
        chosen: list[tuple[Curve, Start]] = []
        for stretch, start in sorted(records, key=lambda record: _priority(record[0], key)):
            curve = stretch.curves[key]
            for better, its_start in chosen:
                if better.low <= curve.high and curve.low <= better.high:
                    _yield_to(curve, better, start is its_start)
            if curve.used.any():
                chosen.append((curve, start))


def _priority(stretch: Stretch, key: str) -> tuple[object, ...]:
    """One rank speaks for all keys, so that a curve is not another rank's for being a point longer."""
    curve = stretch.curves[key]
    return (
        natural(stretch.process),
        -int(curve.used.sum()),
        preference(curve),
        curve.log.piece.source.count("/"),
    )


def _yield_to(curve: Curve, better: Curve, same_start: bool) -> None:
    used, theirs_used = curve.used, better.used
    twins = np.zeros(len(curve), bool)
    for here, there in locate(curve.steps, better.steps):
        standing = used[here] & theirs_used[there]
        if not standing.any():
            continue
        here, there = here[standing], there[standing]
        same = alike(curve.log.value[curve.rows[here]], better.log.value[better.rows[there]])
        twins[here] = same | same_start
        if better.n_steps == len(better) and _lacks_times(better) and not _lacks_times(curve):
            same &= np.isnan(better.log.time[better.rows[there]])
            better.log.time[better.rows[there[same]]] = curve.log.time[curve.rows[here[same]]]
            better.log.borrowed_times = True
    curve.mark(twins, DUPLICATE)


def _lacks_times(curve: Curve) -> bool:
    return bool(np.isnan(curve.times).any())
