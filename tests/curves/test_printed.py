"""Printed curves on the timeline, alone and beside loggers."""

import json

from tests.curves.logs import rows, value


def lines(steps, start=0, text="step {step}: loss {loss:.3f}"):
    return "".join(text.format(step=step, loss=value(step, start), epoch=step / 147) + "\n" for step in steps)


def test_a_log_that_grows_rotates_and_is_purged(run):
    run.write("train.log", lines(range(5))).update().write("train.log", lines(range(8))).update()
    (run.folder / "train.log").rename(run.folder / "train.log.1")
    run.write("train.log", lines(range(8, 12))).update()
    assert run.content == run.fresh().content
    (run.folder / "train.log.1").unlink()
    assert run.update().steps() == list(range(12))
    assert len(run.store.read("events")) == 12


def test_a_resumed_job_supersedes_and_a_copy_of_its_output_counts_once(run):
    run.write("slurm-9.out", lines(range(20))).write("slurm-10.out", lines(range(10, 15), 1))
    run.write("wandb/run-20260101_000000-a/files/output.log", lines(range(10, 15), 1)).update()
    assert run.starts() == [(step, int(step >= 10)) for step in range(15)]
    assert (run.keys, run.restarts) == (["loss"], [(10, 19)])


def test_a_logged_curve_is_a_duplicate_and_gets_the_steps_that_the_logger_lost(run):
    run.write("metrics.csv", rows(range(10), key="train/objective"))
    run.write("train.log", lines(range(14), text="step {step}: loss {loss:.2f}")).update()
    assert run.keys == ["train/objective"]
    assert run.points()["source"].to_list() == ["metrics.csv"] * 10 + ["train.log"] * 4
    assert run.steps("train/objective", "duplicate") == list(range(10))


def test_a_logger_that_counts_one_lower(run):
    run.write("metrics.csv", [{"step": step - 1, "loss": value(step)} for step in (10, 20, 30)])
    assert run.write("train.log", lines((10, 20, 30, 40))).update().steps() == [9, 19, 29, 39]


def test_rounded_epochs_are_put_on_the_loggers_steps(run):
    history = [{"step": step, "epoch": step / 147, "loss": value(step)} for step in range(10, 101, 10)]
    run.write("checkpoint-100/trainer_state.json", json.dumps({"log_history": history}))
    text = "{{'loss': '{loss:.4g}', 'epoch': '{epoch:.2f}'}}"
    run.write("slurm-1.out", lines(range(10, 131, 10), text=text))
    run.write("slurm-2.out", lines(range(110, 161, 10), 1, text)).update()
    assert run.starts() == [(step, int(step > 100)) for step in range(10, 161, 10)]


def test_other_values_leave_the_loggers_key_alone(run):
    run.write("metrics.csv", rows(range(5))).write("train.log", lines(range(50), 1)).update()
    assert (run.keys, run.steps()) == (["loss", "printed/loss"], list(range(5)))


def test_a_new_pattern_reads_the_log_again(run):
    assert run.write("train.log", lines(range(3), text="<{step}|{loss}>")).update().keys == []
    assert run.update(printed=[r"<(?P<step>\d+)\|(?P<loss>.+)>"]).steps() == [0, 1, 2]
    assert run.update().keys == []


def test_printed_epochs_of_a_logger_that_counts_steps(run):
    run.write("metrics.csv", [{"step": 30 * epoch + 29, "val_loss": value(epoch)} for epoch in range(4)])
    run.write("train.log", lines(range(6), text="Epoch {step}: val_loss={loss:.3f}")).update()
    assert (run.keys, run.steps("val_loss")) == (["val_loss"], list(range(29, 180, 30)))


def test_a_log_that_begins_where_the_logger_ends_continues_it(run):
    run.write("metrics.csv", rows(range(5))).write("slurm-2.out", lines(range(5, 9))).update()
    assert (run.keys, run.steps()) == (["loss"], list(range(9)))
