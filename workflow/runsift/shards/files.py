"""Which of a run's files are shards, and of which evaluation."""

import re
from collections import defaultdict
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import quote

from runsift import limits
from runsift.logfiles.flatten import encodable
from runsift.logfiles.listing import Listing
from runsift.problems import Problem
from runsift.shards.model import Key, Kind, ShardFile

_FOLDER = re.compile(r"(metric|batch_info)/([^/]+)/step_([0-9]+)/(.+)", re.DOTALL)
_VALUES = re.compile(r"(.+)_rank_?([0-9]+)\.csv", re.DOTALL | re.IGNORECASE)
_DESCRIPTIONS = re.compile(r"description_rank_?([0-9]+)\.txt", re.IGNORECASE)
_BATCHES = re.compile(r"rank_?([0-9]+)\.txt", re.IGNORECASE)
_LONGEST_FOLDER_NAME = 255


def group_files(listing: Listing) -> tuple[dict[Key, list[ShardFile]], list[Problem]]:
    """The shards of each evaluation in the order of their names, and files that cannot be taken."""
    folders: dict[str, list[str]] = defaultdict(list)
    for name in listing.files:
        if name.startswith(("metric/", "batch_info/")):
            folder, _, base = name.rpartition("/")
            folders[folder].append(base)

    groups: dict[Key, list[ShardFile]] = {}
    problems = []
    for folder, bases in sorted(folders.items()):
        if not (parts := _FOLDER.fullmatch(folder)):
            continue
        key = Key(parts[2], parts[4], int(parts[3]))
        if refusal := key_refusal(key):
            problems.append(Problem(encodable(folder), refusal, "error"))
            continue
        for base in sorted(bases):
            name = f"{folder}/{base}"
            role = _role(parts[1], base)
            if isinstance(role, tuple):
                groups.setdefault(key, []).append(ShardFile(name, *role))
            elif role:
                problems.append(Problem(encodable(name), role))
    return groups, problems


def files_digest(files: list[ShardFile], listing: Listing) -> str:
    """Changes when any of the files appears, vanishes or is written to."""
    return blake2b(listing.packed([file.name for file in files]), digest_size=8).hexdigest()


@lru_cache(maxsize=2**16)
def _role(tree: str, base: str) -> tuple[Kind, str, int] | str | None:
    """The kind, metric and rank of a shard; else why it is left out, if it looks like one."""
    role: tuple[Kind, str, int]
    if base.startswith("."):
        return None
    if tree == "batch_info":
        if not (found := _BATCHES.fullmatch(base)):
            return None
        role = ("batches", "", int(found[1]))
    elif found := _DESCRIPTIONS.fullmatch(base):
        role = ("descriptions", "", int(found[1]))
    elif found := _VALUES.fullmatch(base):
        role = ("values", found[1], int(found[2]))
    elif base.lower().endswith(".csv"):
        return "Not read: a shard is named <metric>_rank<number>.csv."
    else:
        return None
    if role[2] >= limits.RANKS:
        return f"Not read: at most {limits.RANKS:,} ranks are supported."
    return role if encodable(base) == base else "Not read: its name is not valid UTF-8."


def key_refusal(key: Key) -> str | None:
    if key.step >= 2**63:
        return "Not read: the step number is too large."
    for label, name in (("split", key.split), ("dataset", key.dataset)):
        if encodable(name) != name:
            return "Not read: its name is not valid UTF-8."
        if len(f"{label}={quote(name, safe='')}") > _LONGEST_FOLDER_NAME:
            return f"Not read: the {label} name is too long for a folder once percent-encoded. Shorten it."
    return None
