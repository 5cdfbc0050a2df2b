"""Runs the detectors on one run, and stores its outcome, flags and findings."""

from typing import Any

import numpy as np

from runsift.diagnosis.detector import Detector, Flag, RunDetector, SeriesDetector
from runsift.diagnosis.detectors import BUILT_IN
from runsift.diagnosis.findings import Finding, group
from runsift.diagnosis.outcome import find_outcome
from runsift.diagnosis.rules import load_detectors
from runsift.diagnosis.run import Run
from runsift.problems import Problem
from runsift.settings import Settings
from runsift.store.frames import RunStore, from_rows


def update(store: RunStore, settings: Settings) -> None:
    run = Run(store, settings)
    run.outcome = find_outcome(run)
    store.save("outcome", run.outcome)
    # Values next to overflow are what a diverging run holds.
    with np.errstate(all="ignore"):
        flags, problems = _detect(run)
    findings = group(flags, sorted(set(store.read("restarts")["step"])))
    store.write("flags", from_rows("flags", (_row(f, flag) for f in findings for flag in f.flags)))
    store.write("findings", from_rows("findings", map(_summary, findings)))
    checks = [{"key": key, "checks": checks} for key, checks in run.curves.checks.items() if checks != "all"]
    store.write("curve_checks", from_rows("curve_checks", checks))
    store.write_problems("diagnosis", problems)
    if any(flag.cause == "pending" for flag in flags):
        # The evaluation under way becomes a warning then, although no file changes.
        store.save("outcome", {**run.outcome, "recheck_at": run.live_until})


def _detect(run: Run) -> tuple[list[Flag], list[Problem]]:
    detectors, unloadable = load_detectors(run.settings.diagnosis.plugins)
    flags: list[Flag] = []
    failures = {name: f"The plug-in {name} cannot be loaded: {why}" for name, why in unloadable.items()}

    def attempt(detector: type[Detector], name: str, *arguments: Any) -> None:
        try:
            found = list(run.rules.configured(detector, name)(*arguments) or ())
            flags.extend(flag for flag in found if not run.rules.is_muted(flag.rule, flag.place.name))
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError | MemoryError) and detector in BUILT_IN:
                raise
            cause = f"{type(error).__name__}: {error}"
            message = f"The detector `{detector.rule}` failed on {name or 'this run'}: {cause}"
            failures.setdefault(detector.rule, message)

    per_series = [detector for detector in detectors.values() if issubclass(detector, SeriesDetector)]
    run.preload()
    for series in run.series():
        name = series.place.name
        for detector in per_series:
            if series.role.kind in detector.kinds and len(series.values) >= detector.min_points:
                attempt(detector, name, series, run)
    for whole in detectors.values():
        if issubclass(whole, RunDetector):
            attempt(whole, "", run)
    return flags, [Problem(None, message, "error") for message in failures.values()]


def _row(finding: Finding, flag: Flag) -> dict[str, Any]:
    fields = ("rule", "severity", "step", "value", "threshold", "message")
    return {"finding": finding.id, **flag.place._asdict(), **{name: getattr(flag, name) for name in fields}}


def _summary(finding: Finding) -> dict[str, Any]:
    whole = {"severity": finding.severity, "n_flags": len(finding.flags), "message": finding.message}
    return _row(finding, finding.first) | whole
