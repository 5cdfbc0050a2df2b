"""Finding the starts of a run, in order. Every logger and rank may hold a stretch of each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from runsift.curves.likeness import agreement
from runsift.curves.points import Curve
from runsift.curves.stretches import Stretch, weight
from runsift.text import natural

# More keys than this add nothing to a comparison.
COMPARED_KEYS = 4


@dataclass(eq=False)
class Start:
    stretches: list[Stretch] = field(default_factory=list)
    # The stretches that have each key.
    holders: dict[str, list[Stretch]] = field(default_factory=dict)

    def add(self, stretch: Stretch) -> None:
        self.stretches.append(stretch)
        for key in stretch.curves:
            self.holders.setdefault(key, []).append(stretch)

    def curves(self, key: str) -> list[Curve]:
        return [stretch.curves[key] for stretch in self.holders.get(key, ())]

    @property
    def began(self) -> float | None:
        return next((stretch.period[0] for stretch in self.stretches if stretch.period), None)


def find_starts(stretches: Sequence[Stretch]) -> list[Start]:
    """`stretches` are in the order of their files' names, and in file order within each."""
    writers = defaultdict(list)
    for stretch in stretches:
        writers[stretch.log.piece.format, stretch.process].append(stretch)
    starts: list[Start] = []
    # One long stretch can hold what another logger spread over many files, so the fewest go first.
    for writer in sorted(writers, key=lambda writer: (len(writers[writer]), writer[0], natural(writer[1]))):
        _align(_in_order(writers[writer]), starts)
    return starts


def _in_order(stretches: list[Stretch]) -> list[Stretch]:
    if all(stretch.log.piece.copied_at for stretch in stretches):
        return sorted(stretches, key=lambda stretch: stretch.log.piece.copied_at or 0)
    if len({stretch.log for stretch in stretches}) == 1:
        return stretches
    # A stretch is never before those above it in its file, and without a time it follows the last one.
    began: dict[Stretch, float] = {}
    time, log = float("-inf"), None
    for stretch in stretches:
        if stretch.period:
            time = max(time, stretch.period[0]) if stretch.log is log else stretch.period[0]
        began[stretch], log = time, stretch.log
    return sorted(stretches, key=began.__getitem__)


def _align(stretches: list[Stretch], starts: list[Start]) -> None:
    """Merge one writer's stretches into the starts that are known from other writers."""
    known = list(starts)
    by_key = defaultdict(list)
    for start in starts:
        for key in start.holders:
            by_key[key].append(start)
    homes = []
    for stretch in stretches:
        keys = sorted(stretch.curves, key=lambda key: weight(stretch.curves[key]), reverse=True)
        candidates = dict.fromkeys(start for key in keys[:COMPARED_KEYS] for start in by_key[key])
        fits = {start: misfit for start in candidates if (misfit := _misfit(stretch, keys, start))}
        home = min(fits, key=fits.__getitem__, default=None) or Start()
        for key in stretch.curves.keys() - home.holders.keys():
            by_key[key].append(home)
        home.add(stretch)
        homes.append(home)
    placed, position = set(known), 0
    for index, home in enumerate(homes):
        if home not in placed:
            following = next((later for later in homes[index:] if later in placed), None) if known else None
            limit = starts.index(following) if following else len(starts)
            while position < limit and _precedes(starts[position], home):
                position += 1
            starts.insert(position, home)
            placed.add(home)
        position = max(position, starts.index(home) + 1)


def _precedes(known: Start, new: Start) -> bool:
    if known.began is not None and new.began is not None:
        return known.began <= new.began
    return known.stretches[0].lead.low <= new.stretches[0].lead.low


def _misfit(stretch: Stretch, keys: list[str], start: Start) -> tuple[int, int] | None:
    """How far a stretch's ends are from those of a start that it is a record of; None if it is none."""
    shared = [key for key in keys if key in start.holders][:COMPARED_KEYS]
    ours = stretch.curves[shared[0]]
    overlapping = [
        other
        for other in start.holders[ours.key]
        if other.curves[ours.key].low <= ours.high and ours.low <= other.curves[ours.key].high
    ]
    if not overlapping:
        return None
    # A stretch that goes back over one of the same writer is a new start, whoever else agrees with it.
    own = [other for other in overlapping if _writer(other) == _writer(stretch)]
    fullest = max(own or overlapping, key=lambda other: len(other.curves[ours.key]))
    theirs = fullest.curves[ours.key]
    agreed = agreement(ours, [theirs])
    if fullest.log.piece.format != stretch.log.piece.format:
        compared = (agreement(stretch.curves[key], start.curves(key)) for key in shared)
        same = len(agreed) > 0 and all(same.mean() >= 0.5 for same in compared if len(same))
    elif ours.low != theirs.low:
        same = fullest.process != stretch.process and _same_time_and_steps(stretch, fullest, len(agreed))
    else:
        same = (
            fullest.process != stretch.process
            or stretch.beside(fullest)
            or _copy(stretch, fullest, agreed.all())
        )
    return (abs(ours.low - theirs.low), abs(ours.high - theirs.high)) if same else None


def _writer(stretch: Stretch) -> tuple[str, str]:
    return stretch.log.piece.format, stretch.process


def _same_time_and_steps(ours: Stretch, theirs: Stretch, shared_steps: int) -> bool:
    return ours.beside(theirs) and shared_steps >= min(ours.lead.n_steps, theirs.lead.n_steps, 32) / 2


def _copy(ours: Stretch, theirs: Stretch, same_values: object) -> bool:
    """A repeated training has the same values too, but later times or a later place in the file."""
    if ours.log is theirs.log or not same_values:
        return False
    return not ours.period or not theirs.period or ours.period[0] == theirs.period[0]
