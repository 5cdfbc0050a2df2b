"""The survey leaves a new run's shards for its job to list."""

import shutil

import polars as pl
import pytest

from runsift.discovery import listing_of
from runsift.discovery.record import contents_of
from runsift.discovery.survey import survey
from runsift.settings import load
from runsift.store.layout import Layout
from tests.workflow.logs import assert_same_results, cli, customised, evaluate, table, write_run

STEPS = range(1, 13)
SHARD = "metric/valid/step_3/ocean/error_rank0.csv"
# Tells who lists the folder of one step. As a job opens a shard there, after listing it, it is written anew.
MEDDLING = """
import os, sys
def meddle(event, args):
    if event == "os.scandir" and str(args[0]).endswith("step_3/ocean"):
        with open({told!r}, "a") as told:
            print("job" if any("runsift.jobs" in word for word in sys.orig_argv) else "survey", file=told)
    if event == "open" and args[:2] == ({shard!r}, None) and (text := os.environ.pop("GROWS_TO", None)):
        open({shard!r}, "w").write(text)
sys.addaudithook(meddle)
"""
UNMOUNTED = """
import sys
def hide(event, args):
    is_job = any("runsift.jobs" in word for word in sys.orig_argv)
    if event == "os.scandir" and str(args[0]).endswith("elsewhere") and is_job:
        raise FileNotFoundError
sys.addaudithook(hide)
"""


@pytest.fixture
def folder(tmp_path):
    folder = write_run(tmp_path / "logs/a", steps=STEPS)
    (tmp_path / "sitecustomize.py").write_text(
        MEDDLING.format(told=str(tmp_path / "told"), shard=str(folder / SHARD))
    )
    return folder


def surveyed(tmp_path):
    (run,) = survey(Layout(tmp_path / "results"), load.anchored(load.load({"logs": ["logs"]}), tmp_path)).runs
    return run


def test_its_size_is_estimated_split_by_split_and_without_weights(tmp_path, folder):
    evaluate(folder, 99, ranks=7)
    (folder / "metric/test").mkdir()
    (folder / "metric/valid/step_99").rename(folder / "metric/test/step_99")
    (folder / "metrics.jsonl").write_text('{"step": 1, "loss": 2.5}\n' * 100)
    (folder / "metric/valid/step_12/ocean/error_rank0.csv").write_text("1.5,1.5\n" * 1000)
    (folder / "last.ckpt").write_bytes(bytes(10**5))
    run = surveyed(tmp_path)
    assert not run.contents.files_digest
    assert run.contents.size == pytest.approx(contents_of(listing_of(run, ())).size, rel=0.01)


def test_it_is_listed_whole_if_the_step_to_go_by_is_empty(tmp_path, folder):
    shutil.rmtree(folder / "metric/valid/step_7/ocean")
    run = surveyed(tmp_path)
    assert run.contents == contents_of(listing_of(run, ()))


def test_its_shards_are_listed_once_and_then_it_has_news_only_if_they_change(tmp_path, folder):
    cli("run", "logs", "tables", cwd=tmp_path, env=customised(tmp_path))
    assert (tmp_path / "told").read_text().split() == ["job"]
    assert "Runs with news: 0 of 1" in cli("run", "logs", "tables", cwd=tmp_path)
    (folder / SHARD).write_text("12.5,12.5\n" * 4)
    assert "Runs with news: 1 of 1" in cli("run", "logs", "tables", cwd=tmp_path)
    assert table(tmp_path / "results", "stats").filter(step=3)["max"].to_list() == [12.5] * 2


def test_a_shard_that_grows_under_its_job_is_read_whole_and_read_again(tmp_path, folder):
    results = tmp_path / "results"
    (folder / SHARD).write_text("1.5,1.5\n")
    cli("run", "logs", "tables", cwd=tmp_path, env=customised(tmp_path, GROWS_TO="12.5,12.5\n" * 4))
    assert table(results, "stats").filter(pl.col("step") == 3)["n", "max"].rows() == [(7, 12.5)] * 2

    assert "Runs with news: 1 of 1" in cli("run", "logs", "tables", cwd=tmp_path)
    cli("run", "logs", "tables", "-o", "anew", cwd=tmp_path)
    assert_same_results(results, tmp_path / "anew")


def test_a_run_that_has_moved_keeps_its_id_and_is_read_once_more(tmp_path, folder):
    cli("run", "logs", "tables", cwd=tmp_path)
    folder.rename(folder.with_name("b"))
    assert "Runs with news: 1 of 1 (a)" in cli("run", "logs", "tables", cwd=tmp_path)
    assert "Runs with news: 0 of 1" in cli("run", "logs", "tables", cwd=tmp_path)


@pytest.mark.parametrize("linked", ["metric", "metric/valid"])
def test_a_link_to_another_runs_shards_makes_no_run(tmp_path, folder, linked):
    link = tmp_path / "logs/b" / linked
    link.parent.mkdir(parents=True)
    link.symlink_to(folder / linked)
    assert surveyed(tmp_path).id == "a"


def test_it_comes_to_rest_although_its_job_sees_other_files_than_the_survey(tmp_path, folder):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/last.ckpt").write_text("weights")
    (folder / "checkpoints").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "sitecustomize.py").write_text(UNMOUNTED)
    said = [cli("run", "logs", "tables", cwd=tmp_path, env=customised(tmp_path)) for _ in range(3)]
    assert ["Runs with news: 1 of 1" in build for build in said] == [True, True, False]
