"""Readable ids for runs that the store has not seen."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from runsift.digest import digest

# Names that say nothing without the folder above them, and folders that only hold runs.
_GENERIC = re.compile(r"\d{1,4}|(version|fold|seed|rank|trial|run|job)[-_=]?\d{1,4}|\d\d-\d\d-\d\d", re.I)
_CONTAINERS = frozenset({"runs", "multiruns", "lightning_logs", "csv", "tensorboard", "wandb", "mlruns"})
_MOST_BYTES = 96
_MOST_QUALIFIERS = 3


def new_ids(folders: Iterable[Path], taken: Iterable[str]) -> dict[Path, str]:
    """Each folder's name, with as many of its parents' names as it takes to be unique."""
    # Without case, as ids are folder names and some file systems ignore it.
    used = {run.casefold() for run in taken}
    ids: dict[Path, str] = {}
    waiting = sorted(folders)
    for attempt in count():
        if not waiting:
            break
        proposed = {folder: _propose(folder, attempt) for folder in waiting}
        uses = Counter(name.casefold() for name in proposed.values())
        ids |= {
            f: name
            for f, name in proposed.items()
            if uses[name.casefold()] == 1 and name.casefold() not in used
        }
        used |= {name.casefold() for name in ids.values()}
        waiting = [folder for folder in waiting if folder not in ids]
    return ids


def _propose(folder: Path, attempt: int) -> str:
    parts = [*(part for part in folder.parts[1:-1] if part not in _CONTAINERS), folder.name]
    length = 1
    while length < len(parts) and _GENERIC.fullmatch(parts[-length]):
        length += 1
    if attempt <= _MOST_QUALIFIERS:
        return _safe("_".join(parts[-length - attempt :]))
    return f"{_safe('_'.join(parts[-length:]))}-{digest(str(folder), attempt)[:6]}"


def _safe(name: str) -> str:
    safe = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name)).strip("._-") or "run"
    if len(safe.encode()) <= _MOST_BYTES:
        return safe
    return f"{safe.encode()[: _MOST_BYTES - 7].decode(errors='ignore')}-{digest(name)[:6]}"
