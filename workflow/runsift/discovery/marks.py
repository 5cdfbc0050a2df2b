"""Recognising a run by the first bytes of some of its files, which appending leaves as they are."""

import hashlib
import re
from dataclasses import dataclass
from typing import TypedDict

from runsift import formats
from runsift.formats.parts import DATABASE
from runsift.logfiles.files import is_wiped, read_start
from runsift.logfiles.listing import Listing

_HEAD_BYTES = 2048
_FILES_OF_A_KIND = 3
_UNIQUE_NAME = re.compile(r"tfevents\.\d|\.wandb$")
_CLOCK = re.compile(rb"\d\d:\d\d:\d\d")


class Mark(TypedDict):
    folder: str
    length: int
    head: str
    # Of modification and of change.
    times: list[int]
    # It holds a time or an id, so that not even a repeat with the same seed would write the same.
    unique: bool


def take_marks(listing: Listing, previous: dict[str, Mark]) -> dict[str, Mark]:
    files = listing.files
    shards = sorted(n for n in files if n.endswith(".csv") and n.startswith("metric/") and files[n].size)
    names = (name for name, state in listing.without_shards.items() if state.size and _is_lasting(name))
    others = sorted(name for name in names if not name.startswith(("metric/", "batch_info/")))
    kinds = (
        [name for name in others if _UNIQUE_NAME.search(name)],
        [name for name in others if is_text_log(name)],
        [name for name in others if formats.may_hold_logs(name)],
        [name for name in others if name.endswith(("config.yaml", "hparams.yaml", "meta.yaml", "tree.log"))],
        shards,
    )
    marks: dict[str, Mark] = {}
    for name in {name for kind in kinds for name in kind[:_FILES_OF_A_KIND] + kind[-_FILES_OF_A_KIND:]}:
        if name in previous and _is_untouched(name, previous[name], listing):
            marks[name] = previous[name]
        elif head := _read_head(listing, name, _HEAD_BYTES):
            unique = bool(_UNIQUE_NAME.search(name) or (is_text_log(name) and _CLOCK.search(head)))
            state = listing.files[name]
            times = [state.mtime_ns, state.ctime_ns]
            marks[name] = Mark(
                folder=str(listing.folder), length=len(head), head=_hash(head), times=times, unique=unique
            )
    return marks


def _is_lasting(name: str) -> bool:
    """A database's first bytes change as it grows, and a job's output outlives the run's own logs."""
    return not (name.startswith("../") or DATABASE.search(name))


def is_text_log(name: str) -> bool:
    return name.endswith((".log", ".out", ".err")) and not name.endswith(("config_tree.log", "tags.log"))


@dataclass(frozen=True)
class Likeness:
    """How a folder agrees with the marks once taken of a run."""

    agreeing: int
    differing: int
    unique_agrees: bool
    time_agrees: bool

    @property
    def whole(self) -> bool:
        return self.agreeing > 0 and self.differing == 0


def likeness(marks: dict[str, Mark], listing: Listing) -> Likeness:
    present = {name: mark for name, mark in marks.items() if name in listing.files}
    same = [
        name
        for name, mark in present.items()
        if _is_untouched(name, mark, listing)
        or _hash(_read_head(listing, name, mark["length"])) == mark["head"]
    ]
    return Likeness(
        agreeing=len(same),
        differing=len(present) - len(same),
        unique_agrees=any(marks[name]["unique"] for name in same),
        time_agrees=any(marks[name]["times"][0] == listing.files[name].mtime_ns for name in same),
    )


def is_another_run(marks: dict[str, Mark], listing: Listing) -> bool:
    """Whether the folder was emptied and a new training was started in it."""
    if not any(mark["unique"] for mark in marks.values()):
        return False
    data = {name: mark for name, mark in marks.items() if not name.endswith((".yaml", "tree.log"))}
    return not likeness(data, listing).agreeing and any(m["unique"] for m in take_marks(listing, {}).values())


def _is_untouched(name: str, mark: Mark, listing: Listing) -> bool:
    state = listing.files[name]
    return mark["folder"] == str(listing.folder) and mark["times"] == [state.mtime_ns, state.ctime_ns]


def _read_head(listing: Listing, name: str, length: int) -> bytes:
    try:
        head = read_start(listing.folder / name, length)
    except OSError:
        return b""
    # A file that a crash has left with NULs says as little as an empty one.
    return b"" if is_wiped(head) else head


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
