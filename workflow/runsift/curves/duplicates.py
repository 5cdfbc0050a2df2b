"""Counting a point once although several loggers or ranks hold it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from runsift.curves.keys import preference
from runsift.curves.likeness import alike
from runsift.curves.points import DUPLICATE, Curve, locate
from runsift.curves.starts import Start
from runsift.curves.stretches import Stretch, evaluates
from runsift.text import natural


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


def mark_evaluated_again(starts: Sequence[Start]) -> Iterator[Curve]:
    """`Trainer.validate` logs a saved checkpoint's score at step 0, where it would pass for the first.

    If training logged that score, it is a duplicate. Yields the curves that end in such a point otherwise.
    """
    earlier: dict[str, list[Curve]] = defaultdict(list)
    for start in starts:
        curves = [curve for stretch in start.stretches for curve in stretch.curves.values()]
        for curve in curves:
            if curve.steps[-1] != 0 or not evaluates(curve) or np.count_nonzero(curve.steps == 0) > 1:
                continue
            scores = np.concatenate(
                [old.values[old.used & (old.steps > 0)] for old in (*earlier[curve.key], curve)]
            )
            if not len(scores) or not curve.used[-1]:
                continue
            if alike(scores, curve.values[-1:]).any():
                curve.mark(curve.steps == 0, DUPLICATE)
            else:
                yield curve
        for curve in curves:
            earlier[curve.key].append(curve)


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
