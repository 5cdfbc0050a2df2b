import os
import shutil
import time

import pytest

from runsift.discovery import listing_of
from runsift.discovery.record import make_record
from runsift.discovery.survey import survey
from runsift.problems import UsageError
from runsift.settings import load
from runsift.store.frames import RunStore
from runsift.store.layout import Layout
from runsift.store.names import find_run
from tests.workflow.logs import evaluate, finish, write_run


@pytest.fixture
def look(tmp_path):
    """Survey the logs and remember each run as its job would."""

    def look(*roots, **config):
        layout = Layout(tmp_path / "results")
        found = survey(
            layout, load.anchored(load.load({"logs": list(roots or ["logs"]), **config}), tmp_path)
        )
        for run in found.runs:
            store = RunStore(layout, run.id)
            listing = listing_of(run, found.boundaries)
            store.save("record", make_record(run, listing, store.load("record"), "") | {"ended": True})
        return {run.id: run for run in found.runs}

    return look


def test_ids_are_readable_safe_and_distinct(tmp_path, look):
    names = [
        "a/runs/t",
        "b/runs/t",
        "a/multiruns/m/0",
        "it's {x} $HOME",
        "größe",
        "..hidden",
        "Up",
        "up",
        "é" * 99,
    ]
    for seed, name in enumerate(names):
        write_run(tmp_path / "logs" / name, seed)
    ids = set(look())
    assert {"a_t", "b_t", "m_0", "it_s_x_HOME", "größe", "hidden"} < ids
    assert len({run.casefold() for run in ids}) == len(names)
    assert max(len(run.encode()) for run in ids) <= 96


def test_an_id_is_kept_when_a_namesake_appears_and_under_another_root(tmp_path, look):
    first = write_run(tmp_path / "logs/b/t", seed=1)
    assert list(look("logs/b/t")) == ["t"]
    write_run(tmp_path / "logs/a/t", seed=2)
    runs = look()
    assert list(runs) == ["a_t", "t"]
    assert runs["t"].path == first


@pytest.mark.parametrize("only_shards", [False, True])
@pytest.mark.parametrize("new_name", ["archive/old", "archive/renamed"])
def test_a_run_that_moved_and_grew_keeps_its_id(tmp_path, look, new_name, only_shards):
    run = tmp_path / "logs/old"
    evaluate(run, 10) if only_shards else write_run(run)
    look()
    os.renames(run, tmp_path / new_name)
    evaluate(tmp_path / new_name, 30)
    runs = look("archive")
    assert list(runs) == ["old"]
    assert (runs["old"].path, runs["old"].archived) == (tmp_path / new_name, False)


def test_a_new_run_in_an_emptied_folder_is_another_run(tmp_path, look):
    write_run(tmp_path / "logs/out", seed=1)
    look()
    shutil.rmtree(tmp_path / "logs/out")
    write_run(tmp_path / "logs/out", seed=2)
    for _ in range(2):
        assert {run.id: run.archived for run in look().values()} == {"out": True, "logs_out": False}


def test_a_repeat_with_equal_numbers_does_not_take_a_purged_runs_id(tmp_path, look):
    evaluate(tmp_path / "logs/a", 10)
    look()
    shutil.rmtree(tmp_path / "logs/a")
    time.sleep(0.02)
    evaluate(tmp_path / "logs/b", 10)
    assert {run.id: run.archived for run in look().values()} == {"a": True, "b": False}


def test_archived_means_purged_and_not_merely_outside_the_roots(tmp_path, look):
    for seed, name in enumerate("abc"):
        write_run(tmp_path / "logs" / name, seed)
    look()
    for path in (tmp_path / "logs/c").rglob("*.*"):
        if path.is_file():
            path.unlink()
    assert {run.id: run.archived for run in look("logs/a").values()} == {"a": False, "b": False, "c": True}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"exclude": "debug"}, ["m_0", "t1"]),
        ({"exclude": ["*/multiruns/*"]}, ["t1", "t2"]),
        ({"include": "t?"}, ["t1", "t2"]),
        ({"include": "m_0"}, ["m_0"]),
        ({"include": "train/runs/*", "exclude": "*logs*"}, ["t1"]),
    ],
)
def test_include_and_exclude_hold_for_stored_runs_too(tmp_path, look, config, expected):
    for seed, name in enumerate(["train/runs/t1", "debug/runs/t2", "train/multiruns/m/0"]):
        write_run(tmp_path / "logs" / name, seed)
    assert list(look(**config)) == expected
    assert len(look()) == 3
    assert list(look(**config)) == expected


@pytest.mark.parametrize(("make", "cause"), [(None, "does not exist"), ("mkdir", "holds no training run")])
def test_no_logs_says_what_to_set(tmp_path, look, make, cause):
    if make:
        (tmp_path / "logs").mkdir()
    with pytest.raises(UsageError, match=f"(?s){cause}.*logs=DIR"):
        look()


def test_a_settled_run_is_checked_by_folder_times_and_text_log(tmp_path, look):
    run = write_run(tmp_path / "logs/r")
    for path in [*run.rglob("*"), run]:
        os.utime(path, (1e9, 1e9))
    before = look()["r"].contents
    layout = Layout(tmp_path / "results")

    def changed(**config):
        settings = load.anchored(load.load({"logs": "logs", **config}), tmp_path)
        return survey(layout, settings).runs[0].contents != before

    shard = run / "metric/valid/step_10/ocean/error_rank0.csv"
    shard.write_text("1,2\n")
    assert not changed()
    assert changed(full_check=True)
    assert changed(settled_after_days=100_000)
    os.utime(shard, (1e9, 1e9))
    for change in (finish, lambda run: evaluate(run, 30)):
        os.utime(run / "train.log", (1e9, 1e9))
        before = look(full_check=True)["r"].contents
        change(run)
        assert changed()


def test_an_ambiguous_name_lists_the_candidates():
    paths = {"m_0": "/logs/m/0", "n_0": "/logs/n/0"}
    assert find_run("n/0", paths) == find_run("n_0", paths) == "n_0"
    with pytest.raises(UsageError, match=r"(?s)2 runs.*m_0.*n_0"):
        find_run("0", paths)


def test_what_a_purge_leaves_of_a_run_is_no_new_run(tmp_path, look):
    run = tmp_path / "logs/r"
    for name in (".hydra/config.yaml", "wandb/run-1-a/run-a.wandb", "wandb/run-2-a/run-a.wandb"):
        (run / name).parent.mkdir(parents=True)
        (run / name).write_text(name)
    look()
    shutil.rmtree(run / ".hydra")
    for _ in range(2):
        assert {name: found.archived for name, found in look().items()} == {"r": True}
