"""Joining console output that lies outside any run, such as `slurm-1.out`, to the run that it came from."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import TypedDict

from runsift import formats
from runsift.discovery import names
from runsift.discovery.candidate import Candidate
from runsift.discovery.grouping import is_part_name
from runsift.discovery.probe import Probe, state_of
from runsift.discovery.record import selection_of
from runsift.discovery.run_map import RunMap

_DAY_NS = 86_400 * 10**9
_PATH = re.compile(r"[\w.+@~/=-]+")
_SAYS_FOLDER = re.compile(
    r"(dir(ectory)?|folder|path|output|name|sav\w+ (to|in))['\"]?\s*[:=]?\s*['\"]?$", re.I
)
# A run that a job only starts from is not the job's own.
_SAYS_INPUT = re.compile(r"pretrained|teacher|name_or_path|init(ial\w*)?[-_ ](from|ckpt|check|weights)", re.I)
_PLAIN_NAME = re.compile(r"\d+|[a-z]{1,2}|data|models?|out(puts?)?|results?|runs?", re.I)
_JOB_ID = re.compile(r"(?<!\d)\d{4,}(_\d+)?(?!\d)")


class Verdict(TypedDict):
    # Of the file when it was judged.
    state: list[int]
    # The latest change among the logs that it was compared with.
    compared_until: int
    # The places of the runs that it came from. With several, it joins none.
    runs: list[str]
    reason: str


class Joiner:
    """Judges a file again only when it, or a run that was written at about its time, has changed."""

    def __init__(self, runs: RunMap, probe: Probe) -> None:
        self._runs = {f"{run.folder}/{run.name or ''}": run for run in runs}
        self._probe, self._listing = probe, runs.listing
        self._logs: dict[Candidate, dict[Path, int]] = {}
        self._judged: set[Path] = set()
        self._ended_at = {
            f"{record['path']}/{selection_of(record).name or ''}": (record["last_modified"] or 0) * 1e9
            for record in runs.records.values()
            if record["ended"]
        }

    def join(self, files: list[Path]) -> dict[Path, tuple[list[Candidate], str]]:
        """For each file, the runs that it came from and the evidence."""
        self._judged = set(files)
        verdicts: dict[Path, Verdict] = {}
        pending: dict[Path, list[Candidate]] = {}
        for file in files:
            state, old = state_of(file), self._probe.recall("join", file)
            verdicts[file] = old
            if rivals := self._to_compare(state, old):
                pending[file] = rivals
            if rivals or not old or old["state"] != state or not all(r in self._runs for r in old["runs"]):
                latest = max((time for run in rivals for time in self._logs_of(run).values()), default=0)
                verdicts[file] = Verdict(state=state, compared_until=latest, runs=[], reason="")
        keys = {run: key for key, run in self._runs.items()}
        for file, (runs, reason) in self._judge(pending).items():
            verdicts[file] |= {"runs": [keys[run] for run in runs], "reason": reason}
        for file, verdict in verdicts.items():
            self._probe.keep("join", file, verdict)
        return {file: ([self._runs[key] for key in v["runs"]], v["reason"]) for file, v in verdicts.items()}

    def _to_compare(self, state: list[int], old: Verdict | None) -> list[Candidate]:
        if not old or not state or not all(key in self._runs for key in old["runs"]):
            return list(self._runs.values())
        if old["state"] == state and old["runs"]:
            return []
        since = old["state"][1] - _DAY_NS
        near = [run for key, run in self._runs.items() if self._ended_at.get(key, since) >= since]
        if old["state"] != state:
            return list(dict.fromkeys([*(self._runs[key] for key in old["runs"]), *near]))
        changed = any(time > old["compared_until"] for run in near for time in self._logs_of(run).values())
        return near if changed else []

    def _logs_of(self, run: Candidate) -> dict[Path, int]:
        """The files that may hold a run's curves, with their times of change."""
        if run not in self._logs:
            files = self._listing(run).files
            own = (name for name in files if formats.may_hold_logs(name) and name not in run.joined)
            logs = {run.folder / name: files[name].ctime_ns for name in own}
            self._logs[run] = {path: time for path, time in logs.items() if path not in self._judged}
        return self._logs[run]

    def _judge(self, pending: dict[Path, list[Candidate]]) -> dict[Path, tuple[list[Candidate], str]]:
        printing = [file for file in pending if self._probe.prints_curves(file)]
        repeated: dict[Path, list[Candidate]] = {}
        if printing:
            from runsift.discovery.repeats import runs_repeated

            compared = dict.fromkeys(run for file in printing for run in pending[file])
            repeated = runs_repeated(
                printing, {run: list(self._logs_of(run)) for run in compared}, self._probe
            )
        return {file: _decide(file, list(self._runs.values()), repeated.get(file, [])) for file in pending}


