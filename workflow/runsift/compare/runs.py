"""What ranking knows about a run."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from runsift.compare.grid import Channel, Grid, grids_of
from runsift.store.frames import RunStore, scan_table
from runsift.store.layout import Layout
from runsift.text import natural

Row = dict[str, Any]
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
    # By split. A run without shards gets a `valid` one from its curves once its task is known.
    grids: dict[str, Grid]
    sharded: bool
    # A digest of the samples in each validation data set, where the descriptions tell.
    contents: dict[str, str] = field(default_factory=dict)
    descriptions_change: bool = False
    # The step from which each validation loss is zero by a fault.
    collapsed: dict[Channel, int] = field(default_factory=dict)
    step_unit: str = "step"
    # The step of the last curve point in each epoch.
    epoch_ends: dict[int, int] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.store.run

    @cached_property
    def place(self) -> Path:
        """The path that names the run: its folder, and then its own name if it is one of several there."""
        label: str | None = self.store.load("record", {}).get("selection", {}).get("label")
        return self.path / label.replace("/", "_") if label else self.path

    @property
    def valid(self) -> Grid:
        return self.grids.get("valid") or Grid()

    @property
    def has_serious_finding(self) -> bool:
        return any(finding["severity"] in _SERIOUS for finding in self.findings)

    @property
    def blew_up(self) -> bool:
        # A loss that blew up and then froze is filed under the collapse.
        frozen = [flag for flag in self.flags if flag["finding"].startswith("collapse")]
        return any(
            found["rule"] in ("non_finite", "divergence") and found["severity"] in _SERIOUS
            for found in self.findings + frozen
        )

    def fault_at(self, step: int) -> str:
        """Why a complete validation has no score."""
        zero = any(onset <= step for onset in self.collapsed.values())
        return "a loss that collapsed to zero" if zero else "non-finite values"


def load_runs(layout: Layout) -> list[StoredRun]:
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
            "run", "key", "step_unit", "stage", "n", "first_step", "last_step"
        )
    )
    findings = by_run(scan_table(layout, "findings").filter(notable).select("run", "rule", "severity"))
    flags = by_run(
        scan_table(layout, "flags")
        .filter(notable, pl.col("rule").is_in(["non_finite", "collapse", "divergence"]))
        .drop("value", "threshold", "message")
    )
    grids: dict[str, dict[str, Grid]] = {}
    for (run, split), grid in grids_of(
        scan_table(layout, "stats"), scan_table(layout, "evaluations")
    ).items():
        grids.setdefault(run, {})[split] = grid
    runs = [
        StoredRun(
            store=RunStore(layout, row["run"]),
            path=Path(row["path"]),
            status=row["status"],
            task_name=row["task"],
            tags=row["tags"] or [],
            overrides=row["overrides"] or [],
            world_size=row["world_size"],
            params={param["key"]: param["value"] or "" for param in params.get(row["run"], [])},
            series={curve["key"]: curve for curve in series.get(row["run"], [])},
            findings=findings.get(row["run"], []),
            flags=flags.get(row["run"], []),
            grids=grids.get(row["run"], {}),
            sharded=row["run"] in grids,
        )
        for row in scan_table(layout, "runs").collect().iter_rows(named=True)
    ]
    return sorted(runs, key=lambda run: (natural(run.id), run.id))
