"""Which pass over a data set counts: resumes, kills and sanity checks."""

import shutil

import numpy as np
import pytest

from tests.shards.dealer import (
    DESCRIBE,
    Trainer,
    any_descriptions,
    complete_by_metric,
    evaluation,
    merge,
    problems_of,
    recovers,
    used,
    warnings_of,
)


@any_descriptions
@pytest.mark.parametrize(
    ("first_world", "first_batches"), [(2, None), (2, 2), (2, [2, 1]), (4, None), (1, None)]
)
def test_the_last_pass_supersedes_the_first(run, descriptions, first_world, first_batches):
    trainer = Trainer(run, descriptions=descriptions, per_batch=descriptions != "none")
    trainer.evaluate(10, first_world)
    trainer.evaluate(20, first_world, batches=first_batches)
    values = trainer.evaluate(20, 2)
    trainer.evaluate(30, 2)
    store = merge(run)
    assert recovers(store, 20, values)
    assert (evaluation(store, 20)["passes"], evaluation(store, 20)["world_size"]) == (2, 2)
    if trainer.per_batch:
        dealt = np.resize(np.arange(21), 22)
        peaks = [values[dealt[rank::2][i : i + 4]].max() for rank in (0, 1) for i in (0, 4, 8)]
        assert used(store, 20, "peak")["values"].explode().to_list() == peaks
        assert used(store, 20, "peak")["sample"].null_count() == 6
    assert set(complete_by_metric(store, 20).values()) == {True}
    assert warnings_of(store) == []


@any_descriptions
def test_a_partial_last_pass_leaves_the_whole_one_in_use(run, descriptions):
    trainer = Trainer(run, descriptions=descriptions)
    trainer.evaluate(10, 2)
    values = trainer.evaluate(20, 2)
    trainer.evaluate(20, 2, batches=[2, 1])
    store = merge(run)
    assert recovers(store, 20, values)
    assert evaluation(store, 20)["n_superseded"] == 12
    assert "The last is partial" in warnings_of(store)[0]


def test_a_rank_that_finished_the_second_pass_is_not_mixed_with_the_first(run):
    trainer = Trainer(run)
    values = trainer.evaluate(20, 2)
    trainer.evaluate(20, 2, batches=[3, 1])
    assert recovers(merge(run), 20, values)


def test_a_reshuffled_second_pass(run):
    trainer = Trainer(run, 41)
    trainer.evaluate(10, 2, order=trainer.rng.permutation(41))
    trainer.evaluate(20, 2, order=trainer.rng.permutation(41), batches=3)
    values = trainer.evaluate(20, 2, order=trainer.rng.permutation(41))
    rows = used(merge(run), 20)
    cases = rows["description"].str.extract(r"case: (\d+)").cast(int).to_list()
    assert sorted(cases) == list(range(41))
    assert np.allclose(rows["values"].to_list(), values[cases])


def test_passes_that_nothing_separates_are_kept_and_reported(run):
    trainer = Trainer(run, 20, descriptions="constant", batch_info=True)
    trainer.evaluate(10, 2, batches=1)
    trainer.evaluate(10, 2)
    store = merge(run)
    assert (evaluation(store, 10)["n_samples"], evaluation(store, 10)["complete"]) == (28, False)
    assert "started 2 times" in warnings_of(store)[0]


def test_a_metric_that_the_kill_left_a_batch_behind(run):
    trainer = Trainer(run, per_batch=True)
    trainer.evaluate(10, 2)
    trainer.evaluate(20, 2, batches=2, lagging=[1])
    values = trainer.evaluate(20, 2)
    store = merge(run)
    assert recovers(store, 20, values)
    assert used(store, 20)["description"].to_list() == [DESCRIBE["unique"](i, None) for i in range(21)]
    assert complete_by_metric(store, 20) == {"error": True, "peak": True}


def test_a_resume_that_appends_to_half_written_lines(run):
    trainer = Trainer(run)
    trainer.evaluate(20, 2, batches=2)
    for name in ("description_rank0.txt", "error_rank0.csv"):
        trainer.path(20, name).write_bytes(trainer.path(20, name).read_bytes()[:-6])
    values = trainer.evaluate(20, 2)
    store = merge(run)
    assert used(store, 20)["sample"].to_list() == list(range(1, 21))
    assert np.allclose(used(store, 20)["values"].to_list(), values[1:])
    [problem] = problems_of(store, "warning")
    assert (problem["file"], problem["line"]) == ("metric/valid/step_20/data/error_rank0.csv", 8)


@any_descriptions
def test_the_sanity_check(run, descriptions):
    trainer = Trainer(run, descriptions=descriptions)
    trainer.evaluate(0, 2, batches=2)
    alone = evaluation(merge(run), 0)
    assert (alone["n_samples"], alone["complete"], alone["sanity_check"]) == (16, False, True)

    values = trainer.evaluate(0, 2)
    trainer.evaluate(10, 2)
    store = merge(run)
    assert recovers(store, 0, values)
    assert (evaluation(store, 0)["complete"], evaluation(store, 0)["sanity_check"]) == (True, False)
    assert warnings_of(store) == []


def test_a_run_that_only_evaluates_is_no_sanity_check(run):
    Trainer(run, 40, per_batch=True).evaluate(0, 2)
    found = evaluation(merge(run), 0)
    assert (found["complete"], found["sanity_check"]) == (True, False)


def test_two_folders_for_one_step_are_two_passes(run):
    trainer = Trainer(run, descriptions="constant")
    trainer.evaluate(40, 2)
    shutil.move(trainer.path(40).parent, run / "metric/valid/step_040")
    values = trainer.evaluate(40, 2)
    store = merge(run)
    assert recovers(store, 40, values)
    assert any("Several folders" in message for message in warnings_of(store))
