"""Putting the runs' parts together into `tables/`."""

from pathlib import Path
from typing import Any

import polars as pl

from runsift.diagnosis.status import status_at
from runsift.discovery.candidate import Skipped
from runsift.gather import lineage
from runsift.logfiles.listing import printable
from runsift.problems import Problem, RunProblems
from runsift.settings import Settings
from runsift.store.frames import RunStore, empty, from_rows, problem_rows, write_frame, write_table
from runsift.store.layout import Layout
from runsift.store.schemas import GATHERED, SCHEMAS


def gather(
    layout: Layout, runs: list[str], problems: RunProblems, now: float, settings: Settings
) -> float | None:
    """Returns the time at which a run's status changes although no file does."""
    stores = [RunStore(layout, run) for run in runs]
    records = {store.run: record for store in stores if (record := store.load("record"))}
    stores = [store for store in stores if store.run in records]

    for name in GATHERED:
        _gather(layout, name, [store.folder / f"{name}.parquet" for store in stores])
    unjoined: list[Problem] = []
    parents = lineage.parents(
        layout, {run: Path(record["path"]) for run, record in records.items()}, settings, unjoined
    )
    rows = [_describe(store, records[store.run], parents.get(store.run), now, settings) for store in stores]
    write_table(layout, "runs", from_rows("runs", rows))
    parts = [part for store in stores for part in sorted(store.folder.glob("problems/*.parquet"))]
    others = problem_rows([*problems, *((None, problem) for problem in unjoined)])
    write_frame(layout, layout.gathered_problems, pl.concat([_scan("problems", parts).collect(), others]))
    return min((row["valid_until"] for row in rows if row["valid_until"]), default=None)


def gather_skipped(layout: Layout, runs: list[str], outside: list[Skipped]) -> None:
    """`outside` is what discovery passed over, and the runs' parts are what their jobs did."""
    inside = _scan("skipped", [layout.run_folder(run) / "skipped.parquet" for run in runs]).collect()
    rows = pl.concat([inside, from_rows("skipped", map(vars, outside))])
    write_table(layout, "skipped", rows.sort("path", "run", "reason"))


def _scan(name: str, parts: list[Path]) -> pl.LazyFrame:
    present = [part for part in parts if part.exists()]
    if not present:
        return empty(name).lazy()
    # A part that an earlier release wrote may lack a column.
    return pl.scan_parquet(
        present, schema=SCHEMAS[name], missing_columns="insert", glob=False, hive_partitioning=False
    )


def _gather(layout: Layout, name: str, parts: list[Path]) -> None:
    with layout.replacing(layout.table(name)) as draft:
        _scan(name, parts).sink_parquet(draft, maintain_order=True, compression_level=1)


def _describe(
    store: RunStore, record: dict[str, Any], parent: tuple[str, int] | None, now: float, settings: Settings
) -> dict[str, Any]:
    evaluations = store.read("evaluations").sort("step")
    info = store.load("info", {})
    world_sizes = evaluations["world_size"].drop_nulls()
    return {
        **info,
        **status_at(store.load("outcome", {}), now, settings)._asdict(),
        "run": store.run,
        "path": printable(record["path"]),
        "archived": record["archived"] or bool(len(evaluations) and evaluations["purged"].all()),
        "world_size": world_sizes[-1] if len(world_sizes) else info.get("world_size"),
        "parent": parent and parent[0],
        "parent_step": parent and parent[1],
    }
