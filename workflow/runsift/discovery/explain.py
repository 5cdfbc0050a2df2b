"""What discovery takes a path for, why, and which setting changes that."""

import os
from dataclasses import dataclass
from pathlib import Path

from runsift.discovery.candidate import Candidate
from runsift.discovery.probe import Probe
from runsift.discovery.run_map import RunMap
from runsift.discovery.survey import Survey, examine
from runsift.settings import Settings
from runsift.store.layout import Layout
from runsift.trainers import load_trainers, recognise

_BOUNDARY = "discovery.runs"


@dataclass(frozen=True)
class Decision:
    # Such as `run`, `trainer`, `joined` or `skipped`.
    about: str
    answer: str
    reason: str
    setting: str
    # The id of the run that it concerns.
    run: str | None = None


def explain(path: Path, layout: Layout, settings: Settings) -> tuple[list[Decision], Survey]:
    """The decisions about the run that holds `path`, or about each run in it, and what in it is passed over.

    Writes nothing. For a file in a run that no stage read, see the run's rows of the table `skipped`.
    Raises `UsageError` as a build would, if there is no run at all.
    """
    path = Path(os.path.realpath(path.parent), path.name) if path.is_file() else Path(os.path.realpath(path))
    survey, runs, ids = examine(layout, settings, Probe.load(layout, settings))
    decisions = []
    for run in _runs_at(path, runs):
        if run in ids:
            decisions += _about_run(run, ids[run], path, runs, settings)
        else:
            reason = "the settings leave it out, or it holds no files"
            decisions.append(Decision("run", f"{run.place} is left out", reason, "include, exclude"))
    return decisions + _passed_over(path, survey, runs), survey


def _runs_at(path: Path, runs: RunMap) -> list[Candidate]:
    if by_name := [run for run in runs if path in run.files()]:
        return by_name
    owner = runs.owner(path)
    return [run for run in runs if run is owner or run.folder.is_relative_to(path)]


def _about_run(run: Candidate, id: str, path: Path, runs: RunMap, settings: Settings) -> list[Decision]:
    before = runs.records[id].get("trainers", []) if id in runs.records else []
    trainers = load_trainers(settings.trainers.plugins)
    trainer, *loggers = recognise(run.folder, runs.listing(run).files, trainers, before)
    also = f" (with {', '.join(logger['trainer'] for logger in loggers)})" if loggers else ""
    decisions = [
        Decision("run", id, run.reason, _BOUNDARY, id),
        Decision("trainer", trainer["trainer"] + also, trainer["evidence"], "trainers.plugins", id),
    ]
    joined = {name: why for name, why in run.joined.items() if not path.is_file() or name.endswith(path.name)}
    return decisions + [Decision("joined", name, why, _BOUNDARY, id) for name, why in joined.items()]


def _passed_over(path: Path, survey: Survey, runs: RunMap) -> list[Decision]:
    rows = [row for row in survey.skipped if Path(row.path).is_relative_to(path)]
    if not rows and not runs.owner(path):
        rows = [row for row in survey.skipped if path.is_relative_to(row.path)]
    return [Decision("skipped", row.path, row.reason, f"curves.files, {_BOUNDARY}", row.run) for row in rows]
