"""Which run continues which: from the checkpoint that it was given, or from a setting."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl

from runsift.problems import Problem, UsageError
from runsift.settings import Settings
from runsift.settings.curves import Parent
from runsift.store.frames import RunStore, scan_table
from runsift.store.joined_curves import main_series
from runsift.store.layout import Layout
from runsift.store.names import UnknownRunError, find_run

LOADS = r"(?i)ckpt|checkpoint|resum|restor|load_from|load_path|init_from"
LOADS_PART = r"(?i)teacher|backbone|encoder|pretrain|reference|vae|tokeni[sz]er|dirpath|save"
ANNOUNCES = r"(?i)\b(resum|restor|continu)\w*\b.*/|\bckpt_path\b.*/|\bload\w* .*checkpoint.*/"
STEP_IN_NAME = re.compile(r"(?:step|iter(?:ation)?|checkpoint|ckpt)s?[-_=]?(\d+)", re.IGNORECASE)
# Folder names that many runs share, so that they alone identify none.
COMMON_NAME = re.compile(
    r"(version_|run_?|exp|train|seed_?|fold_?)?\d{0,4}|(multi)?runs|(lightning_)?logs|outputs?|checkpoints?"
    r"|\d\d-\d\d-\d\d"
)


class Beginning(NamedTuple):
    """Where a run's own record begins, and the steps between its points."""

    step: int
    interval: float

    @property
    def from_zero(self) -> bool:
        return self.step < 1.5 * self.interval


def parents(
    layout: Layout, paths: Mapping[str, Path], settings: Settings, problems: list[Problem] | None = None
) -> dict[str, tuple[str, int]]:
    """For each run that continues another: that run, and the last step that is taken from it.

    A stated run may have been forgotten or be yet to start, so a name that fits none goes to `problems`.
    """
    links = dict(_detected(layout, paths)) if settings.curves.join_resumed else {}
    for name, stated in settings.curves.parents.items():
        parent = Parent(run=stated) if isinstance(stated, str) else stated
        try:
            links.pop(child := find_run(name, paths, layout), None)
            earlier = parent and find_run(parent.run, paths, layout)
        except UnknownRunError as error:
            if problems is not None:
                problems.append(Problem(None, f"curves.parents: `{name}` is not joined. {error}"))
            continue
        except UsageError as error:
            raise UsageError(f"curves.parents: {error}") from None
        if parent and earlier:
            found = _step_before(RunStore(layout, child), RunStore(layout, earlier))
            links[child] = earlier, found if parent.step is None else parent.step
    for run in links:
        chain = [run]
        while chain[-1] in links:
            chain.append(links[chain[-1]][0])
            if chain[-1] in chain[:-1]:
                raise UsageError(f"curves.parents makes a run its own ancestor: {' -> '.join(chain)}.")
    return dict(sorted(links.items()))


def _step_before(child: RunStore, parent: RunStore) -> int:
    if beginning := _beginning(child):
        return beginning.step - 1
    return max(main_series(parent.read("series"))["last_step"], default=0)


def _detected(layout: Layout, paths: Mapping[str, Path]) -> Iterator[tuple[str, tuple[str, int]]]:
    by_name: dict[str, list[str]] = {}
    for run, path in paths.items():
        by_name.setdefault(path.name, []).append(run)
    for run, texts in _mentions(layout).items():
        if run not in paths:
            continue
        for text in texts:
            owner = _owner(text, run, by_name, paths)
            if owner is None or owner[0] == run:
                continue
            step = _resume_step(RunStore(layout, run), RunStore(layout, owner[0]), owner[1])
            if step is not None:
                yield run, (owner[0], step)
                break


def _mentions(layout: Layout) -> dict[str, list[str]]:
    """Each run's texts that may name a checkpoint it loaded. The log goes first: a config is rewritten."""
    key, value = pl.col("key"), pl.col("value")
    logged = scan_table(layout, "events").filter(
        pl.col("message").str.contains(ANNOUNCES), ~pl.col("message").str.contains("\n", literal=True)
    )
    configured = scan_table(layout, "params").filter(
        key.str.contains(LOADS), ~key.str.contains(LOADS_PART), value.str.contains(r"[/\\]")
    )
    mentions: dict[str, list[str]] = {}
    for frame in pl.collect_all([logged.select("run", "message"), configured.select("run", "value")]):
        for run, text in frame.unique(maintain_order=True).iter_rows():
            mentions.setdefault(run, []).append(text)
    return mentions


def _owner(
    text: str, run: str, by_name: Mapping[str, list[str]], paths: Mapping[str, Path]
) -> tuple[str, str] | None:
    """The run whose folder the path in `text` goes through, and the rest of the path.

    The parent may have moved or be mounted elsewhere, so the longest match of trailing folders wins.
    """
    parts = re.split(r"[/\\]+", text)
    parts[0] = re.split(r"[\s'\"=\[(]", parts[0])[-1]
    parts[-1] = parts[-1].rstrip("'\"]). ")
    for end in range(len(parts), 0, -1):
        lengths = {}
        for candidate in by_name.get(parts[end - 1], []):
            theirs, length = paths[candidate].parts, 0
            while length < min(end, len(theirs)) and parts[end - 1 - length] == theirs[-1 - length]:
                length += 1
            whole_path = all(part in ("", ".", "..") for part in parts[: end - length])
            if whole_path or not all(map(COMMON_NAME.fullmatch, parts[end - length : end])):
                lengths[candidate] = length
        if lengths:
            best = [candidate for candidate in lengths if lengths[candidate] == max(lengths.values())]
            return (best[0], "/".join(parts[end:])) if len(best) == 1 else None
    return None


def _resume_step(child: RunStore, parent: RunStore, checkpoint: str) -> int | None:
    """None if the child counts its steps anew, as in fine-tuning, or has not trained."""
    beginning, earlier = _beginning(child), _beginning(parent)
    if beginning is None or earlier is None or beginning.step <= earlier.step:
        return None
    named = STEP_IN_NAME.findall(checkpoint)
    # Lightning logs the step after `step_80.ckpt` as 80, and its validation before that as 79.
    if named and abs(beginning.step - int(named[-1])) <= 2 * beginning.interval:
        return int(named[-1]) if beginning.step >= int(named[-1]) - 1 else None
    return None if beginning.from_zero else beginning.step - 1


def _beginning(store: RunStore) -> Beginning | None:
    for row in main_series(store.read("series")).iter_rows(named=True):
        points = store.scan_curves().filter(key=row["key"], status="used")
        steps = points.select(pl.col("step").unique().bottom_k(9).sort()).collect()["step"]
        return Beginning(steps[0], steps.diff().drop_nulls().sort()[(len(steps) - 1) // 2])
    evaluations = store.read("evaluations").filter(pl.col("split") != "test", pl.col("step") > 0)
    steps = evaluations["step"].unique().sort()
    return Beginning(steps[0], steps[1] - steps[0]) if len(steps) > 1 else None
