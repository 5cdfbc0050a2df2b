"""Errors in the text logs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from runsift.diagnosis.detector import Flag, RunDetector
from runsift.digest import digest
from runsift.problems import Severity

if TYPE_CHECKING:
    from runsift.diagnosis.endings import Error
    from runsift.diagnosis.run import Run

# Per run, beside those that ended it.
_REPORTED = 20


@dataclass(frozen=True)
class LogEvent(RunDetector):
    # Errors that contain one of these texts are not reported.
    ignore: tuple[str, ...] = ()

    rule = "log_event"

    def __call__(self, run: Run) -> Iterator[Flag]:
        alike: dict[tuple[str, bool, str], list[Error]] = {}
        for error in (error for log in run.logs for error in log.errors):
            if not any(text in error.message for text in self.ignore):
                # The same error comes from many ranks and steps, with other numbers in it.
                wording = re.sub(r"0x[0-9a-f]+|\d+", "#", error.summary)
                fatal = error.fate == "fatal" and run.outcome["status"] == "crashed"
                alike.setdefault(
                    ("earlier" if error.fate == "earlier" else "last", fatal, wording), []
                ).append(error)
        ordered = sorted(alike.items(), key=lambda item: (not item[0][1], item[0][0] == "earlier"))
        for (_, fatal, wording), errors in ordered[:_REPORTED]:
            yield self._describe(run, errors, fatal, wording)

    def _describe(self, run: Run, errors: list[Error], fatal: bool, wording: str) -> Flag:
        first = errors[0]
        where = f"{first.source} line {first.line}" + (f", {len(errors):,} times" if len(errors) > 1 else "")
        said = f"{first.summary.rstrip('. ')} ({where})."
        if fatal:
            step, cause = run.outcome["last_step"], f"crash-{run.outcome['starts']}"
            return Flag(
                self.rule, "error", f"The run ended on this error: {said}", step, len(errors), cause=cause
            )
        if first.fate == "earlier":
            return Flag(
                self.rule, "info", f"An earlier start logged {said}", value=len(errors), cause="earlier"
            )
        severity: Severity = "error" if any(error.level == "CRITICAL" for error in errors) else "warning"
        return Flag(
            self.rule, severity, f"The log reports {said}", value=len(errors), cause=digest(wording)[:8]
        )
