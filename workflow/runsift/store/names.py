"""Finding a run by the name that a user types."""

import difflib
from collections.abc import Mapping
from pathlib import Path, PurePath

from runsift.problems import UsageError
from runsift.store.layout import Layout, read_json


class UnknownRunError(UsageError):
    """No run has that name."""


def tracker_name(layout: Layout, run: str) -> str | None:
    name: str | None = read_json(layout.run_folder(run) / "info.json", {}).get("name")
    return name


def find_run(name: str, paths: Mapping[str, str | Path], layout: Layout | None = None) -> str:
    """The id of the one run with this id, or whose folder's path ends in this name.

    Failing that, and given the store's `layout`, of the one that its tracker calls so.
    """
    if name in paths:
        return name
    tail = PurePath(name).parts
    found = sorted(run for run, path in paths.items() if tail and PurePath(path).parts[-len(tail) :] == tail)
    names = {} if found or layout is None else {run: tracker_name(layout, run) for run in paths}
    found = found or sorted(run for run in names if names[run] == name)
    if len(found) == 1:
        return found[0]
    if found:
        candidates = "".join(f"\n  {run}  ({paths[run]})" for run in found)
        raise UsageError(f"{name!r} names {len(found)} runs. Use one of these ids:{candidates}")
    nearest = difflib.get_close_matches(name, [*paths, *filter(None, names.values())], n=5, cutoff=0)
    raise UnknownRunError(
        f"There is no run {name!r}." + (f" The nearest ids: {', '.join(nearest)}" if nearest else "")
    )
