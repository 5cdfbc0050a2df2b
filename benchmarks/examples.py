"""A million per-example rows: runsift's merge beside polars reading, deduplicating and writing them."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.report import judged, print_table

FORMATS = ("csv", "jsonl", "parquet")
RANKS, REPEATS = 4, 3


def write(run: Path, format: str, size: int) -> None:
    """Shuffled ids, dealt and padded as by `DistributedSampler`."""
    rng = np.random.default_rng(0)
    label, right = rng.integers(10, size=size), rng.random(size) < 0.9
    columns = {"id": rng.permutation(size), "label": label, "pred": np.where(right, label, (label + 1) % 10)}
    rows = pl.DataFrame(columns | {"loss": rng.lognormal(size=size), "correct": right.astype(int)})
    dealt = np.arange(size + -size % RANKS) % size
    run.mkdir()
    for rank in range(RANKS):
        writer = "write_ndjson" if format == "jsonl" else f"write_{format}"
        getattr(rows[dealt[rank::RANKS]], writer)(run / f"predictions_rank{rank}.{format}")


def by_polars(run: Path, format: str) -> Callable[[Path], int]:
    read = getattr(pl, "read_ndjson" if format == "jsonl" else f"read_{format}")

    def work(out: Path) -> int:
        rows = pl.concat([read(path) for path in sorted(run.iterdir())]).unique("id")
        rows.write_parquet(out / "merged.parquet")
        return len(rows)

    return work


def by_runsift(run: Path, format: str) -> Callable[[Path], int]:
    """The whole stage: also descriptions, statistics, histograms and worst samples."""
    from runsift import shards
    from runsift.logfiles.listing import list_run
    from runsift.settings import Settings
    from runsift.store.frames import RunStore
    from runsift.store.layout import Layout

    def work(out: Path) -> int:
        store = RunStore(Layout(out), "run")
        shards.update(list_run(run), store, Settings())
        return int(store.read("stats")["n"][0])

    return work


def measure_here(side: str, run: Path, format: str) -> None:
    """Imports are left out of the time."""
    work = {"runsift": by_runsift, "polars": by_polars}[side](run, format)
    with tempfile.TemporaryDirectory(dir=run.parent) as out:
        start = time.process_time()
        size = work(Path(out))
        seconds = time.process_time() - start
    # Unlike `getrusage`, this leaves out the memory of the parent.
    peak = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    print(json.dumps({"seconds": seconds, "peak": peak, "size": size}))


def measure(side: str, run: Path, format: str) -> dict[str, Any]:
    command = [sys.executable, "-m", "benchmarks.examples", "--measure", side, str(run), format]
    results = (json.loads(subprocess.check_output(command)) for _ in range(REPEATS))
    best: dict[str, Any] = min(results, key=lambda result: result["seconds"])
    return best


def rows(size: int) -> Iterator[list[str]]:
    for format in FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            write(run := Path(folder, "run"), format, size)
            ours, theirs = measure("runsift", run, format), measure("polars", run, format)
        if not ours["size"] == theirs["size"] == size:
            sys.exit(f"runsift counts {ours['size']:,} samples and polars {theirs['size']:,}, not {size:,}.")
        ratio = ours["seconds"] / theirs["seconds"]
        times = f"{ours['seconds']:.2f} s", f"{theirs['seconds']:.2f} s", f"{ratio:.1f}x"
        targets = judged("2x", ratio <= 2), f"{ours['peak']:,.0f} MB", judged("1 GB", ours["peak"] < 1000)
        yield [format, *times, *targets]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.examples", description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        side, run, format = arguments.measure
        measure_here(side, Path(run), format)
    else:
        header = ("Format", "runsift's CPU time", "polars'", "Ratio", "Target", "runsift's peak", "Target")
        # One more, so that the sampler has to pad.
        print_table(header, rows(arguments.rows + 1))


if __name__ == "__main__":
    main()
