"""Errors in the text logs."""

from __future__ import annotations

import re
from collections import Counter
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
        _merge_copies_of_the_crash(alike)
        ordered = sorted(alike.items(), key=lambda item: (not item[0][1], item[0][0] == "earlier"))
        for (_, fatal, wording), errors in ordered[:_REPORTED]:
            yield self._describe(run, errors, fatal, wording)

    def _describe(self, run: Run, errors: list[Error], fatal: bool, wording: str) -> Flag:
        # Two loggers may have captured the same errors, and every rank reports the one crash.
        source, count = Counter(error.source for error in errors).most_common(1)[0]
        first = errors[0] if fatal else next(error for error in errors if error.source == source)
        count = 1 if fatal else count
        where = f"{first.source} line {first.line}" + (f", {count:,} times" if count > 1 else "")
        said = f"{first.summary.rstrip('. ')} ({where})."
        if fatal:
            step, cause = run.outcome["last_step"], f"crash-{run.outcome['starts']}"
            return Flag(self.rule, "error", f"The run ended on this error: {said}", step, count, cause=cause)
        if first.fate == "earlier":
            return Flag(self.rule, "info", f"An earlier start logged {said}", value=count, cause="earlier")
        severity: Severity = "error" if any(error.level == "CRITICAL" for error in errors) else "warning"
        return Flag(self.rule, severity, f"The log reports {said}", value=count, cause=digest(wording)[:8])


def _merge_copies_of_the_crash(alike: dict[tuple[str, bool, str], list[Error]]) -> None:
    """A log with no times, or with later lines of other ranks, makes its copy of the crash look survived."""
    for (start, fatal, wording), errors in list(alike.items()):
        crash = alike.get((start, True, wording), []) if not fatal else []
        sources, summaries = {error.source for error in crash}, {error.summary for error in crash}
        if all(error.source not in sources and error.summary in summaries for error in errors):
            crash += alike.pop((start, fatal, wording))
