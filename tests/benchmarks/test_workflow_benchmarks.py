import sys

import polars as pl
import pytest

from benchmarks.measure import BenchmarkError, measure, module
from benchmarks.sweep import Sweep
from benchmarks.workload import Workload

SMALL = Sweep(runs=1, steps=2, datasets=2, ranks=12, samples=101, channels=3, points=50)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    workload = Workload(SMALL, tmp_path_factory.mktemp("sweep"))
    shard = next(workload.logs.rglob("mae_rank10.csv"))
    shard.write_text("nan\n" + shard.read_text().partition("\n")[2])
    assert workload.build_anew().peak_mb > 20
    return workload


@pytest.mark.parametrize("peer", ["pandas_script", "duckdb_script"])
def test_peers_give_our_numbers_and_a_difference_is_noticed(built, tmp_path, peer):
    measure(module(f"benchmarks.peers.{peer}", built.logs, tmp_path))
    stats = tmp_path / "stats.parquet"
    built.check_agreement(peer, stats)
    assert len(list(tmp_path.glob("samples/**/*.parquet"))) == 4

    pl.read_parquet(stats).with_columns(pl.col("q95") * 1.000001).write_parquet(tmp_path / "off.parquet")
    with pytest.raises(BenchmarkError, match="disagree"):
        built.check_agreement(peer, tmp_path / "off.parquet")


def test_the_sweep_is_seeded(tmp_path):
    def shards(name):
        SMALL.write(tmp_path / name)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*_rank*"))]

    first = shards("a")
    assert len(first) == 2 * 2 * 12 * 4
    assert first == shards("b")


def test_the_peak_is_that_of_the_largest_descendant():
    child = [sys.executable, "-c", "b'x' * 200_000_000"]
    assert 200 < measure([sys.executable, "-c", f"import subprocess; subprocess.run({child})"]).peak_mb < 250
    assert measure([sys.executable, "-c", ""]).peak_mb < 50
