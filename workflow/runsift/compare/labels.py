"""Short names for runs and seed groups, made from what sets them apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from runsift.compare.configs import differing_keys
from runsift.compare.names import own_name, place, without_seed
from runsift.compare.standings import Standing
from runsift.roles import words

_TUNED = {"lr", "rate", "optimizer", "model", "loss", "decay", "batch", "hidden", "layers", "dropout"}
_LONGEST_VALUE = 24
_MOST_KEYS = 4


def label_runs(tasks: list[list[Standing]]) -> None:
    for standings in tasks:
        _label_task(standings)
    everyone = [standing for standings in tasks for standing in standings]
    _make_unique(everyone)
    _name_groups(everyone)


def _make_unique(everyone: list[Standing]) -> None:
    qualifiers: list[Callable[[Standing], str | None]] = [
        lambda s: ", ".join(s.run.tags[:2]),
        lambda s: own_name(s.run.place.parent.name),
        lambda s: s.run.status if s.best_score is None else None,
        lambda s: s.run.id,
    ]
    for qualify in qualifiers:
        twins: dict[str, list[Standing]] = {}
        for standing in everyone:
            twins.setdefault(standing.label, []).append(standing)
        for same in twins.values():
            if len(set(map(qualify, same))) > 1:
                for standing in filter(qualify, same):
                    standing.label += f" ({qualify(standing)})"


def _name_groups(everyone: list[Standing]) -> None:
    groups = [standing.group for standing in everyone if standing is standing.group[0]]
    uses = Counter(group[0].group_name for group in groups)
    for group in groups:
        name = group[0].group_name
        if len(group) == 1:
            name = group[0].label
        elif uses[name] > 1:
            name = f"seeds of {group[0].label}"
        for standing in group:
            standing.group_name = name


def _label_task(standings: list[Standing]) -> None:
    leaders = [standing for standing in standings if standing is standing.group[0]]
    unrelated = not standings[0].task.primary and not standings[0].task.datasets
    settings = dict.fromkeys(leaders, "") if unrelated else _distinctions(standings, leaders)
    folders = Counter(standing.run.place.name for standing in standings)
    for leader in leaders:
        group = leader.group
        above = place(leader.run.place)
        names = {without_seed(own_name(standing.run.place.name) or "") or above for standing in group}
        named_alike = len(names) == 1 and own_name(leader.run.place.name)
        common = "usual config" if len(leaders) > 1 and len(group) > 1 else above
        group_name = (named_alike and names.pop()) or settings[leader] or common or "all seeds"
        for standing in group:
            name = own_name(standing.run.place.name)
            seed = _seed(standing) if len(group) > 1 or (len(leaders) > 1 and not settings[leader]) else ""
            if name and folders[name] > 1:
                name = f"{standing.run.place.parent.name}/{name}"
            if name and not without_seed(name) and len(leaders) > 1:
                name = f"{settings[leader] or above or ''} {name}".strip()
            described = f"{settings[leader]} {seed}".strip()
            standing.label = name or described or _fallback(standing, len(standings) == 1)
            standing.group_name = group_name


def _distinctions(standings: list[Standing], leaders: list[Standing]) -> dict[Standing, str]:
    """For each group, the few settings in which it departs from the task's usual ones."""
    keys = [
        key
        for key in differing_keys(s.recipe._replace(seeds={}) for s in leaders)
        if any(s.recipe.values.get(key, "$")[:1] != "$" for s in leaders)
    ]
    overridden = {re.split("=", text)[0].lstrip("+~") for s in standings for text in s.run.overrides}
    keys.sort(
        key=lambda key: (not _TUNED & set(words(key)), key not in overridden, "_target_" not in key, key)
    )
    usual = {}
    for key in keys:
        value, count = Counter(s.recipe.values.get(key) for s in standings).most_common(1)[0]
        if 2 * count > len(standings) and len(keys) > 2:
            usual[key] = value
    short = _short_keys(keys)
    pieces = {
        leader: [
            _setting(short[key], leader.recipe.values[key])
            for key in keys
            if key in leader.recipe.values and leader.recipe.values[key] != usual.get(key)
        ]
        for leader in leaders
    }
    texts: dict[Standing, str] = {}
    for length in range(2, _MOST_KEYS + 1):
        proposed = {leader: " ".join(own[:length]) for leader, own in pieces.items()}
        uses = Counter(proposed.values())
        texts = {s: text for s, text in proposed.items() if uses[text] == 1 or length == _MOST_KEYS} | texts
    return texts


def _short_keys(keys: Iterable[str]) -> dict[str, str]:
    """The last part of each key, with the one before it where that is ambiguous."""
    parts = {key: key.split(".") for key in keys}
    uses = Counter(own[-1] for own in parts.values())
    return {
        key: own[-1]
        if own[-1] == "_target_"
        else ".".join(own[-1 - (uses[own[-1]] > 1 or own[-1] == "name") :])
        for key, own in parts.items()
    }


def _setting(key: str, value: str) -> str:
    if key == "_target_":
        return value.rpartition(".")[2][:_LONGEST_VALUE]
    if re.fullmatch(r"-?\d+\.\d{7,}(e-?\d+)?", value):
        value = f"{float(value):.3g}"
    value = " ".join(value.split())
    return f"{key}={value if len(value) <= _LONGEST_VALUE else value[: _LONGEST_VALUE - 1] + '…'}"


def _seed(standing: Standing) -> str:
    seeds = standing.recipe.seeds
    varied = [key for key in seeds if any(s.recipe.seeds.get(key) != seeds[key] for s in standing.group)]
    key = min(varied or seeds, key=lambda key: (len(key), key), default=None)
    return _setting(key.rpartition(".")[2], seeds[key]) if key else ""


def _fallback(standing: Standing, alone: bool) -> str:
    context = ", ".join(standing.run.tags[:2]) or place(standing.run.place) or standing.run.task_name
    if not context:
        return standing.run.id
    return context if alone else f"{context} {standing.run.place.name}"
