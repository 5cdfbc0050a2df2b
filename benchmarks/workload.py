"""A sweep on disk, and runsift's builds of it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.measure import BenchmarkError, Command, Cost, measure, module
from benchmarks.sweep import Sweep

SNAKEFILE = Path(__file__).resolve().parents[1] / "Snakefile"
_KEYS = ("run", "split", "dataset", "step", "metric", "channel_index")
_NUMBERS = ("n", "n_nonfinite", "mean", "std", "min", "q05", "q25", "median", "q75", "q95", "max")


class Workload:
    def __init__(self, sweep: Sweep, folder: Path) -> None:
        self.sweep, self.folder = sweep, folder
        self.logs, self.results = folder / "logs", folder / "results"
        sweep.write(self.logs)

    def command(self, target: str = "tables") -> Command:
        return [
            *self.snakemake(SNAKEFILE),
            target,
            "--config",
            f"logs={self.logs}",
            f"results={self.results}",
        ]

    def snakemake(self, snakefile: Path) -> Command:
        return module("snakemake", "-s", snakefile, "-d", self.folder / "work", "--cores", "2")

    def table(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet(self.results / "tables" / f"{name}.parquet")

    def build_anew(self) -> Cost:
        """A build goes on past bad data and dead jobs, so its result is checked too."""
        shutil.rmtree(self.results, ignore_errors=True)
        cost, sweep = measure(self.command()), self.sweep
        faults = self.table("problems").filter(pl.col("severity") != "info").collect()["message"]
        if len(faults):
            raise BenchmarkError(f"The build of {sweep} reported: {faults[0]}")
        whole = self.table("stats").filter("complete", n=sweep.samples).select(pl.len()).collect().item()
        points = self.table("series").select(pl.col("n").sum()).collect().item()
        expected = sweep.runs * sweep.steps * sweep.datasets * (sweep.channels + 2), sweep.runs * sweep.points
        if (whole, points) != expected:
            raise BenchmarkError(
                f"The build of {sweep} has {whole, points} channels and points, not {expected}."
            )
        return cost

    def check_agreement(self, peer: str, stats: Path) -> None:
        ours, theirs = (
            frame.select(*_KEYS, *_NUMBERS).sort(_KEYS).collect()
            for frame in (self.table("stats"), pl.scan_parquet(stats))
        )
        try:
            assert_frame_equal(ours, theirs, check_dtypes=False, rel_tol=1e-9, abs_tol=0)
        except AssertionError as error:
            raise BenchmarkError(f"{peer} and runsift disagree: {error}") from None


@contextmanager
def workload(sweep: Sweep, folder: Path) -> Iterator[Workload]:
    try:
        yield Workload(sweep, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
