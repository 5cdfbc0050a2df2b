"""The first build beside its peers, and later builds beside Snakemake with nothing to do."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.measure import BenchmarkError, Cost, measure, median, module, trace
from benchmarks.report import SIDE_BY_SIDE, faster, judged, print_table, slower
from benchmarks.sweep import Sweep, age
from benchmarks.workload import Workload, workload

_OPENED_SHARD = re.compile(r'"([^"]*/metric/[^/]+/step_\d+/[^"]*_rank\d+\.\w+)"')


def first_build(usual: Workload) -> None:
    sizes = [path.stat().st_size for path in usual.logs.glob("*/runs/*/metric/*/*/*/*")]
    print(f"{usual.sweep}: {len(sizes):,} shards, {sum(sizes) / 1e6:,.0f} MB, in the page cache.\n")

    def by_script(peer: str, script: str) -> Cost:
        results = usual.folder / "peer"
        cost = measure(module(f"benchmarks.peers.{script}", usual.logs, results))
        usual.check_agreement(peer, results / "stats.parquet")
        shutil.rmtree(results)
        return cost

    def bytes_alone() -> Cost:
        cost = measure(module("benchmarks.peers.read_bytes", usual.logs))
        if int(cost.output) != sum(sizes):
            raise BenchmarkError(f"Only {cost.output.strip()} of {sum(sizes)} bytes were read.")
        return cost

    # In turns, so that a slow minute on a shared machine does not fall on one side alone.
    rounds = [
        (
            usual.build_anew(),
            by_script("pandas", "pandas_script"),
            by_script("DuckDB", "duckdb_script"),
            bytes_alone(),
        )
        for _ in range(5)
    ]
    times = ([f"{cost.seconds:.1f} s" for cost in costs] for costs in rounds)
    print_table(("runsift", "pandas", "DuckDB", "The bytes"), times)
    ours, pandas, duckdb, floor = map(median, zip(*rounds, strict=True))
    work = "First `tables` build"
    rows = [
        faster(work, "pandas, two processes", ours, pandas, 4),
        faster(work, "DuckDB", ours, duckdb, 2),
        slower(work, "reading the bytes", ours, floor),
    ]
    print_table(SIDE_BY_SIDE, rows)
    print(
        "Medians of the rounds. Both scripts' counts, means, deviations and quantiles equal ours to 1e-9.\n"
    )


def reruns(usual: Workload) -> None:
    if not usual.results.exists():
        usual.build_anew()
    empty = usual.folder / "empty.smk"
    empty.touch()
    steps = usual.sweep.steps

    def add_step() -> None:
        nonlocal steps
        steps += 1
        usual.sweep.write_step(usual.logs, 0, steps)

    def with_new_step() -> Cost:
        add_step()
        cost = measure(usual.command())
        if usual.table("stats").select(pl.col("step").n_unique()).collect().item() != steps:
            raise BenchmarkError("The new step did not reach the tables.")
        return cost

    # In turns, as for the first build.
    rounds = [(measure(usual.snakemake(empty)), measure(usual.command()), with_new_step()) for _ in range(5)]
    idle, unchanged, grown = map(median, zip(*rounds, strict=True))
    peer = "Snakemake, empty Snakefile"
    print(f"{usual.sweep}, every run checked file by file. Medians of five.\n")
    rows = [slower("Nothing new", peer, unchanged, idle, 2), slower("One new step", peer, grown, idle, 4)]
    print_table(SIDE_BY_SIDE, rows)

    old = {str(path) for path in usual.logs.glob("*/runs/*/metric/*/*/*/*")}
    add_step()
    if (calls := trace(usual.command(), usual.logs)) is None:
        print("Which shards are opened was not measured: strace is not installed.\n")
        return
    opened = {shard[1] for name, line in calls if "open" in name and (shard := _OPENED_SHARD.search(line))}
    if not opened - old:
        raise BenchmarkError("strace did not see the new shards opened, so it proves nothing.")
    print(f"Under strace one more step opened {len(opened - old)} new shards and {len(opened & old)} old.")
    print(f"{judged('No old shard is opened', not opened & old)}.\n")


def file_system_calls(sweep: Sweep, folder: Path) -> None:
    def rows() -> Iterator[list[str]]:
        for state, days in (("live or recent", 0), ("settled", 30)):
            with workload(replace(sweep, runs=1), folder) as run:
                age(run.logs, days)
                run.build_anew()
                calls = Counter(name for name, _ in trace(run.command(), run.logs) or [])
                kinds = [
                    sum(n for name, n in calls.items() if kind in name)
                    for kind in ("stat", "open", "getdents")
                ]
                paths = Counter(path.is_dir() for path in run.logs.rglob("*"))
                yield [state, *(f"{n:,}" for n in (paths[False], paths[True], calls.total(), *kinds))]

    if not shutil.which("strace"):
        print("Not measured: strace is not installed.\n")
        return
    print(f"Calls on the logs of one run of {sweep.steps} steps, in a build with nothing new.\n")
    print_table(("Run", "Files", "Folders", "All calls", "stat", "open", "getdents"), rows())
