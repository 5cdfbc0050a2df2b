"""What a data set beside the runs adds to a build with nothing new."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.measure import BenchmarkError, measure, median
from benchmarks.report import judged, print_table
from benchmarks.sweep import Sweep
from benchmarks.workload import Workload, workload

_FILES = 200_000
_MOST_SECONDS = 1
# Files in each folder, and their suffix. JSON files could be logs, so some have to be opened.
_SHAPES = ((_FILES, "json"), (200, "jpg"), (10, "json"))


def data_set(scale: float, folder: Path) -> None:
    files = max(1000, round(_FILES * scale))
    print(
        f"{files:,} files beside two small runs. Medians of three builds, in turns with and without them.\n"
    )
    with (
        workload(Sweep(runs=2, steps=2), folder / "with") as beside,
        workload(beside.sweep, folder / "without") as alone,
    ):
        alone.build_anew()
        beside.build_anew()
        print_table(
            ("Data set", "A build without it", "First build adds", "Later builds add", "Target"),
            _rows(beside, alone, files),
        )


def _rows(beside: Workload, alone: Workload, files: int) -> Iterator[list[str]]:
    for per_folder, suffix in _SHAPES:
        data = beside.logs / "data"
        for number in range(files):
            if not number % per_folder:
                (part := data / f"class_{number // per_folder}").mkdir(parents=True)
            (part / f"{number}.{suffix}").write_text('{"label": "cat"}')
        first = measure(beside.command())
        if beside.table("skipped").select(pl.col("files").sum()).collect().item() != files:
            raise BenchmarkError(f"The table `skipped` does not count the {files:,} files.")
        rounds = [(measure(beside.command()), measure(alone.command())) for _ in range(3)]
        later, idle = (median(costs).seconds for costs in zip(*rounds, strict=True))
        yield [
            f"{min(per_folder, files):,} .{suffix} files a folder",
            f"{idle:.2f} s",
            f"{first.seconds - idle:.1f} s",
            f"{later - idle:.2f} s",
            judged(f"under {_MOST_SECONDS} s", later - idle < _MOST_SECONDS),
        ]
        shutil.rmtree(data)
