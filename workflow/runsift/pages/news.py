"""What changed since the last build that had news."""

from typing import Any

import polars as pl

from runsift.pages.words import STATUS_NAMES
from runsift.problems import SEVERITIES
from runsift.text import plural

Snapshot = dict[str, dict[str, Any]]


def snapshot(runs: pl.DataFrame, ranking: pl.DataFrame, findings: pl.DataFrame) -> Snapshot:
    facts: Snapshot = {
        row["run"]: {**row, "best_step": None, "findings": {}}
        for row in runs.select("run", "status", "last_step", "archived").iter_rows(named=True)
    }
    for run, step in ranking.select("run", "best_step").iter_rows():
        if run in facts:
            facts[run]["best_step"] = step
    for row in findings.filter(pl.col("severity") != "info").iter_rows(named=True):
        if row["run"] in facts:
            facts[row["run"]]["findings"][row["finding"]] = [row["severity"], row["message"]]
    return facts


def advance(record: dict[str, Any], current: Snapshot, now: float, entry_page: int | None) -> dict[str, Any]:
    """The record after a build. `entry_page` is that file's time: it tells if the last news got out."""
    if record.get("after") == current:
        return record
    if record and record["entry_page"] != entry_page:
        before, since = record["after"], record["at"]
    else:
        before, since = record.get("before"), record.get("since")
    items = [] if before is None else _changes(before, current)
    if before is not None and not items:
        return {**record, "after": current}
    return {
        "before": before,
        "after": current,
        "since": since,
        "at": now,
        "entry_page": entry_page,
        "items": items,
    }


def _changes(before: Snapshot, after: Snapshot) -> list[dict[str, Any]]:
    """One item a run, the gravest first."""
    items = [{"run": run, "text": "Removed.", "weight": 0} for run in before if run not in after]
    for run, now in after.items():
        if changes := sorted(_run_changes(before.get(run), now), key=lambda change: -change[0]):
            text = " ".join(sentence for _, sentence in changes)
            items.append({"run": run, "text": text, "weight": changes[0][0]})
    return sorted(items, key=lambda item: (-item["weight"], item["run"]))


def _run_changes(old: dict[str, Any] | None, now: dict[str, Any]) -> list[tuple[int, str]]:
    status = STATUS_NAMES.get(now["status"], "unknown").lower()
    weight = 4 if now["status"] in ("crashed", "stalled") else 2
    known = old["findings"] if old else {}
    fresh = [found for name, found in now["findings"].items() if known.get(name, [None])[0] != found[0]]
    changes = []
    if fresh:
        severity, message = max(fresh, key=lambda found: SEVERITIES.index(found[0]))
        more = f" (and {plural(len(fresh) - 1, 'more finding')})" if len(fresh) > 1 else ""
        changes.append((2 + SEVERITIES.index(severity), message + more))
    if old is None:
        return [(weight, f"New run, {status}."), *changes]
    if now["status"] != old["status"]:
        changes.append((weight, f"Now {status}."))
    if now["last_step"] not in (None, old["last_step"]):
        changes.append((1, f"Reached step {now['last_step']:,}."))
    if now["best_step"] not in (None, old["best_step"]):
        changes.append((1, f"Best step is now {now['best_step']:,}."))
    if now["archived"] and not old["archived"]:
        changes.append((0, "Its logs are gone; the results are kept."))
    return changes
