"""The survey's listings of runs with many shards, left for their jobs, which then need not stat every shard.

A shard is read whole whatever its listed size, and the next survey sees that it has changed. So a listing
holds for as long as its folders and its other files do.
"""

import json
import shutil
from functools import partial
from itertools import chain
from pathlib import Path

from runsift.digest import digest
from runsift.discovery.found import Contents, FoundRun
from runsift.logfiles.listing import SHARD, FileState, Listing, is_unchanged
from runsift.store.layout import Layout, read_json

_FEWEST_FILES = 200
_MOST_BYTES = 64 * 2**20


class Listings:
    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}
        self._bytes = 0

    def add(self, listing: Listing, contents: Contents) -> None:
        files = listing.files
        is_plain = not (listing.problems or listing.links or listing.part)
        if len(files) < _FEWEST_FILES or not is_plain or self._bytes > _MOST_BYTES:
            return
        if any(SHARD.match(f"/{name}") for name in files):
            fields = [*files], [*chain.from_iterable(files.values())], listing.folder_times
            content = self._contents[_name(listing.folder, contents)] = json.dumps(fields).encode()
            self._bytes += len(content)

    def save(self, layout: Layout) -> None:
        shutil.rmtree(layout.listings, ignore_errors=True)
        while self._contents:
            name, content = self._contents.popitem()
            layout.write_bytes(layout.listings / name, content)


def take_listing(layout: Layout, run: FoundRun) -> Listing | None:
    """What the survey left for this run, if it still holds. It serves once."""
    path = layout.listings / _name(run.path, run.contents)
    if run.selection.part or not (fields := read_json(path)):
        return None
    path.unlink(missing_ok=True)
    names, numbers, folder_times = fields
    states = map(partial(tuple.__new__, FileState), zip(*[iter(numbers)] * 3, strict=True))
    listing = Listing(run.path, dict(zip(names, states, strict=True)), folder_times=folder_times)
    return listing if is_unchanged(run.path, folder_times, listing.without_shards) else None


def _name(folder: Path, contents: Contents) -> str:
    return f"{digest(str(folder), contents.files_digest)}.json"
