"""Every run of a build: those in the logs, matched with those in the store."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from runsift.discovery import names
from runsift.discovery.candidate import Candidate, Skipped
from runsift.discovery.find import Found, find_runs
from runsift.discovery.found import Contents, FoundRun, estimate_contents, list_selection
from runsift.discovery.identity import Matcher, replaced_runs
from runsift.discovery.marks import is_another_run
from runsift.discovery.naming import new_ids
from runsift.discovery.patterns import matches
from runsift.discovery.probe import Probe
from runsift.discovery.record import (
    RunRecord,
    contents_of,
    ended_long_ago,
    is_settled,
    read_records,
    selection_of,
    version_of,
)
from runsift.discovery.roots import check_roots
from runsift.discovery.run_map import RunMap
from runsift.formats.parts import labels_of
from runsift.logfiles.listing import Listing, printable
from runsift.problems import Problem, UsageError
from runsift.settings import Settings
from runsift.store.layout import Layout
from runsift.store.names import tracker_name
from runsift.trainers import load_trainers


@dataclass(frozen=True)
class Survey:
    runs: list[FoundRun]
    # Real paths that no run's listing may enter, but for its own.
    boundaries: set[str]
    problems: list[Problem]
    # What no run's job will see.
    skipped: list[Skipped] = field(default_factory=list)
    # The stored runs that ended long ago.
    settled: list[str] = field(default_factory=list)


def survey(layout: Layout, settings: Settings, probe: Probe | None = None) -> Survey:
    """Writes nothing. A build afterwards saves `probe` for the next build."""
    return examine(layout, settings, probe or Probe.load(layout, settings))[0]


def examine(layout: Layout, settings: Settings, probe: Probe) -> tuple[Survey, RunMap, dict[Candidate, str]]:
    """The survey, the runs in the logs with the reasons for them, and the id of each that is wanted."""
    found = _find(layout, settings, probe)
    runs, records = found.runs, dict(found.runs.records)
    roots = [Path(root) for root in settings.logs]
    problems = found.problems + check_roots(roots, runs, found.skipped, has_store=bool(records))
    boundaries = runs.boundaries

    @lru_cache(maxsize=8)
    def listing(run: Candidate) -> Listing:
        return list_selection(run.folder, run.selection, boundaries)

    def wanted(run: str, place: Path) -> bool:
        def fits(patterns: Collection[str]) -> bool:
            known_as = [run, tracker_name(layout, run) or run] if patterns else []
            return any(matches(name, place, roots, patterns) for name in known_as)

        return (not settings.include or fits(settings.include)) and not fits(settings.exclude)

    contents = _contents(runs, listing, settings, boundaries)
    matcher = Matcher(layout, runs, contents, listing)
    ids = matcher.match()
    ids |= _new_ids([run for run in contents if run not in ids], records)
    live = {
        run: FoundRun(
            name, run.folder, contents[run], selection=run.selection, replaces=_claims(name, records, ids)
        )
        for run, name in ids.items()
    }
    unmatched = records.keys() - ids.values()
    probe.deleted = {run for run in unmatched if run in probe.deleted or _is_deleted(records[run], runs)}
    stored = []
    for run in sorted(unmatched - probe.deleted - replaced_runs(records)):
        record = records[run]
        if not wanted(run, Path(record["path"])):
            continue
        heirs, is_whole = matcher.heirs(run)
        if heirs and is_whole and not record["archived"]:
            for heir in heirs:
                live[heir].replaces[run] = version_of(record)
            continue
        stored.append(_stored_run(run, record, bool(heirs), runs, settings))
        if heirs and not is_another_run(
            record["marks"], list_selection(Path(record["path"]), selection_of(record), ())
        ):
            problems.append(_kept_beside(run, record, [ids[heir] for heir in heirs]))
    ids = {run: name for run, name in ids.items() if wanted(name, run.place)}
    if not ids and not stored:
        raise UsageError(f"`include` and `exclude` leave none of the {len(list(runs))} runs found.")
    every = sorted([*(live[run] for run in ids), *stored], key=lambda run: run.id)
    problems += _without_record(layout, {*records, *ids.values()})
    settled = [run for run, record in records.items() if ended_long_ago(record, settings.settled_after_days)]
    return Survey(every, boundaries, problems, _with_runs(found.skipped, runs, ids), settled), runs, ids


def _find(layout: Layout, settings: Settings, probe: Probe) -> Found:
    roots = [Path(root) for root in settings.logs if os.path.isdir(root)]
    trainers = load_trainers(settings.trainers.plugins)
    records = read_records(layout)
    found = find_runs(roots, [layout.root], trainers, settings.discovery.runs, probe, records)
    replaced, folders = replaced_runs(records), found.runs.folders
    stored = {record["path"]: record for run, record in records.items() if run not in replaced}
    gone = {path: record for path, record in stored.items() if Path(path) not in folders}
    for folder, run in list(folders.items()):
        if str(folder) not in stored and not run.is_forced and _is_left_by_a_purge(folder, gone):
            del folders[folder]
    return found


def _contents(
    runs: RunMap, listing: Callable[[Candidate], Listing], settings: Settings, boundaries: set[str]
) -> dict[Candidate, Contents]:
    roots = [Path(root) for root in settings.logs]
    stored = {(r["path"], selection_of(r)): r for r in runs.records.values() if not r["archived"]}
    known = {record["path"] for record in runs.records.values()}
    contents = {}
    for run in runs:
        record = None if run.name or run.part else stored.get((str(run.folder), run.selection))
        # A run that has appeared inside it takes files away with no change to any folder.
        may_be_settled = record and not settings.full_check and not runs.has_runs_below(run.folder)
        if record and may_be_settled and is_settled(record, settings.settled_after_days):
            contents[run] = Contents(record["files_digest"], record["size"])
        elif matches("", run.folder, roots, settings.exclude):
            continue
        elif str(run.folder) not in known and (rough := estimate_contents(run, boundaries)):
            contents[run] = rough
        elif listing(run).files or listing(run).problems:
            contents[run] = contents_of(listing(run))
    return contents


def _new_ids(runs: list[Candidate], records: dict[str, RunRecord]) -> dict[Candidate, str]:
    places: dict[Path, Candidate] = {}
    for run in runs:
        # A tracker's runs may share a name.
        place = run.place.with_name(f"{run.place.name}-{_suffix(run)}") if run.place in places else run.place
        places[place] = run
    return {places[place]: name for place, name in new_ids(places, records).items()}


def _suffix(run: Candidate) -> str:
    return names.stem(run.only[0]) if labels_of(run.part) else (run.name or "")[:8]


def _claims(run: str, records: dict[str, RunRecord], ids: dict[Candidate, str]) -> dict[str, str]:
    claims = records[run].get("replaces", {}) if run in records else {}
    return {other: version for other, version in claims.items() if other not in ids.values()}


def _is_deleted(record: RunRecord, runs: RunMap) -> bool:
    selection = selection_of(record)
    is_double = selection.name in runs.absorbed
    return is_double or selection.name in runs.deleted or record["path"] in runs.deleted


def _stored_run(run: str, record: RunRecord, has_heirs: bool, runs: RunMap, settings: Settings) -> FoundRun:
    """A stored run that is not among those found: purged, taken over in part, or outside today's roots."""
    folder, selection = Path(record["path"]), selection_of(record)
    listing = list_selection(folder, selection, runs.boundaries)
    is_taken = has_heirs or (selection.name is None and folder in runs.folders)
    owns = not is_taken and not is_another_run(record["marks"], listing)
    is_there = owns and any(not name.startswith("../") for name in listing.files)
    if is_there and any(map(folder.is_relative_to, settings.logs)):
        # Its files are there, and no longer make a run. A database or an export has lost it.
        is_there, owns = False, selection.part is None or selection.name is None
    elif is_there:
        again = find_runs([folder], (), load_trainers(settings.trainers.plugins), records=runs.records).runs
        is_there = bool(selection.name) or folder in again.folders
    contents = contents_of(listing if owns else Listing(folder))
    return FoundRun(run, folder, contents, not is_there, owns, selection, record.get("replaces", {}))


