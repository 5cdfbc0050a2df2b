import errno
import json
import shutil
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runsift import formats
from runsift.curves import pieces
from runsift.store.layout import Layout
from tests.curves.logs import Run, name_of, rows, written_by

CSV, EVENTS = name_of("csv"), name_of("tensorboard")


def log(first, last):
    return "".join(
        f"[2025-07-12 18:{n // 60:02}:{n % 60:02},000][t][INFO] - event {n}\n" for n in range(first, last)
    )


def events(run):
    return [int(message.split()[1]) for message in run.store.read("events")["message"]]


def files(run):
    found = (path for path in run.store.layout.root.rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in found}


@pytest.fixture
def opened(monkeypatch):
    names, sniff = [], formats.sniff
    monkeypatch.setattr(formats, "sniff", lambda path, *rest: names.append(path.name) or sniff(path, *rest))
    return names


def test_nothing_new_opens_and_rewrites_nothing(run, opened):
    run.write(CSV, rows(range(9))).write("train.log", log(0, 3)).write("notes.json", "{}").update()
    before = files(run)
    opened.clear()
    assert (files(run.update()), opened) == (before, [])


def test_a_new_file_leaves_the_others_alone(run, opened):
    before = files(run.write(CSV, rows(range(9))).update())
    opened.clear()
    after = files(run.write(name_of("jsonl", 1), rows(range(9, 20))).update())
    assert opened == ["metrics.jsonl"]
    assert [after[path] == before[path] for path in before if "run=run" in str(path)] == [True]


def test_settings_apply_to_purged_logs(run):
    run.write(CSV, rows(range(9), key="a:b")).write("train.log", log(0, 3))
    changed = {"aliases": {"a:b": "x:y"}, "patterns": ["(?P<stream>.):(?P<channel>.)"]}
    expected = run.update().fresh(**changed).content
    shutil.rmtree(run.folder)
    assert run.update(**changed).content == expected
    assert (run.points()["stream"][0], events(run)) == ("x", [0, 1, 2])


def test_a_purged_start_is_superseded_from_the_store(run):
    run.write(EVENTS, rows(range(30))).update()
    (run.folder / EVENTS).unlink()
    run.write(name_of("tensorboard", 1), rows(range(10, 20), 1)).update()
    assert run.starts() == written_by(0, range(10)) + written_by(1, range(10, 20))


@pytest.mark.parametrize("caught_at", [0, 5, 40, 333])
def test_a_file_caught_while_it_is_rewritten_loses_nothing(run, caught_at):
    run.write(CSV, rows(range(30))).update()
    whole = (run.write(CSV, rows(range(40), every=35)).folder / CSV).read_text()
    assert run.write(CSV, whole[:caught_at]).update().steps() == list(range(30))
    assert run.write(CSV, whole).update().content == run.fresh().content


def test_a_resume_that_rewrites_the_file_keeps_the_earlier_history(run):
    run.write(CSV, rows(range(30))).update()
    for last in (15, 20):
        run.write(CSV, rows(range(10, last), 1)).update()
        assert run.starts() == written_by(0, range(10)) + written_by(1, range(10, last))
    assert run.restarts == [(10, 29)]


@pytest.mark.parametrize("length", [1, 20, 30, 40])
def test_a_replaced_file_ends_like_a_fresh_build(run, length):
    run.write(CSV, rows(range(30))).update()
    assert run.write(CSV, rows(range(length), 1)).update().content == run.fresh().content


def test_a_moved_file_counts_once(run):
    run.write("a/metrics.csv", rows(range(30))).update()
    (run.folder / "a").rename(run.folder / "b")
    assert run.update().content == run.fresh().content


def test_a_fault_is_reported_until_it_is_gone(run):
    run.write(
        "metrics.jsonl", '{"step": 1, "loss": 2}\n{"step": 2, "loss": 1}\n{oops\n{"step": 3, "loss": 0.5}\n'
    )
    assert len(run.update().update().problems) == 1
    assert run.write("metrics.jsonl", rows(range(1, 5))).update().problems == []


def test_a_log_rotated_between_builds_keeps_each_event_once(run):
    run.write("train.log", log(0, 5)).update()
    run.write("train.log.1", log(0, 8)).write("train.log", log(8, 12)).update()
    assert run.content == run.fresh().content
    run.write("train.log.2", log(0, 8)).write("train.log.1", log(8, 14)).write("train.log", log(14, 15))
    assert run.update().content == run.fresh().content
    # The oldest file is dropped now, and another the next time.
    run.write("train.log.2", log(8, 14)).write("train.log.1", log(14, 20)).write("train.log", log(20, 22))
    assert events(run.update()) == list(range(22))
    run.write("train.log.2", log(14, 20)).write("train.log.1", log(20, 25)).write("train.log", "")
    assert events(run.update()) == list(range(25))


