"""Short names for runs and seed groups, made from what sets them apart."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice, product

from runsift.compare.configs import differing_keys
from runsift.compare.names import own_name, place, without_seed
from runsift.compare.standings import Standing
from runsift.compare.sweep import Sweep
from runsift.compare.wording import brief
from runsift.roles import words

_TUNED = {"lr", "rate", "optimizer", "model", "loss", "decay", "batch", "hidden", "layers", "dropout"}
_LONGEST_VALUE = 24
# Before any that it takes to tell two runs apart.
_FEWEST_KEYS, _MOST_KEYS = 2, 3
# W&B and MLflow make up names like `brisk-sweep-12`.
_MADE_UP = re.compile(r"[a-z]+-[a-z]+-\d+")


def label_runs(tasks: list[Sweep]) -> None:
    for task in tasks:
        _label_task(task.standings, task.decisive_keys)
    everyone = [standing for task in tasks for standing in task.standings]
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


def _label_task(standings: list[Standing], decisive: list[str]) -> None:
    leaders = [standing for standing in standings if standing is standing.group[0]]
    unrelated = not standings[0].task.primary and not standings[0].task.datasets
    settings = dict.fromkeys(leaders, "") if unrelated else _distinctions(standings, leaders, decisive)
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
            if name and settings[leader] and name == standing.run.name and _MADE_UP.fullmatch(name):
                name = f"{described} ({name})"
            standing.label = name or described or _fallback(standing, len(standings) == 1)
            standing.group_name = group_name


def _distinctions(
    standings: list[Standing], leaders: list[Standing], decisive: list[str]
) -> dict[Standing, str]:
    """For each group, the settings that move the score, and then those that tell it from its look-alikes."""
    keys = [
        key
        for key in differing_keys(s.recipe._replace(seeds={}) for s in leaders)
        if any(s.recipe.values.get(key, "$")[:1] != "$" for s in leaders)
    ]
    overridden = {re.split("=", text)[0].lstrip("+~") for s in standings for text in s.run.overrides}
    # The optimiser's name says more than a momentum that only one optimiser has.
    keys.sort(key=lambda key: any(key not in s.recipe.values for s in leaders if s.recipe.values))
    keys.sort(key=lambda key: (not _TUNED & set(words(key)), key not in overridden, "_target_" not in key))
    keys = list(dict.fromkeys([key for key in decisive if key in keys] + keys))
    usual = {}
    for key in keys:
        value, count = Counter(s.recipe.values.get(key) for s in standings).most_common(1)[0]
        if 2 * count > len(standings) and len(keys) > 2:
            usual[key] = value
    # In an ablation each run departs from one usual config. In a search, a majority is an accident.
    if len(usual) < len(keys):
        usual = {key: value for key, value in usual.items() if key not in decisive}
    short = _short_keys(keys)

    def piece(leader: Standing, key: str, whole: bool = False) -> str:
        value = leader.recipe.values.get(key)
        return "" if value is None or value == usual.get(key) else _setting(short[key], value, whole)

    first = min(max(len(decisive), _FEWEST_KEYS), _MOST_KEYS)
    shown = {s: dict(islice(((k, text) for k in keys if (text := piece(s, k))), first)) for s in leaders}
    for whole, key in product((False, True), keys):
        twins: dict[tuple[str, ...], list[Standing]] = {}
        for leader, own in shown.items():
            twins.setdefault(tuple(filter(None, own.values())), []).append(leader)
        if len(twins) == len(leaders):
            break
        for same in twins.values():
            if len(same) > 1 and len({piece(leader, key, whole) for leader in same}) > 1:
                for leader in same:
                    shown[leader][key] = piece(leader, key, whole)
    return {leader: " ".join(filter(None, own.values())) for leader, own in shown.items()}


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


def _setting(key: str, value: str, whole: bool = False) -> str:
    value = " ".join(value.split())
    if key == "_target_":
        return value if whole else value.rpartition(".")[2]
    if not whole and len(value := brief(value)) > _LONGEST_VALUE:
        value = f"{value[: _LONGEST_VALUE // 2]}…{value[1 - _LONGEST_VALUE // 2 :]}"
    return f"{key}={value}"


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