def _decide(file: Path, runs: list[Candidate], repeated: list[Candidate]) -> tuple[list[Candidate], str]:
    if len(repeated) == 1:
        return repeated, "it prints the values that the run logged"
    # Repeats of one experiment log the same values, and only a name tells them apart.
    among = repeated or runs
    if len(same_name := _runs_of_same_name(file, among)) == 1:
        return same_name, "its name is that of the run, or holds the same job number"
    if len(named := _runs_named(file, among)) == 1:
        return named, "it names the run's path"
    return repeated, "it prints the values of several runs" if repeated else ""


def _runs_of_same_name(file: Path, runs: list[Candidate]) -> list[Candidate]:
    if file.parent.parent.name == ".submitit":
        return [run for run in runs if run.folder == file.parents[2] / file.parent.name.partition("_")[2]]
    stem, job = names.stem(file.name), _JOB_ID.search(names.job_of(file.name) or "")
    patterns = [] if _PLAIN_NAME.fullmatch(stem) or is_part_name(stem) else [re.escape(stem)]
    patterns += [rf"(version_|(.*[-_])?(job|slurm)[-_]?)?{job[0]}"] if job else []
    same = re.compile("|".join(patterns) or "(?!)")
    return [run for run in runs if same.fullmatch(run.label or run.folder.name)]


def _runs_named(file: Path, runs: list[Candidate]) -> list[Candidate]:
    """The runs whose folder a path in the file leads to or into. The logs may have been moved since."""
    by_name: dict[str, list[Candidate]] = {}
    for run in runs:
        if not run.name and not str(file).startswith(f"{run.folder}/"):
            by_name.setdefault(run.folder.name, []).append(run)
    named: dict[Candidate, None] = {}
    for line in set(console_text(file).splitlines()):
        if len(line) > 10_000 or (
            by_name.keys().isdisjoint(re.split(r"[^\w.+@~-]+|\.$", line)) and "=" not in line
        ):
            continue
        for token in _PATH.finditer(line):
            before = line[max(token.start() - 40, 0) : token.start()]
            for path, lead in _readings(token[0].rstrip("."), before):
                if not _SAYS_INPUT.search(lead):
                    named |= dict.fromkeys(_runs_at(path, lead, by_name, file))
    return list(named)


def _readings(token: str, before: str) -> list[tuple[str, str]]:
    """`=` may follow an option's name, or be part of a folder's, as in `lr=0.1`."""
    option, equals, value = token.partition("=")
    return [(value, before + option + equals), (token, before + option)] if equals else [(token, before)]


def _runs_at(path: str, lead: str, by_name: dict[str, list[Candidate]], file: Path) -> list[Candidate]:
    parts = [part for part in path.split("/") if part not in ("", ".", "..")]
    found = []
    for end, name in enumerate(parts, 1):
        for run in by_name.get(name, ()):
            same = _same_ending(parts[:end], run.folder.parts)
            needed = len(run.folder.parts) - len(Path(os.path.commonpath([run.folder, file])).parts)
            is_path = "/" in path or _SAYS_FOLDER.search(lead)
            is_telling = same > 1 or not (_PLAIN_NAME.fullmatch(name) or is_part_name(name))
            if (
                same >= min(needed, end)
                and is_path
                and (is_telling or (end == 1 and _SAYS_FOLDER.search(lead)))
            ):
                found.append(run)
    return found


def _same_ending(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, reversed(one), reversed(other))))


def console_text(file: Path) -> str:
    """The beginning and the end of a text log, or nothing if it cannot be read."""
    from runsift.formats.printed.sample import read_ends

    try:
        return "\n".join(read_ends(file))
    except OSError:
        return ""
