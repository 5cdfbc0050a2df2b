"""What has happened to the runs since alerts last looked."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from runsift.problems import SEVERITIES
from runsift.settings.alerts import AlertSettings
from runsift.store.frames import RunStore, scan_table
from runsift.store.layout import Layout

Row = dict[str, Any]

CRASH_FINDING = "finding log_event-crash"
ENDINGS = {
    "crashed": ("critical", "crashed"),
    "stalled": ("error", "stalled"),
    "early_stopped": ("info", "stopped early"),
    "finished": ("info", "finished"),
}


@dataclass(frozen=True)
class News:
    """One line of a digest. While it waits, later news with the same run and subject replaces it."""

    run: str | None
    subject: str
    severity: str
    text: str


@dataclass
class Announced:
    """What has been announced about a run, or passed over as history."""

    state: list[Any] = field(default_factory=list)
    # The starts in its logs, which rotation can make fewer, and how often they were seen to grow.
    starts: int = 1
    resumes: int = 0
    # The status that it last ended with, and which ending of the run that was.
    ending: list[Any] | None = None
    # The worst severity of each finding, and `resumes` when that was announced.
    findings: dict[str, tuple[str, int]] = field(default_factory=dict)


def gather(layout: Layout, known: dict[str, Announced], since: float, settings: AlertSettings) -> list[News]:
    """The news in the tables, which is entered in `known`. Alerts last looked at the time `since`."""
    severe = SEVERITIES[SEVERITIES.index(settings.min_severity) :]
    findings: dict[str, list[Row]] = {}
    for finding in _rows(scan_table(layout, "findings")):
        findings.setdefault(finding["run"], []).append(finding)

    news: list[News] = []
    troubled_archive = 0
    horizon = since - settings.recent_hours * 3600
    for run in _rows(scan_table(layout, "runs").sort("run")):
        unseen = run["run"] not in known
        record = known.setdefault(run["run"], Announced())
        state = [run["status"], run["last_step"], run["last_activity"]]
        starts = RunStore(layout, run["run"]).load("outcome", {}).get("starts") or 1
        record.resumes += starts > record.starts
        items = _ending(run, record, settings)
        # A warning that would not be announced by itself may be why the run crashed.
        told = {*severe, "warning"} if any(item.severity != "info" for item in items) else severe
        found = _findings(findings.get(run["run"], []), told, record)
        # The error that ended a run is a finding too, and one line is enough for it.
        items += [item for item in found if not (items and item.subject.startswith(CRASH_FINDING))]
        old = run["status"] != "running" and (run["last_activity"] or 0) < horizon
        # Logs that arrive late still count once a run is known; a new detector on a dead run does not.
        if not (old and (unseen or state == record.state)):
            news += items
        elif unseen and any(item.severity != "info" for item in items):
            troubled_archive += 1
        record.state, record.starts = state, starts
    if troubled_archive:
        text = f"Older runs with trouble, listed only on the page: {troubled_archive}"
        news.append(News(None, f"archive of {len(known)}", "info", text))
    return news


def _rows(table: pl.LazyFrame) -> list[Row]:
    return table.collect().to_dicts()


def _ending(run: Row, record: Announced, settings: AlertSettings) -> list[News]:
    status = run["status"]
    if status not in ENDINGS:
        return []
    # Files that are touched or flushed late make no new ending; a new start does, and so does
    # progress between two stalls.
    ending = [status, record.resumes, run["last_step"] if status == "stalled" else None]
    previous, record.ending = record.ending, ending
    if ending == previous or status not in settings.statuses:
        return []
    severity, text = ENDINGS[status]
    if previous and previous[0] == status:
        text += " again"
    if run["last_step"] is not None:
        text += f" at step {run['last_step']}"
    return [News(run["run"], status, severity, f"{text}: {run['cause']}" if run["cause"] else text)]


def _findings(findings: list[Row], severities: Collection[str], record: Announced) -> list[News]:
    # Trouble that a restart has cured is news if it returns; trouble that merely comes and goes is not.
    findings = [finding for finding in findings if finding["severity"] in severities]
    present = {finding["finding"] for finding in findings}
    record.findings = {
        name: (severity, resumes)
        for name, (severity, resumes) in record.findings.items()
        if name in present or resumes == record.resumes
    }
    news = []
    for finding in findings:
        name, severity = finding["finding"], finding["severity"]
        earlier = record.findings.get(name)
        if earlier is None or SEVERITIES.index(severity) > SEVERITIES.index(earlier[0]):
            record.findings[name] = severity, record.resumes
            level = f"now {severity}" if earlier else severity
            news.append(News(finding["run"], f"finding {name}", severity, f"{level}: {finding['message']}"))
    return news
