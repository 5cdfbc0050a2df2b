"""What the store remembers of a run's folder, and whether the folder has changed since."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from runsift.digest import digest
from runsift.discovery.candidate import FileSelection
from runsift.discovery.found import Contents, FoundRun, bytes_to_read
from runsift.discovery.marks import Mark, is_text_log, take_marks
from runsift.logfiles.listing import Listing, is_unchanged
from runsift.store.inventory import read_record
from runsift.store.layout import Layout
from runsift.trainers import Recognition, load_trainers, recognise

_DAY = 86_400


class RunRecord(TypedDict):
    path: str
    archived: bool
    # The fields of `FileSelection`.
    selection: NotRequired[dict[str, Any]]
    # The state of each joined file, which outlasts the run's own logs.
    joined: NotRequired[dict[str, list[int]]]
    # As in `FoundRun`.
    replaces: NotRequired[dict[str, str]]
    marks: dict[str, Mark]
    # The run's trainer, then its loggers.
    trainers: NotRequired[list[Recognition]]
    last_modified: float | None
    # The second longest pause between file times, which is the rhythm of a run whose logs hold no times.
    file_pause: float | None
    # Of the job that wrote this record.
    stamp: str
    ended: bool
    files_digest: str
    size: int
    folder_times: dict[str, int]
    text_logs: dict[str, list[int]]


def contents_of(listing: Listing) -> Contents:
    files = hashlib.sha256(listing.packed(sorted(listing.files))).hexdigest()
    return Contents(digest(files, listing.links, listing.problems), bytes_to_read(listing.files))


def read_records(layout: Layout) -> dict[str, RunRecord]:
    runs = sorted(folder.name for folder in layout.runs.glob("*/"))
    return {run: record for run in runs if (record := read_record(layout, run, "record"))}


def selection_of(record: RunRecord) -> FileSelection:
    stored = record.get("selection", {})
    fields: dict[str, Any] = {key: tuple(v) if type(v) is list else v for key, v in stored.items()}
    return FileSelection(**fields)


def version_of(record: RunRecord) -> str:
    """Changes when the run is worked on again with other files, or takes over another run."""
    return digest(record["files_digest"], record.get("replaces", {}))


def make_record(
    run: FoundRun, listing: Listing, previous: RunRecord | None, stamp: str, plugins: Sequence[str] = ()
) -> RunRecord:
    contents = contents_of(listing)
    times = sorted({state.mtime_ns / 1e9 for state in listing.files.values()})
    pauses = sorted(later - earlier for earlier, later in pairwise(times))
    remembered = previous if run.archived or not times else None
    return RunRecord(
        path=str(listing.folder),
        archived=run.archived,
        selection=asdict(run.selection),
        joined={name: list(listing.files[name]) for name in run.selection.joined if name in listing.files},
        replaces=run.replaces,
        marks=remembered["marks"]
        if remembered
        else take_marks(listing, previous["marks"] if previous else {}),
        trainers=_trainers(listing, previous, plugins),
        last_modified=remembered["last_modified"] if remembered else max(times, default=None),
        file_pause=remembered["file_pause"] if remembered else pauses[-2] if len(pauses) > 2 else None,
        stamp=stamp,
        ended=False,
        files_digest=contents.files_digest,
        size=contents.size,
        folder_times=listing.folder_times,
        text_logs={
            name: list(state)
            for name, state in listing.without_shards.items()
            if is_text_log(name) or name in run.selection.joined
        },
    )


def _trainers(listing: Listing, previous: RunRecord | None, plugins: Sequence[str]) -> list[Recognition]:
    before = previous.get("trainers", []) if previous else []
    # A record of format 1 names no trainer, but its marks name files that may be purged by now.
    marked = previous["marks"] if previous and not before else {}
    return recognise(listing.folder, {*listing.without_shards, *marked}, load_trainers(plugins), before)


def ended_long_ago(record: RunRecord, days: float) -> bool:
    return record["ended"] and time.time() - (record["last_modified"] or 0) >= days * _DAY


def is_settled(record: RunRecord, days: float) -> bool:
    """Whether the run ended long ago and neither its folders nor its text logs have changed since."""
    return ended_long_ago(record, days) and is_unchanged(
        Path(record["path"]), record["folder_times"], record["text_logs"]
    )
