import os
import shutil

import polars as pl
import pytest

from runsift.discovery import listing_of
from runsift.discovery.listings import Listings, take_listing
from runsift.discovery.survey import survey
from runsift.settings import load
from runsift.store.layout import Layout
from tests.workflow.logs import assert_same_results, cli, customised, evaluate, table, write_run

STEPS = range(1, 52)
SHARD = "metric/valid/step_7/ocean/error_rank0.csv"
# Tells who lists the folder of one step. As the job starts, a shard there grows.
MEDDLING = """
import sys
def meddle(event, args):
    if event == "os.scandir" and str(args[0]).endswith("step_7/ocean"):
        with open({told!r}, "a") as told:
            print("job" if any("runsift.jobs" in word for word in sys.orig_argv) else "survey", file=told)
sys.addaudithook(meddle)
if "runsift.jobs.sift_run" in sys.orig_argv:
    open({shard!r}, "w").write("12.5,12.5\\n" * 4)
"""


@pytest.fixture
def folder(tmp_path):
    folder = write_run(tmp_path / "logs/a", steps=STEPS)
    # The clock is coarse, and a change in the same tick would go unseen.
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (1e9, 1e9))
    return folder


@pytest.fixture
def surveyed(tmp_path, folder):
    layout, listings = Layout(tmp_path / "results"), Listings()
    found = survey(layout, load.anchored(load.load({"logs": ["logs"]}), tmp_path), None, listings)
    listings.save(layout)
    return layout, found.runs[0]


def test_a_job_gets_the_listing_that_it_would_make_and_gets_it_once(surveyed):
    assert take_listing(*surveyed) == listing_of(surveyed[1], ())
    assert take_listing(*surveyed) is None


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: evaluate(folder, 99),
        lambda folder: evaluate(folder, 7, ranks=3),
        lambda folder: (folder / SHARD).unlink(),
        lambda folder: (folder / "train.log").write_text("Resuming\n"),
        shutil.rmtree,
    ],
    ids=["new step", "new rank", "purged shard", "log written to", "run removed"],
)
def test_a_run_that_has_changed_since_the_survey_is_listed_again(surveyed, folder, change):
    change(folder)
    assert take_listing(*surveyed) is None


def test_a_damaged_listing_is_not_used(surveyed):
    (path,) = surveyed[0].listings.iterdir()
    path.write_bytes(bytes(path.stat().st_size))
    assert take_listing(*surveyed) is None


def test_shards_are_listed_once_and_one_that_grew_since_is_read_whole(tmp_path, folder):
    told, results = tmp_path / "told", tmp_path / "results"
    (folder / SHARD).write_text("1.5,1.5\n")
    (tmp_path / "sitecustomize.py").write_text(MEDDLING.format(told=str(told), shard=str(folder / SHARD)))
    cli("run", "logs", "tables", cwd=tmp_path, env=customised(tmp_path))
    assert set(told.read_text().split()) == {"survey"}
    assert table(results, "stats").filter(pl.col("step") == 7)["n", "max"].rows() == [(7, 12.5)] * 2

    cli("run", "logs", "tables", cwd=tmp_path)
    cli("run", "logs", "tables", "-o", "anew", cwd=tmp_path)
    assert_same_results(results, tmp_path / "anew")
    assert not list(Layout(results).listings.glob("*"))
