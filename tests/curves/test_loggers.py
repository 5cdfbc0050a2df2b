"""One curve in several loggers."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.curves.logs import EPOCH, FORMATS, Run, name_of, rows, value, written_by

CSV, EVENTS = name_of("csv"), name_of("tensorboard")


def test_the_exact_logger_is_used_and_borrows_the_others_times(run):
    points = run.write(CSV, rows(range(30))).write(EVENTS, rows(range(30))).update().points()
    assert points["source"].unique().to_list() == [CSV]
    assert points["value"].to_list() == [value(step) for step in range(30)]
    assert points["wall_time"].to_list() == [EPOCH + step for step in range(30)]
    assert run.steps(status="duplicate") == list(range(30))


def test_the_fullest_logger_is_used(run):
    run.write(CSV, rows(range(20))).write(EVENTS, rows(range(30))).write(name_of("mlflow"), rows(range(5)))
    assert run.update().points()["source"].to_list() == [EVENTS] * 30


def test_rounded_values_are_the_same_curve(run):
    run.write(CSV, ({**row, "loss": round(row["loss"], 4)} for row in rows(range(30))))
    assert run.write(EVENTS, rows(range(30))).update().keys == ["loss"]
    assert run.steps() == list(range(30))


@pytest.mark.parametrize("lagging", ["csv", "tensorboard"])
@pytest.mark.parametrize("flushed", [0, 1])
def test_a_start_that_one_logger_missed(run, lagging, flushed):
    for format in ("csv", "tensorboard"):
        for start, steps in enumerate([range(30), range(10, 20)]):
            if format != lagging or start == flushed:
                run.write(name_of(format, start), rows(steps, start, every=5))
    assert run.update().starts() == written_by(0, range(10)) + written_by(1, range(10, 20))
    assert run.starts("val_loss") == [(4, 0), (9, 0), (14, 1), (19, 1)]
    assert (run.restarts, run.problems) == ([(10, 29)], [])


def test_a_resume_with_another_logger(run):
    run.write(EVENTS, rows(range(30))).write(CSV, rows(range(10, 20), 1))
    assert run.update().starts() == written_by(0, range(10)) + written_by(1, range(10, 20))


def test_one_file_in_one_logger_and_several_in_another(run):
    run.write(CSV, rows(range(10)), rows(range(10, 20), 1))
    run.write(EVENTS, rows(range(14))).write(name_of("tensorboard", 1), rows(range(10, 22), 1))
    assert run.update().starts() == written_by(0, range(10)) + written_by(1, range(10, 22))


@pytest.mark.parametrize("axis", ["step", "epoch"])
def test_the_same_values_on_another_axis_count_once(run, axis):
    logged = [{**row, "lr": 0.5} for row in rows(range(9, 300, 10))]
    run.write(EVENTS, logged)
    run.write(CSV, ({axis: n, "loss": row["loss"], "lr": 0.5} for n, row in enumerate(logged[:-1])))
    assert run.update().keys == ["loss", "lr"]
    assert run.steps() == run.steps("lr") == list(range(9, 300, 10))


def test_other_values_under_the_same_name_are_another_series(run):
    run.write(CSV, rows(range(30))).write(EVENTS, rows(range(20), 1))
    assert run.update().keys == ["loss", "tensorboard/loss"]
    assert (len(run.points()), run.restarts) == (50, [])


def trainer_state(*parts):
    history = [{"step": row["step"], "epoch": 0.5, "loss": row["loss"]} for part in parts for row in part]
    return json.dumps({"global_step": history[-1]["step"], "log_history": history}, indent=2)


def test_each_checkpoint_holds_a_copy_of_the_history(run):
    for step in (10, 20, 100):
        run.write(f"checkpoint-{step}/trainer_state.json", trainer_state(rows(range(1, step + 1))))
    assert run.update().points()["source"].to_list() == ["checkpoint-100/trainer_state.json"] * 100
    assert (len(run.points(status="duplicate")), run.restarts) == (30, [])


def test_the_copy_of_an_abandoned_history_is_not_used_for_being_longer(run):
    run.write("checkpoint-30/trainer_state.json", trainer_state(rows(range(1, 31))))
    os.utime(run.folder / "checkpoint-30/trainer_state.json", (EPOCH, EPOCH))
    run.write("checkpoint-20/trainer_state.json", trainer_state(rows(range(1, 16)), rows(range(16, 21), 1)))
    assert run.update().starts() == written_by(0, range(1, 16)) + written_by(1, range(16, 21))


@settings(max_examples=30)
@given(st.data())
def test_loggers_that_lag_or_miss_starts_never_disturb_a_whole_one(tmp_path_factory, data):
    run, history = Run(tmp_path_factory.mktemp("run")), []
    whole, *others = data.draw(st.permutations(FORMATS))[:3]
    for start in range(data.draw(st.integers(1, 4))):
        history = history[: max(len(history) - data.draw(st.sampled_from([0, 3, 8, 50])), 0)]
        steps = range(len(history), len(history) + data.draw(st.integers(6, 20)))
        history += written_by(start, steps)
        run.write(name_of(whole, start), rows(steps, start, every=5))
        for format in others:
            if flushed := data.draw(st.sampled_from([0, 1, 4, 20])):
                run.write(name_of(format, start), rows(steps[:flushed], start, every=5))
    assert run.update().starts() == history
    assert run.starts("val_loss") == [point for point in history if point[0] % 5 == 4]
    assert set(run.keys) <= {"loss", "val_loss"}


@pytest.mark.parametrize("saved", [10, 30])
def test_hugging_face_spells_a_curve_differently_for_each_logger(run, saved):
    history = [{"step": step, "loss": value(step), "eval_loss": value(step, 1)} for step in range(1, 31)]
    history[-1]["train_loss"] = 0.3
    run.write("trainer_state.json", json.dumps({"log_history": history[:saved]}))
    names = {"loss": "train/loss", "eval_loss": "eval/loss", "train_loss": "train/train_loss"}
    run.write(EVENTS, ({"timestamp": EPOCH, **{names.get(k, k): v for k, v in r.items()}} for r in history))
    assert run.update().keys == ["eval_loss", "loss", "train_loss" if saved == 30 else "train/train_loss"]
    assert run.steps() == run.steps("eval_loss") == list(range(1, 31))


def test_keras_spells_a_curve_differently_for_each_logger(run):
    run.write("history.csv", ({"epoch": n, "loss": value(n), "val_loss": value(n, 1)} for n in range(9)))
    for start, stage in enumerate(["train", "validation"]):
        run.write(f"{stage}/{EVENTS}", rows(range(9), start, key="epoch_loss"))
    assert run.update().keys == ["loss", "val_loss"]
    assert len(run.points()) == 18


def test_similar_names_with_other_values_stay_apart(run):
    run.write(CSV, rows(range(30))).write(EVENTS, rows(range(30), 1, key="train/loss"))
    assert run.update().keys == ["loss", "train/loss"]