def _kept_beside(run: str, record: RunRecord, heirs: list[str]) -> Problem:
    message = (
        f"The logs of {run} are now read as {', '.join(heirs[:5])}. The store holds more of it than "
        f"these logs do, so {run} is kept as it was. `runsift forget {run}` removes it."
    )
    return Problem(printable(record["path"]), message, "info")


def _without_record(layout: Layout, known: set[str]) -> list[Problem]:
    message = "It is missing or damaged and has no spare, so the run is left out. Its other files stay."
    folders = sorted(folder for folder in layout.runs.glob("*/") if folder.name not in known)
    return [Problem(str(f / "record.json"), message, "error") for f in folders if any(f.glob("*.parquet"))]


def _with_runs(skipped: list[Skipped], runs: RunMap, ids: dict[Candidate, str]) -> list[Skipped]:
    """Name the run around each row, and drop the rows of runs that the settings leave out."""
    around = {row: runs.around(Path(row.path)) for row in skipped}
    rows = (
        replace(row, run=ids[run]) if run else row for row, run in around.items() if not run or run in ids
    )
    return sorted(rows, key=lambda row: (row.path, row.reason))


def _is_left_by_a_purge(folder: Path, no_longer_found: dict[str, RunRecord]) -> bool:
    """Purges take the oldest files first, and a logger's folder that outlasts `.hydra` looks like a run."""
    for parent in folder.parents if no_longer_found else ():
        record = no_longer_found.get(str(parent))
        if record and str(folder.relative_to(parent)) in record["folder_times"]:
            signs = filter(None, (trainer["file"] for trainer in record.get("trainers", ())))
            return not all((parent / name).exists() for name in (*record["marks"], *signs))
    return False
