"""Increments, purges, replaced files and killed jobs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from runsift import shards
from runsift.logfiles.listing import Listing
from runsift.settings import Settings
from runsift.shards import reading, stage
from runsift.store.layout import Layout
from tests.shards.dealer import Trainer, evaluation, merge, recovers, snapshot, warnings_of


@pytest.fixture
def trainer(tmp_path):
    """A run with a sanity check, a resume, a header, a bad line and a step that is being written."""
    trainer = Trainer(tmp_path / "run", per_batch=True, batch_info=True, header="u,v")
    trainer.evaluate(0, 2, batches=2)
    trainer.evaluate(10, 2)
    trainer.evaluate(20, 4, batches=1, lagging=[1])
    trainer.evaluate(20, 2)
    trainer.evaluate(30, 2)
    path = trainer.path(30, "error_rank1.csv")
    path.write_text(path.read_text().replace(".", "..", 1))
    trainer.evaluate(40, 2, batches=[2, 1], lagging=[0, 1])
    return trainer


def partitions(store):
    paths = store.layout.samples(store.run).rglob("*.parquet")
    return {int(path.parent.name[5:]): (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def but_evaluations(files):
    return {name: content for name, content in files.items() if "evaluations" not in name}


@pytest.fixture
def opened(monkeypatch):
    names = []
    read = reading.read_listed
    monkeypatch.setattr(
        reading, "read_listed", lambda files, most: names.extend(dict(files)) or read(files, most)
    )
    return names


def test_a_new_step_reads_and_writes_only_itself(trainer, opened):
    before = partitions(merge(trainer.folder))
    opened.clear()
    assert partitions(merge(trainer.folder)) == before
    assert opened == []
    trainer.evaluate(50, 2)
    after = partitions(merge(trainer.folder))
    assert after.pop(50)
    assert after == before
    assert opened
    assert all("/step_50/" in path for path in opened)


def test_touched_files_and_new_names_rewrite_no_partition(trainer):
    before = partitions(merge(trainer.folder))
    for path in trainer.folder.rglob("*.*"):
        os.utime(path, (1, 1))
    assert partitions(merge(trainer.folder)) == before
    shutil.rmtree(trainer.folder / "metric")
    store = merge(trainer.folder, channels=[{"metric": "err*", "dataset": "data", "names": ["t2m", "z500"]}])
    assert set(store.read("worst_samples")["channel"]) == {"t2m", "z500"}
    assert partitions(store) == before


def test_the_store_alone_gives_the_same_merge_again(trainer, tmp_path):
    expected = snapshot(merge(trainer.folder, tmp_path / "fresh"))
    store = merge(trainer.folder, sizes={"data": 5}, identity=["site"])
    assert snapshot(store) != expected
    shutil.rmtree(store.folder)
    shards.update(Listing(trainer.folder), store, Settings())
    assert but_evaluations(snapshot(store)) == but_evaluations(expected)
    assert store.read("evaluations")["purged"].all()


def test_a_purge_in_any_order_takes_nothing_away(trainer):
    expected = but_evaluations(snapshot(merge(trainer.folder)))
    paths = sorted(trainer.folder.rglob("*.*"))
    trainer.rng.shuffle(paths)
    paths[-1].write_bytes(b"")
    for start in range(0, len(paths), 7):
        for path in paths[start : start + 7]:
            path.unlink()
        assert but_evaluations(snapshot(merge(trainer.folder))) == expected


def test_a_shorter_and_older_file_replaces_the_stored_one(trainer):
    merge(trainer.folder)
    trainer.path(10, "error_rank0.csv").unlink()
    path = trainer.path(10, "error_rank1.csv")
    path.write_text("u,v\n100.5,200.5\n")
    os.utime(path, (1, 1))
    row = merge(trainer.folder).read("stats").filter(step=10, channel="u").row(0, named=True)
    assert (row["n"], row["max"], row["complete"]) == (12, 100.5, False)


def test_a_step_written_anew_on_fewer_ranks_is_not_mixed_with_the_old(tmp_path):
    trainer = Trainer(tmp_path / "run")
    trainer.evaluate(10, 4)
    merge(trainer.folder)
    shutil.rmtree(trainer.path(10))
    values = trainer.evaluate(10, 2)
    store = merge(trainer.folder)
    assert recovers(store, 10, values)
    assert snapshot(store) == snapshot(merge(trainer.folder, tmp_path / "fresh"))


class KilledError(Exception):
    pass


@pytest.mark.parametrize("then_purged", [False, True])
def test_a_job_killed_at_any_write_is_made_good_by_the_next(trainer, tmp_path, monkeypatch, then_purged):
    merge(trainer.folder, tmp_path / "start")
    values = trainer.evaluate(50, 2)
    trainer.evaluate(40, 2)
    expected = snapshot(merge(trainer.folder, tmp_path / "fresh"))
    write = Layout.write_bytes
    for allowed in range(100):
        results = shutil.copytree(tmp_path / "start", tmp_path / f"results{allowed}")
        writes = iter(range(allowed))

        def write_or_die(layout, path, content, writes=writes):
            if next(writes, None) is None:
                raise KilledError
            write(layout, path, content)

        with monkeypatch.context() as patch:
            patch.setattr(Layout, "write_bytes", write_or_die)
            try:
                merge(trainer.folder, results, bins=3)
                break
            except KilledError:
                pass
        if not then_purged:
            assert snapshot(merge(trainer.folder, results)) == expected
        elif 50 in partitions(store := merge(tmp_path / "gone", results)):
            assert recovers(store, 50, values)
            assert evaluation(store, 50)["complete"]
    assert 8 < allowed < 99


def test_small_batches_give_the_same_store(trainer, tmp_path, monkeypatch):
    expected = snapshot(merge(trainer.folder, tmp_path / "fresh"))
    monkeypatch.setattr(stage, "BATCH_BYTES", 100)
    assert snapshot(merge(trainer.folder)) == expected


def test_damage_to_the_store_is_mended_from_the_logs_or_reported(trainer):
    store = merge(trainer.folder)
    expected, stats = snapshot(store), store.read("stats")
    store.layout.partition("run", "valid", "data", 10).unlink()
    store.layout.partition("run", "valid", "data", 20).write_bytes(b"PAR1")
    (store.folder / "stats.parquet").unlink()
    assert snapshot(merge(trainer.folder)) == expected

    shutil.rmtree(trainer.path(10))
    store.layout.partition("run", "valid", "data", 10).write_bytes(b"")
    assert any("damaged" in message for message in warnings_of(merge(trainer.folder, bins=3)))
    assert store.read("stats").equals(stats)


def test_other_tools_read_the_tree_as_one_data_set(trainer):
    trainer.evaluate(60, 2, batches=1, lagging=[0, 1])
    store = merge(trainer.folder)
    pattern = f"{store.layout.root}/samples/**/*.parquet"
    rows = pl.read_parquet(pattern, hive_partitioning=True)
    query = "select count(*) from read_parquet(?, hive_partitioning = true) where step = 10"
    assert duckdb.execute(query, [pattern]).fetchone() == (len(rows.filter(step=10)),) == (28,)


def test_the_manuals_example(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "shards.md").read_text()
    script = manual.partition("```python\n")[2].partition("```")[0]
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert merge(tmp_path / "logs" / "my_run").read("stats")["n"].to_list() == [5, 5]


@pytest.mark.parametrize("settings", [{}, {"sampler": "blocks"}])
def test_an_evaluation_killed_before_any_rank_flushed_holds_up_no_other(tmp_path, settings):
    trainer = Trainer(tmp_path / "run")
    values = trainer.evaluate(10, 3)
    trainer.evaluate(20, 3)
    for path in trainer.path(20).iterdir():
        path.write_bytes(b"")
    store = merge(trainer.folder, **settings)
    assert (evaluation(store, 20)["n_samples"], evaluation(store, 20)["complete"]) == (0, False)
    assert store.read("stats")["step"].unique().to_list() == [10]
    assert settings or recovers(store, 10, values)
    full, empty = map(pq.read_schema, sorted(store.layout.samples(store.run).rglob("*.parquet")))
    assert full == empty