def test_a_log_rotated_by_copying(run):
    run.write("train.log", log(0, 5)).update()
    assert events(run.write("train.log.1", log(0, 5)).update()) == list(range(5))
    assert events(run.write("train.log", log(5, 7)).update()) == list(range(7))


def test_secrets_reach_no_stored_file(run):
    token = "hf_" + "a1B2" * 8
    run.write("train.log", f"[2025-07-12 18:00:00,000][t][INFO] - using {token} at site-7\n")
    run.write(
        "meta.yaml",
        f"run_id: {'a' * 32}\nrun_uuid: {'a' * 32}\nexperiment_id: '1'\nstatus: 1\nstart_time: 1\n",
    )
    run.write("params/lr", "0.1").update()
    run.write("params/api_key", "hunter2hunter2").update()
    assert run.store.load("loggers")["meta.yaml"]["config"]["api_key"] == "***"
    assert run.store.read("events")["message"].to_list() == ["using *** at site-7"]
    shutil.rmtree(run.folder)
    run.update(metadata={"secret_values": [r"site-\d"]})
    assert "hunter2" not in json.dumps(run.store.load("sources"))
    for chunk in pieces.chunk_folder(run.store).iterdir():
        assert pieces.read_chunk(run.store, chunk.name)["message"].to_list() == ["using *** at ***"]


def test_a_job_that_dies_at_any_write_is_made_good(tmp_path, monkeypatch):
    replacing = Layout.replacing
    for fatal in count():
        run = Run(tmp_path / str(fatal))
        run.write(CSV, rows(range(30))).write("train.log", log(0, 2)).update()
        run.write(name_of("csv", 1), rows(range(10, 20), 1)).write("train.log", log(0, 4))
        writes = count()

        def failing(layout, path, writes=writes, fatal=fatal):
            if next(writes) == fatal:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replacing(layout, path)

        with monkeypatch.context() as patch:
            patch.setattr(Layout, "replacing", failing)
            try:
                run.update(aliases={"loss": "error"})
            except OSError:
                pass
            else:
                assert next(writes) == fatal > 5
                return
        assert run.update().content == run.fresh().content


def test_a_growing_file_rewrites_only_its_last_chunk(run, monkeypatch):
    monkeypatch.setattr(pieces, "CHUNK_ROWS", 16)
    before = files(run.write(CSV, rows(range(40), every=10)).update())
    after = files(run.write(CSV, rows(range(70), every=10)).update())
    assert [after[path] == before[path] for path in sorted(before) if "run=" in str(path)] == [
        True,
        True,
        False,
    ]
    assert run.steps() == list(range(70))
    assert run.store.read("series")["n"].to_list() == [70, 7]


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 4), st.floats(0, 1)), max_size=6))
def test_any_order_of_increments_ends_like_a_fresh_build(tmp_path_factory, moments):
    run = Run(tmp_path_factory.mktemp("run"))
    for start, steps in enumerate([range(30), range(10, 25)]):
        for format in ("csv", "tensorboard"):
            run.write(name_of(format, start), rows(steps, start, every=10))
    run.write("train.log", log(0, 9))
    whole = {path: path.read_bytes() for path in sorted(run.folder.rglob("*")) if path.is_file()}
    for path in whole:
        path.unlink()
    for index, share in moments:
        path = list(whole)[index]
        path.write_bytes(whole[path][: int(share * len(whole[path]))])
        run.update()
    for path, content in whole.items():
        path.write_bytes(content)
    assert run.update().content == run.fresh().content


def test_a_table_that_first_passed_for_text(run):
    run.write("log.txt", '{"epoch": 0, "lo').update()
    assert run.write("log.txt", rows(range(3))).update().content == run.fresh().content


@pytest.mark.skipif(not Path("/proc/self/mem").exists(), reason="needs a file that even root cannot read")
@pytest.mark.parametrize("name", ["slurm-1.out", "val.csv"])
def test_an_unreadable_file_is_one_problem_and_what_it_held_stays(run, name):
    run.write("slurm-1.out", "starting\n").write("val.csv", rows(range(3), key="val_loss")).update()
    (run.folder / name).unlink()
    (run.folder / name).symlink_to("/proc/self/mem")
    run.write("metrics.csv", rows(range(5))).update()
    assert run.problems == ["Cannot read it: Input/output error."]
    assert (run.steps(), run.steps("val_loss")) == ([0, 1, 2, 3, 4], [0, 1, 2])
    assert run.store.read("events")["message"].to_list() == ["starting"]
