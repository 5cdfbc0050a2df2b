"""Every run of a build: those in the logs, matched with those in the store."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from runsift.discovery.found import FoundRun
from runsift.discovery.marks import is_another_run, likeness
from runsift.discovery.naming import new_ids
from runsift.discovery.patterns import matches
from runsift.discovery.record import Contents, RunRecord, contents_of, is_settled, read_records
from runsift.discovery.walk import find_runs
from runsift.logfiles.listing import Listing, list_run, printable
from runsift.problems import Problem, UsageError
from runsift.settings import Settings
from runsift.store.layout import Layout
from runsift.trainers import load_trainers

_HOW_TO_SET = "`runsift run DIR`, `snakemake --config logs=DIR`, or `logs:` in the config file"


@dataclass(frozen=True)
class Survey:
    runs: list[FoundRun]
    # Real paths that no run's listing may enter, but for its own.
    boundaries: list[str]
    problems: list[Problem]


def survey(layout: Layout, settings: Settings) -> Survey:
    records = read_records(layout)
    roots = [Path(root) for root in settings.logs]
    trainers = load_trainers(settings.trainers.plugins)
    found = find_runs([root for root in roots if root.is_dir()], [layout.root], trainers)
    known = {record["path"]: record for record in records.values()}
    no_longer_found = {path: known[path] for path in known.keys() - map(str, found.runs)}
    found.runs = [folder for folder in found.runs if not _is_left_by_a_purge(folder, no_longer_found)]
    problems = found.problems + _check_roots(roots, found.runs, has_store=bool(records))
    boundaries = [str(layout.root), *map(str, found.runs)]

    @lru_cache(maxsize=8)
    def listing(folder: Path) -> Listing:
        return list_run(folder, boundaries)

    def wanted(run: str, folder: Path) -> bool:
        included = not settings.include or matches(run, folder, roots, settings.include)
        return included and not matches(run, folder, roots, settings.exclude)

    stored_at = {record["path"]: record for record in records.values() if not record["archived"]}
    contents: dict[Path, Contents] = {}
    for folder in found.runs:
        record = stored_at.get(str(folder))
        if record and not settings.full_check and is_settled(record, settings.settled_after_days):
            contents[folder] = Contents(record["files_digest"], record["size"])
        elif not matches("", folder, roots, settings.exclude) and (
            listing(folder).files or listing(folder).problems
        ):
            contents[folder] = contents_of(listing(folder))

    ids = _recognise(contents, records, listing)
    ids |= new_ids(contents.keys() - ids.keys(), records)
    runs = [FoundRun(run, folder, contents[folder]) for folder, run in ids.items() if wanted(run, folder)]
    for run in records.keys() - ids.values():
        record, folder = records[run], Path(records[run]["path"])
        if not wanted(run, folder):
            continue
        if folder in ids:
            runs.append(FoundRun(run, folder, contents_of(Listing(folder)), archived=True, owns_folder=False))
        elif not record["archived"] and listing(folder).files and not ids.keys().isdisjoint(folder.parents):
            # A logger's folder that stood alone has turned out to be part of a run, which now reads it.
            continue
        else:
            # A run outside today's roots is not purged as long as its folder is still a run.
            archived = folder not in find_runs([folder], (), trainers).runs or not listing(folder).files
            owns = not is_another_run(record["marks"], listing(folder))
            files = listing(folder) if owns else Listing(folder)
            runs.append(FoundRun(run, folder, contents_of(files), archived or not owns, owns))
    if not runs:
        raise UsageError(f"`include` and `exclude` leave none of the {len(found.runs)} runs found.")
    return Survey(sorted(runs, key=lambda run: run.id), boundaries, problems)


def _is_left_by_a_purge(folder: Path, no_longer_found: dict[str, RunRecord]) -> bool:
    """Purges take the oldest files first, and a logger's folder that outlasts `.hydra` looks like a run."""
    for parent in folder.parents if no_longer_found else ():
        record = no_longer_found.get(str(parent))
        if record and str(folder.relative_to(parent)) in record["folder_times"]:
            return not all((parent / name).exists() for name in record["marks"])
    return False


def _check_roots(roots: list[Path], runs: list[Path], has_store: bool) -> list[Problem]:
    if not roots and not has_store:
        raise UsageError(f"No logs folder is set. Name it with {_HOW_TO_SET}.")
    faults = {}
    for root in roots:
        if not root.is_dir():
            faults[printable(str(root))] = "is a file, not a folder" if root.exists() else "does not exist"
        elif not runs or not _has_entries(root):
            faults[printable(str(root))] = "holds no training run"
    if not runs and not has_store:
        found = " ".join(f"The logs folder {root} {fault}." for root, fault in faults.items())
        raise UsageError(
            f"{found} Set `logs` to a folder of runs, or to one run's folder, with {_HOW_TO_SET}."
        )
    advice = "What was stored from it is kept. Is it mounted, and is `logs` right?"
    return [Problem(root, f"This logs folder {fault}. {advice}") for root, fault in faults.items()]


def _has_entries(folder: Path) -> bool:
    try:
        return bool(os.listdir(folder))
    except OSError:
        return False


def _recognise(
    contents: dict[Path, Contents], records: dict[str, RunRecord], listing: Callable[[Path], Listing]
) -> dict[Path, str]:
    """Match folders with stored runs, the surest evidence first."""

    def stayed(folder: Path, record: RunRecord) -> bool:
        return record["path"] == str(folder) and (
            record["files_digest"] == contents[folder].files_digest
            or likeness(record["marks"], listing(folder)).whole
        )

    def moved(folder: Path, record: RunRecord) -> bool:
        if Path(record["path"]).name != folder.name:
            return False
        like = likeness(record["marks"], listing(folder))
        return like.whole or (like.unique_agrees and like.agreeing > like.differing)

    def renamed(folder: Path, record: RunRecord) -> bool:
        like = likeness(record["marks"], listing(folder))
        return like.whole and (like.unique_agrees or like.time_agrees)

    def rewritten(folder: Path, record: RunRecord) -> bool:
        return record["path"] == str(folder) and not is_another_run(record["marks"], listing(folder))

    ids: dict[Path, str] = {}
    unclaimed = dict(sorted(records.items(), key=lambda item: item[1]["archived"]))
    for is_same in (stayed, moved, renamed, rewritten):
        for folder in contents:
            if folder not in ids and (
                run := next((r for r in unclaimed if is_same(folder, unclaimed[r])), None)
            ):
                ids[folder] = run
                del unclaimed[run]
    return ids
