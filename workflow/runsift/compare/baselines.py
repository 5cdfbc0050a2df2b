"""Which run is compared with which."""

import re
from typing import NamedTuple

from runsift.compare.standings import Standing
from runsift.logfiles.flatten import value_text
from runsift.problems import Problem
from runsift.roles import matches
from runsift.settings import Settings
from runsift.settings.compare import Alignment, Selection
from runsift.store.names import find_run
from runsift.text import natural


class Baseline(NamedTuple):
    standing: Standing
    # Completes "The baseline is ...".
    reason: str

    @property
    def sentence(self) -> str:
        return f"The baseline is {self.standing.label}, {self.reason}."


class Pair(NamedTuple):
    comparison: str
    baseline: Baseline
    standing: Standing
    at: Alignment


def default_baselines(tasks: list[list[Standing]], settings: Settings) -> dict[Standing, Baseline]:
    everyone = {standing.run.id: standing for standings in tasks for standing in standings}
    if settings.baseline is not None and everyone:
        paths, layout = {run: s.run.path for run, s in everyone.items()}, tasks[0][0].run.store.layout
        named = everyone[find_run(settings.baseline, paths, layout)]
        return dict.fromkeys(everyone.values(), Baseline(named, "as the settings say"))
    baselines: dict[Standing, Baseline] = {}
    for standings in tasks:
        if any(standing.scores or standing.run.sharded for standing in standings):
            baselines |= dict.fromkeys(standings, _healthiest(standings, "of its task"))
    return baselines


def plan_pairs(
    tasks: list[list[Standing]], baselines: dict[Standing, Baseline], settings: Settings
) -> tuple[list[Pair], list[Problem]]:
    everyone = [standing for standings in tasks for standing in standings]
    pairs = []
    for standing in everyone:
        baseline = baselines.get(standing)
        if baseline and baseline.standing is standing:
            baseline = _neighbour(standing, tasks, baselines)
        if baseline:
            pairs.append(Pair("default", baseline, standing, settings.compare.at))

    problems = []
    for name, named in settings.compare.named.items():
        candidates = [standing for standing in everyone if _fits(standing, named.baseline)]
        selected = [s for s in everyone if named.runs is None or _fits(s, named.runs)]
        made = []
        for standing in selected if candidates else []:
            near = [candidate for candidate in candidates if candidate.task is standing.task]
            baseline = _healthiest(near or candidates, f"selected for {name}")
            if baseline.standing is not standing and (named.runs or (near and standing not in near)):
                made.append(Pair(name, baseline, standing, named.at or settings.compare.at))
        if not made:
            lack = "other run to judge" if candidates else "run that fits its `baseline`"
            problems.append(Problem(None, f"The comparison {name!r} is left out: there is no {lack}."))
        pairs += made
    return pairs, problems


def _neighbour(
    standing: Standing, tasks: list[list[Standing]], baselines: dict[Standing, Baseline]
) -> Baseline | None:
    """A task that shares a data set's name with a larger one is set against it, to show how they differ."""
    for first, *_ in tasks:
        if first.task is standing.task:
            break
        other = baselines.get(first)
        if other and other.standing is not standing and first.task.datasets & standing.task.datasets:
            return Baseline(other.standing, "that of a larger task with a data set of the same name")
    return None


def _healthiest(candidates: list[Standing], among: str) -> Baseline:
    """Scores play no part, so the choice stays put while runs train and later ones appear."""

    def is_broken(standing: Standing) -> bool:
        run = standing.run
        return standing.diverged or run.has_serious_finding or run.status in ("crashed", "stalled")

    def is_marked(standing: Standing) -> bool:
        names = [*standing.run.tags, standing.run.place.name]
        return any(re.match(r"baseline(?![a-z])", name, re.IGNORECASE) for name in names)

    def order(s: Standing) -> tuple[object, ...]:
        doubts = (bool(s.run.findings), s.run.status == "early_stopped")
        return (s.best_score is None, s.diverged, is_broken(s), not is_marked(s), *doubts, natural(s.run.id))

    chosen = min(candidates, key=order)
    if len(candidates) == 1:
        return Baseline(chosen, f"the only run {among}")
    if is_broken(chosen):
        return Baseline(chosen, f"for want of a healthy run {among}")
    marked = " that is tagged or named baseline" if is_marked(chosen) else ""
    kind = "run without an error" if chosen.run.findings else "healthy run"
    return Baseline(chosen, f"the first {kind} {among}{marked}, in order of ids")


def _fits(standing: Standing, selection: Selection) -> bool:
    run = standing.run
    names = [run.id, *("/".join(run.path.parts[-n:]) for n in range(1, len(run.path.parts))), str(run.path)]
    return (
        (
            not selection.run
            or any(matches(name, selection.run) for name in names[:2])
            or bool({*names} & {*selection.run})
        )
        and (selection.tag is None or selection.tag in run.tags)
        and all(_has(run.params, key, value) for key, value in selection.config.items())
    )


def _has(params: dict[str, str], key: str, value: str) -> bool:
    found = [params[key]] if key in params else [v for k, v in params.items() if k.endswith(f".{key}")]
    try:
        spelt = value_text(float(value))
    except ValueError:
        spelt = value
    return value in found or spelt in found
