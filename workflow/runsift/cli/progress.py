"""Snakemake's account of a build, boiled down to progress and what went wrong."""

import re
import sys
from collections import deque

from runsift import logbook
from runsift.logbook import log

_STEPS = re.compile(r"(\d+) of (\d+) steps \(.*\) done")
_FINISHED = re.compile(r"Finished jobid: \d+ \(Rule: (\w+)\)")
_MISUSE = re.compile(r"\S+: error: (.*)")
_DOING = {
    "sift_run": "read a run",
    "sift_batch": "read a batch of runs",
    "gather_tables": "built the tables",
    "render_page": "rendered a page",
}


class Progress:
    def __init__(self, level: int) -> None:
        self._level = level
        self._recent: deque[str] = deque(maxlen=40)
        self._finished = ""
        self._explained = False

    def read(self, line: str) -> None:
        if line.startswith(logbook.RELAY_MARK):
            # A job's own message, which that job has put in the log file already.
            text = line.removeprefix(logbook.RELAY_MARK)
            self._explained |= text.startswith("Error: ")
            print(text, file=sys.stderr)
            return
        if finished := _FINISHED.match(line):
            self._finished = finished[1]
        elif (steps := _STEPS.fullmatch(line)) and self._finished in _DOING:
            log.info("[%s/%s] %s", steps[1], steps[2], _DOING[self._finished])
        if line:
            log.log(self._level, "snakemake: %s", line)
            self._recent.append(line)

    def explain_failure(self) -> None:
        if self._recent and (misuse := _MISUSE.match(self._recent[-1])):
            log.error("Snakemake does not take these options: %s", misuse[1])
        elif not self._explained:
            log.error("The build failed. Snakemake's last words:\n%s", "\n".join(self._recent))
