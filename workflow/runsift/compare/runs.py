"""What ranking knows about a run."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from runsift.compare.assumptions import checked_evaluations
from runsift.compare.grid import Channel, Grid, grids_of
from runsift.compare.memo import Memo
from runsift.compare.names import own_name
from runsift.store.conventions import Conventions, conventions_from
from runsift.store.frames import RunStore, scan_table
from runsift.store.gathered import load_gathered
from runsift.store.layout import Layout
from runsift.text import natural

Row = dict[str, Any]
# Stands for a split in `grids`: the logged curves that score a run.
CURVES = "curves"
_SERIOUS = ("error", "critical")


@dataclass(eq=False)
class StoredRun:
    store: RunStore
    path: Path
    status: str | None
    task_name: str | None
    tags: list[str]
    overrides: list[str]
    world_size: int | None
    params: dict[str, str]
    series: dict[str, Row]
    # Findings and flags of at least a warning.
    findings: list[Row]
    flags: list[Row]
    # By split. A run that its curves score gets one of those once its task is known.
    grids: dict[str, Grid]
    conventions: Conventions = field(default_factory=Conventions)
    # The grid that scores it.
    split: str = CURVES
    # Its one evaluation, at step 0, is taken as whole although it could be a sanity check.
    assumed_whole: bool = False
    # A digest of the samples in each validation data set, where the descriptions tell.
    contents: dict[str, str] = field(default_factory=dict)
    descriptions_change: bool = False
    # The step from which each validation loss is zero by a fault.
    collapsed: dict[Channel, int] = field(default_factory=dict)
    step_unit: str = "step"
    # Its name in a tracker.
    name: str | None = None
    # Its name among the several runs of its folder.
    label: str | None = None
    # Changes whenever anything stored about it does.
    version: str = ""

    @property
    def id(self) -> str:
        return self.store.run

    @cached_property
    def place(self) -> Path:
        """The path that names the run: its folder, and then its own name if it is one of several there.

        A tracker's name takes the place of a folder's that a program made up.
        """
        if self.label:
            return self.path / self.label.replace("/", "_")
        if self.name and not own_name(self.path.name):
            return self.path.parent / self.name.replace("/", "_")
        return self.path

    @property
    def config(self) -> dict[str, str]:
        """Its `params`, unless they only come from its name, which tells too little to identify it."""
        is_named = any(assumption.about == "settings" for assumption in self.conventions.assumptions)
        return {} if is_named else self.params

    @property
    def valid(self) -> Grid:
        """The grid that scores it: its validation, if it has any."""
        return self.grids.get(self.split) or Grid()

    @property
    def sharded(self) -> bool:
        """Whether per-sample values score it."""
        return self.split != CURVES

    @property
    def splits(self) -> list[str]:
        """The one that scores it comes first."""
        return sorted(self.grids, key=lambda split: (split != self.split, split))

    @property
    def is_evaluation_only(self) -> bool:
        return self.sharded and (self.split.startswith("test") or self.valid.complete_steps == [0])

    @property
    def is_stepless(self) -> bool:
        """A model that was evaluated once, as a base model is. Its step 0 tells nothing of its training."""
        trains = self.split == "valid" and bool(self.series)
        return self.is_evaluation_only and self.valid.complete_steps == [0] and not trains

    @property
    def doubt(self) -> str | None:
        """Why one of its evaluations may not hold each sample once."""
        return next((doubt for split in self.splits for doubt in self.grids[split].doubts.values()), None)

    @property
    def has_serious_finding(self) -> bool:
        return any(finding["severity"] in _SERIOUS for finding in self.findings)

    @property
    def blew_up(self) -> bool:
        return bool(self.blow_ups)

    @cached_property
    def blow_ups(self) -> list[Row]:
        """Its findings of divergence or of non-finite values."""
        # A loss that blew up and then froze is filed under the collapse.
        frozen = [flag for flag in self.flags if flag["finding"].startswith("collapse")]
        return [
            found
            for found in self.findings + frozen
            if found["rule"] in ("non_finite", "divergence") and found["severity"] in _SERIOUS
        ]

    def fault_at(self, step: int) -> str:
        """Why a complete validation has no score."""
        zero = any(onset <= step for onset in self.collapsed.values())
        return "a loss that collapsed to zero" if zero else "non-finite values"


def _evaluated_at_step_0(layout: Layout) -> list[str]:
    """Runs that did nothing but validate at step 0, on as many samples as any run has.

    By itself that looks like the sanity check of a training, which is never scored.
    """
    evaluations = scan_table(layout, "evaluations").collect()
    size = pl.col("n_samples")
    largest = (size >= size.max().over("split", "dataset")) & (size >= pl.col("n_expected").fill_null(0))
    possible = pl.col("sanity_check") & largest & (pl.col("missing_ranks").list.len().fill_null(0) == 0)
    lone = (
        evaluations.with_columns(possible=possible)
        .group_by("run")
        .agg(
            fits=((pl.col("step") == 0) & (pl.col("complete") | pl.col("possible"))).all()
            & pl.col("possible").any()
        )
        .filter("fits")["run"]
    )
    if lone.is_empty():
        return []
    trained = scan_table(layout, "series").filter(pl.col("last_step") > 0).select("run")
    crashed = scan_table(layout, "runs").filter(status="crashed").select("run")
    return sorted(set(lone) - set(pl.concat([trained, crashed]).collect()["run"]))


def load_runs(layout: Layout, memo: Memo) -> list[StoredRun]:
    """In the order of their ids, which for names made of times is the order in which they started."""

    def by_run(rows: pl.LazyFrame) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        for row in rows.collect().iter_rows(named=True):
            found.setdefault(row["run"], []).append(row)
        return found

    notable = pl.col("severity") != "info"
    params = by_run(scan_table(layout, "params"))
    series = by_run(
        scan_table(layout, "series").select(
            *("run", "key", "step_unit", "stage", "n", "n_nonfinite"),
            *("first_step", "last_step", "last_wall_time", "last"),
        )
    )
    findings = by_run(
        scan_table(layout, "findings").filter(notable).select("run", "rule", "severity", "step")
    )
    flags = by_run(
        scan_table(layout, "flags")
        .filter(notable, pl.col("rule").is_in(["non_finite", "collapse", "divergence"]))
        .drop("value", "threshold", "message")
    )
    grids: dict[str, dict[str, Grid]] = {}
    stats, evaluations = scan_table(layout, "stats"), checked_evaluations(layout).lazy()
    if lone := _evaluated_at_step_0(layout):
        whole = pl.col("run").is_in(lone) & (pl.col("step") == 0)
        stats = stats.with_columns(complete=pl.col("complete") | whole)
        evaluations = evaluations.with_columns(
            complete=pl.col("complete") | whole, sanity_check=pl.col("sanity_check") & ~whole
        )
    for (run, split), grid in grids_of(stats, evaluations).items():
        grids.setdefault(run, {})[split] = grid
    gathered = load_gathered(layout)

    def stored(row: Row) -> StoredRun:
        run, store = row["run"], RunStore(layout, row["run"])
        version = run + (gathered[run].version if run in gathered else os.urandom(8).hex())
        label, conventions = memo.get([], ("records", version), lambda: _records(store))
        return StoredRun(
            store=store,
            path=Path(row["path"]),
            status=row["status"],
            task_name=row["task"],
            tags=row["tags"] or [],
            overrides=row["overrides"] or [],
            world_size=row["world_size"],
            params={param["key"]: param["value"] or "" for param in params.get(run, [])},
            series={curve["key"]: curve for curve in series.get(run, [])},
            findings=findings.get(run, []),
            flags=flags.get(run, []),
            grids=grids.get(run, {}),
            conventions=conventions_from(conventions),
            name=row["name"],
            label=label,
            version=version,
            assumed_whole=run in lone,
        )

    runs = map(stored, scan_table(layout, "runs").collect().iter_rows(named=True))
    return sorted(runs, key=lambda run: (natural(run.id), run.id))


def _records(store: RunStore) -> tuple[str | None, dict[str, Any]]:
    """Its label and its conventions, but for the patterns of log lines, which only diagnosis needs."""
    label = store.load("record", {}).get("selection", {}).get("label")
    return label, store.load("conventions", {}) | {"lines": {}}
