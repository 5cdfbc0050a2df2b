"""The job that puts the runs' parts together into `tables/`, and compares the runs."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl

from runsift import compare
from runsift.curves import lineage
from runsift.diagnosis.status import status_at
from runsift.logfiles.listing import printable
from runsift.pipeline.tickets import Receipt, Ticket
from runsift.problems import SEVERITIES, Problem
from runsift.settings import Settings
from runsift.store.frames import RunStore, empty, from_rows, write_table
from runsift.store.layout import Layout
from runsift.store.schemas import GATHERED, SCHEMAS


def build_tables(layout: Layout, order: dict[str, Any], settings: Settings) -> Receipt:
    problems: list[tuple[str | None, Problem]] = [(None, Problem(**found)) for found in order["problems"]]
    stores = [RunStore(layout, run) for run in order["runs"]]
    for store in stores:
        receipt = Ticket(layout, f"run/{store.run}", order["runs"][store.run]).receipt()
        if receipt and receipt.failure and not receipt.products:
            problems.append((store.run, Problem(None, receipt.failure, "error")))
    records = {store.run: record for store in stores if (record := store.load("record"))}
    stores = [store for store in stores if store.run in records]

    for name in GATHERED:
        _gather(layout, name, [store.folder / f"{name}.parquet" for store in stores])
    unjoined: list[Problem] = []
    parents = lineage.parents(
        layout, {run: Path(record["path"]) for run, record in records.items()}, settings, unjoined
    )
    problems += [(None, problem) for problem in unjoined]
    # When the logs were looked at: hours in a cluster's queue since then are not a run's silence.
    now = order.get("surveyed_at") or time.time()
    rows = [_describe(store, records[store.run], parents.get(store.run), now, settings) for store in stores]
    write_table(layout, "runs", from_rows("runs", rows))
    problems += compare.build(layout, settings)
    _write_problems(layout, stores, problems)

    tables = sorted(f"tables/{path.name}" for path in layout.table("runs").parent.glob("*.parquet"))
    return Receipt(tables, min((row["valid_until"] for row in rows if row["valid_until"]), default=None))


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
        _scan(name, parts).sink_parquet(draft, maintain_order=True)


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


def _write_problems(layout: Layout, stores: list[RunStore], others: list[tuple[str | None, Problem]]) -> None:
    parts = [part for store in stores for part in sorted(store.folder.glob("problems/*.parquet"))]
    rows = from_rows("problems", ({"run": run, **asdict(problem)} for run, problem in others))
    problems = pl.concat([_scan("problems", parts).collect(), rows]).unique()
    worst_first = -pl.col("severity").cast(pl.Enum(SEVERITIES)).to_physical().cast(pl.Int8)
    write_table(layout, "problems", problems.sort("run", worst_first, "file", "line", "message"))
