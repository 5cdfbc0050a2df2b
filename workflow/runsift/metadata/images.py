"""An index of the trainer's `viz*` images, with thumbnails of some so that reports outlive a purge."""

import hashlib
import re
from collections import defaultdict
from typing import Any

from runsift.logfiles.files import open_log
from runsift.logfiles.listing import Listing
from runsift.problems import InputError, Problem
from runsift.store.frames import RunStore
from runsift.store.freshness import fingerprint

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_PLACE = re.compile(r"[^/]+/(?:(?P<split>[^/]+)/)?step_[0-9]+/(?:(?P<dataset>.+)/)?[^/]+")
_NUMBERS = {
    "step": re.compile(r"(?<![a-z])step[-_=]?([0-9]{1,18})"),
    "batch": re.compile(r"/([0-9]{1,18})_(?:[^/]*_)?rank[^/]*$"),
    "rank": re.compile(r"rank_?([0-9]{1,18})\.[^/]*$"),
}
_FOLDER = "thumbnails"

# An image's path -> the `state` of the file that gave its `thumbnail` or its `fault`; empty if never opened.
Index = dict[str, dict[str, Any]]


def update_index(listing: Listing, store: RunStore, known: Index, limit: int) -> Index:
    present = {n for n in listing.files if n.startswith("viz") and "/" in n and n.lower().endswith(_SUFFIXES)}
    index: Index = {name: {} for name in present}
    known = {name: _if_stored(entry, store) for name, entry in known.items()}
    # The thumbnail of a purged image is the only copy, and stays whatever the limit.
    index |= {n: e if e.get("thumbnail") or "lost" in e else {} for n, e in known.items() if n not in present}
    made_by = fingerprint(store.layout, "metadata")
    for name in present.intersection(_by_priority(image_rows(index))[:limit]):
        state, entry = [*listing.files[name], made_by], known.get(name, {})
        index[name] = (
            entry if entry.get("state") == state else _make_thumbnail(listing, name, store, entry, state)
        )
    return index


def image_rows(index: Index) -> list[dict[str, Any]]:
    rows = []
    for name, entry in index.items():
        place = _PLACE.fullmatch(name)
        numbers = {key: (n := pattern.search(name)) and int(n[1]) for key, pattern in _NUMBERS.items()}
        row = {
            "kind": name.partition("/")[0],
            **(place.groupdict() if place else {"split": None, "dataset": None}),
        }
        rows.append({**row, **numbers, "path": name, "thumbnail": entry.get("thumbnail")})
    return sorted(rows, key=lambda row: (*_series(row), *(row[key] or 0 for key in _NUMBERS), row["path"]))


def image_problems(store: RunStore, index: Index) -> list[Problem]:
    faults = sorted((name, entry) for name, entry in index.items() if "fault" in entry)
    loss = "The image is gone, and its thumbnail {} is missing or damaged."
    lost = [
        Problem(n, loss.format(store.folder / e["lost"]), "error")
        for n, e in sorted(index.items())
        if "lost" in e
    ]
    ends = {True: "The thumbnail of its earlier version is kept.", False: "It has no thumbnail."}
    return lost + [Problem(n, f"{e['fault']} {ends[bool(e.get('thumbnail'))]}", "info") for n, e in faults]


def remove_unused_thumbnails(store: RunStore, index: Index) -> None:
    used = {entry.get("thumbnail") for entry in index.values()}
    for path in (store.folder / _FOLDER).glob("*"):
        if f"{_FOLDER}/{path.name}" not in used:
            path.unlink(missing_ok=True)


def _if_stored(entry: dict[str, Any], store: RunStore) -> dict[str, Any]:
    if not (thumbnail := entry.get("thumbnail") or entry.get("lost")):
        return entry
    if not (store.folder / thumbnail).exists():
        return {"lost": thumbnail}
    return {"thumbnail": thumbnail} if "lost" in entry else entry


def _series(row: dict[str, Any]) -> tuple[str, ...]:
    return tuple(row[key] or "" for key in ("kind", "split", "dataset"))


def _by_priority(rows: list[dict[str, Any]]) -> list[str]:
    """One image of every step before a second of any; the last step, the first, then ever finer halves.

    The halves count from the first step, so a run that grows keeps most of its thumbnails.
    """
    series: dict[tuple[str, ...], dict[int | None, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        series[_series(row)][row["step"]].append(row["path"])
    order = []
    for steps in series.values():
        names = list(steps.values())
        between = sorted(range(1, len(names) - 1), key=lambda position: (-(position & -position), -position))
        for turn, position in enumerate(dict.fromkeys([len(names) - 1, 0, *between])):
            order += [(copy, turn, name) for copy, name in enumerate(names[position])]
    return [name for *_, name in sorted(order)]


def _make_thumbnail(
    listing: Listing, name: str, store: RunStore, before: dict[str, Any], state: list[Any]
) -> dict[str, Any]:
    # Imported here because most jobs have no new image.
    from runsift.metadata.thumbnail import shrink

    try:
        with open_log(listing.folder / name) as file:
            content = shrink(file, listing.files[name].size)
    except InputError as error:
        return {"state": state, "thumbnail": before.get("thumbnail"), "fault": str(error)}
    except OSError as error:
        # With no state it is tried again next time.
        return {"thumbnail": before.get("thumbnail"), "fault": f"Cannot read it: {error.strerror}."}
    thumbnail = f"{_FOLDER}/{hashlib.sha256(content).hexdigest()[:16]}.webp"
    store.layout.write_bytes(store.folder / thumbnail, content)
    return {"state": state, "thumbnail": thumbnail}
