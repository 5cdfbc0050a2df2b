"""`runsift explain`: what a file or folder is taken for, why, and which setting changes that."""

import argparse
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from runsift.cli.invocation import read_settings
from runsift.discovery.explain import Decision, explain
from runsift.discovery.grouping import is_part_name
from runsift.discovery.survey import Survey
from runsift.jobs.in_process import build_tables
from runsift.jobs.orders import Orders
from runsift.logbook import for_terminal
from runsift.problems import UsageError
from runsift.settings import Settings
from runsift.store.layout import Layout, read_json
from runsift.text import plural

_MOST_OF_A_KIND = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a log file, a run's folder, or a folder of runs")
    parser.add_argument("--logs", help="the logs folder that holds it (default: as in the settings)")
    parser.add_argument("-o", "--results", help="the results folder, whose run ids are used")
    parser.add_argument("--configfile", nargs="+", default=[], type=Path, help="default: runsift.yaml")
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE", help="settings to try out")
    parser.epilog = "It reads the logs as a build would, and changes neither them nor the results."


def run(args: argparse.Namespace) -> None:
    if not os.path.lexists(args.path):
        raise UsageError(f"{args.path} does not exist.")
    given = Path(args.path).absolute()
    # A link to a file is known by its own name.
    path = given.parent.resolve() / given.name if given.is_file() else given.resolve()
    settings = read_settings(args.configfile, args.config, logs=args.logs, results=args.results)
    layout = Layout(Path(settings.results))
    logs, where = _logs_holding(path, layout, settings)
    settings = settings.model_copy(update={"logs": logs})

    decisions, survey = explain(path, layout, settings)
    runs = list(
        dict.fromkeys(decision.run for decision in decisions if decision.about == "run" and decision.run)
    )
    if len(runs) == 1:
        decisions += _read_alone(runs[0], path, survey, settings)
    elif not decisions:
        decisions = [
            Decision("run", "none", "it is in no run, and its name is not that of a log", "discovery.runs")
        ]
    lines = _lines([where, *decisions])
    if len(runs) > 1:
        lines.append(
            f"\nIt holds {plural(len(runs), 'run')}. Name one's path for its readers, series and score."
        )
    print(for_terminal("\n".join(lines)))


def _logs_holding(path: Path, layout: Layout, settings: Settings) -> tuple[list[str], Decision]:
    """What counts as a run depends on what lies around it."""
    last_build = read_json(layout.state / "orders.json", {}).get("config", {}).get("logs", [])
    for logs, source in ((settings.logs, "the settings say so"), (last_build, "the last build read it")):
        if root := next((root for root in logs if path.is_relative_to(root)), None):
            return logs, Decision("logs", root, source, "logs")
    folder = path if path.is_dir() else path.parent
    if "metric" in (names := folder.parts)[-4:]:
        folder = Path(*names[: len(names) - 1 - names[::-1].index("metric")])
    while is_part_name(folder.name) and folder.name not in ("log", "logs"):
        folder = folder.parent
    return [str(folder)], Decision("logs", str(folder), "assumed: nothing outside it is looked at", "--logs")


def _read_alone(run: str, path: Path, survey: Survey, settings: Settings) -> list[Decision]:
    """Build this one run in a scratch store, so that the answer is that of the real stages."""
    from runsift.cli.readings import readings
    from runsift.store.frames import RunStore

    found = next(found for found in survey.runs if found.id == run)
    alone = settings.model_dump(mode="json", exclude_unset=True, by_alias=True) | {"baseline": None}
    with tempfile.TemporaryDirectory(prefix="runsift-") as scratch:
        orders = Orders(Layout(Path(scratch)), alone, os.getcwd(), 1, surveyed_at=time.time())
        orders.survey = replace(survey, runs=[found], problems=[], skipped=[])
        failures = [Decision("problem", failure, "", "") for failure in build_tables(orders)]
        return readings(RunStore(orders.layout, run), found.path, path, settings) + failures


def _lines(decisions: list[Decision]) -> list[str]:
    """Neighbours with the same reason share it."""
    lines, streak = [], 0
    for decision, following in zip(decisions, [*decisions[1:], None], strict=True):
        streak += 1
        continues = following is not None and following.about == decision.about
        if streak <= _MOST_OF_A_KIND:
            lines.append(f"{decision.about:9} {decision.answer}")
            is_last = not continues or streak == _MOST_OF_A_KIND
            if decision.reason and (is_last or (following and following.reason != decision.reason)):
                lines.append(f"{'':9}   why: {decision.reason}")
            if decision.setting and (is_last or (following and following.setting != decision.setting)):
                lines.append(f"{'':9}   set: {decision.setting}")
        elif not continues:
            lines.append(f"{decision.about:9} and {streak - _MOST_OF_A_KIND:,} more")
        streak *= continues
    return lines
