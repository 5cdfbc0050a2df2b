"""Giving each curve its key: the logged name, with a prefix only where two series would share it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from runsift.curves.likeness import agreement, mirrored
from runsift.curves.places import names_evaluation, stage_in, without_generic
from runsift.curves.points import DUPLICATE, Curve, FilePoints, curves_of
from runsift.curves.scopes import Scope, join_scopes

# Among equally full loggers, the earlier is used. TensorBoard rounds to float32.
PREFERENCE = ("csv", "jsonl", "huggingface", "wandb", "mlflow", "mlflow_db", "tensorboard", "parquet", "json")
# What trainers put in front of a name for one logger and not for another.
_DRESSING = re.compile(r"^(?:(?:train(?:ing)?|val(?:id(?:ation)?)?|eval|epoch)[/_])+")
Group = TypeVar("Group", bound=Hashable)


def assign_keys(logs: Sequence[FilePoints], aliases: Mapping[str, str]) -> None:
    """Set every curve's key. A logger's copy of a curve on another axis is marked as duplicate."""
    curves = list(curves_of(logs))
    for curve in curves:
        curve.key = aliases.get(curve.key, curve.key)
    join_scopes(logs)
    for same_name in grouped(curves, lambda curve: (curve.log.piece.format, curve.key)).values():
        _prefix_within_format(same_name, aliases)
    if len({log.piece.format for log in logs}) > 1:
        for similar in grouped(curves, lambda curve: _DRESSING.sub("", curve.key)).values():
            _unite_spellings(similar)
    other_axis: set[tuple[str, str]] = set()
    # Long curves go first, so that they settle it for those that are constant or have one point.
    for same_key in sorted(grouped(curves, lambda curve: curve.key).values(), key=_variety, reverse=True):
        _reconcile(same_key, other_axis)
    for same_key in grouped(curves, lambda curve: curve.key).values():
        _separate_units(same_key)


def grouped(curves: Iterable[Curve], by: Callable[[Curve], Group]) -> dict[Group, list[Curve]]:
    groups = defaultdict(list)
    for curve in curves:
        groups[by(curve)].append(curve)
    return groups


def preference(curve: Curve) -> int:
    format = curve.log.piece.format
    return PREFERENCE.index(format) if format in PREFERENCE else len(PREFERENCE)


def stage_of(curve: Curve) -> str | None:
    stated = curve.track.stage
    return stated if stage_in(stated or "") else stage_in("/".join(curve.log.scope)) or stated


def _prefix_within_format(curves: list[Curve], aliases: Mapping[str, str]) -> None:
    if len(curves) == 1:
        return
    labels = _labels({curve.log.scope for curve in curves})
    stages = {curve.track.stage: (curve.track.stage or "").split("/") for curve in curves}
    shared = set.intersection(*map(set, stages.values()))
    for curve in curves:
        label = labels[curve.log.scope]
        stage = "/".join(part for part in stages[curve.track.stage] if part not in shared)
        key = "/".join(filter(None, (label, stage if stage != label else None, curve.key)))
        curve.key = aliases.get(key, key)


def _labels(scopes: set[Scope]) -> dict[Scope, str]:
    """The shortest prefixes that tell the scopes apart."""
    shared = set.intersection(*map(set, scopes))
    own = {scope: [name for name in scope if name not in shared] for scope in scopes}
    short = {scope: [without_generic(name) for name in names] for scope, names in own.items()}
    for choice in (short, own):
        labels = {scope: "/".join(filter(None, names)) for scope, names in choice.items()}
        numbers = any(label.isdigit() for label in labels.values())
        if len(set(labels.values())) == len(scopes) and not (numbers and choice is short):
            return labels
    return {scope: "/".join(scope) for scope in scopes}


def _unite_spellings(curves: list[Curve]) -> None:
    """`eval/loss` in an event file takes the name `eval_loss` of a preferred logger that has its values."""
    kept: list[list[Curve]] = []
    for ours in grouped(sorted(curves, key=preference), lambda curve: curve.key).values():
        formats = set(map(_format, ours))
        apart = (theirs for theirs in kept if formats.isdisjoint(map(_format, theirs)))
        if same := next((theirs for theirs in apart if _same_series(ours, theirs)), None):
            for curve in ours:
                curve.key = same[0].key
            same += ours
        else:
            kept.append(ours)


def _same_series(ours: list[Curve], theirs: list[Curve]) -> bool:
    if names_evaluation(ours[0].key) != names_evaluation(theirs[0].key):
        return False
    agreed = np.concatenate([agreement(curve, theirs) for curve in ours])
    return bool(len(agreed) and agreed.mean() >= 0.5)


def _variety(curves: list[Curve]) -> int:
    if len({curve.log.piece.format for curve in curves}) == 1:
        return 0
    return len(np.unique(max(curves, key=len).values[:16]))


def _fullness(curves: list[Curve]) -> tuple[float, int]:
    # W&B's own step never goes back, which hides restarts, and a row number is no step at all.
    weight = 0.5 if curves[0].track.unit == "row" else 0.8 if curves[0].log.piece.format == "wandb" else 1
    weight *= 2 if curves[0].log.preferred else 1
    return weight * sum(map(len, curves)), -preference(curves[0])


def _reconcile(curves: list[Curve], other_axis: set[tuple[str, str]]) -> None:
    """Loggers that share a key hold the same curve, the same values on another axis, or something else."""
    loggers = grouped(curves, lambda curve: curve.log.piece.format).values()
    main, *others = sorted(loggers, key=_fullness, reverse=True)
    for other in others:
        ours, theirs = other[0], main[0]
        pair = min(_format(ours), _format(theirs)), max(_format(ours), _format(theirs))
        same_unit = ours.track.unit == theirs.track.unit
        agreed = [agreement(curve, main) for curve in other] if same_unit else []
        agrees = any(len(same) and same.mean() >= 0.5 for same in agreed)
        if (pair in other_axis or not agrees) and any(mirrored(ours, curve) for curve in main):
            other_axis.add(pair)
            for curve in other:
                curve.mark(curve.used, DUPLICATE)
        elif agrees or (same_unit and not (any(map(len, agreed)) and _begin_together(ours, theirs))):
            main = main + other
        else:
            stage = stage_of(ours)
            for curve in other:
                curve.key = f"{stage if stage and stage != stage_of(theirs) else _format(ours)}/{curve.key}"


def _format(curve: Curve) -> str:
    return curve.log.piece.format


def _begin_together(ours: Curve, theirs: Curve) -> bool:
    earlier, later = sorted((ours, theirs), key=lambda curve: curve.low)
    return later.low <= int(earlier.steps[:2].max())


def _separate_units(curves: list[Curve]) -> None:
    """The used points of a key count in one unit; the lesser units get their name as a prefix."""
    if len({curve.track.unit for curve in curves}) > 1:
        units = grouped((curve for curve in curves if curve.used.any()), lambda curve: curve.track.unit)
        for lesser in sorted(units.values(), key=_fullness, reverse=True)[1:]:
            for curve in lesser:
                curve.key = f"{curve.track.unit}/{curve.key}"
