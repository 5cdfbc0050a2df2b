"""The runs in a tracker's database, and in downloads from a tracker's web page."""

from collections import defaultdict
from pathlib import Path

from runsift.discovery import names
from runsift.discovery.candidate import Candidate, Skipped
from runsift.discovery.probe import Probe
from runsift.discovery.run_map import RunMap
from runsift.discovery.tree import Folder
from runsift.formats.parts import RunPart
from runsift.logfiles.listing import printable
from runsift.problems import InputError


def runs_in_exports(folder: Folder, runs: RunMap) -> list[Candidate]:
    """TensorBoard downloads a file for each run and tag, and names it after both."""
    files = defaultdict(list)
    for name in folder.curves:
        if (run := names.exported_run(name)) is not None:
            files[run].append(name)
    if len(files) < 2 and runs.stored_apart[folder.path].isdisjoint(folder.curves):
        return []
    reason = "TensorBoard names the run in the name of each file that it exports"
    return [Candidate(folder.path, reason, run, run, own) for run, own in files.items() if run]


def runs_in_files(files: list[tuple[Folder, str, str]], runs: RunMap, probe: Probe) -> list[Skipped]:
    """Add a run for each part of these files, given by folder, name and format. Returns what is left out."""
    skipped = []
    found: dict[tuple[Path, str], Candidate] = {}
    for folder, name, format in files:
        path = folder.path / name
        try:
            parts, fault = probe.parts(path, format), "It holds no run."
        except InputError as error:
            parts, fault = [], str(error)
        if _is_logger_of_run_around(path, parts, runs):
            continue
        runs.taken[path] = None
        skipped += [] if parts else [Skipped(printable(str(path)), fault)]
        for part in parts:
            artifacts = _take_artifacts(folder.path, part, runs)
            if part["deleted"]:
                runs.deleted.add(part["id"])
                reason = f"Its run {part['name']} ({part['id']}) was deleted in MLflow."
                skipped.append(Skipped(printable(str(path)), reason))
                continue
            # W&B exports one file a chart, and a run is in each of them.
            run = found.setdefault((folder.path, part["id"]), _run_of(path, part))
            run.only += [name, *artifacts]
    for run in found.values():
        runs.add(run)
    return skipped


def _is_logger_of_run_around(path: Path, parts: list[RunPart], runs: RunMap) -> bool:
    """A job that has a folder of its own may write a database of its own into it."""
    run = runs.around(path)
    is_alone = len(parts) == 1 and not parts[0]["deleted"] and path.name not in runs.stored_apart[path.parent]
    return bool(run and is_alone and not runs.has_runs_below(run.folder))


def _take_artifacts(folder: Path, part: RunPart, runs: RunMap) -> list[str]:
    """Logs among a run's artifacts have passed for runs of their own."""
    if not part["artifacts"] or not (artifacts := folder / part["artifacts"]).is_dir():
        return []
    if artifacts in runs.folders or runs.has_runs_below(artifacts):
        runs.folders = {path: run for path, run in runs.folders.items() if not path.is_relative_to(artifacts)}
    runs.taken[artifacts] = None
    return [part["artifacts"]]


def _run_of(path: Path, part: RunPart) -> Candidate:
    state = (part["written_ns"], part["checksum"]) if part["checksum"] else None
    reason = f"it is one of the runs in {path.name}"
    return Candidate(path.parent, reason, part["id"], part["name"], part=part["id"], part_state=state)
