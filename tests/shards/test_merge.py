"""One case at a time: what the merge removes, keeps and says."""

import shutil

import numpy as np
import pytest

from tests.shards.dealer import (
    DESCRIBE,
    Trainer,
    append,
    evaluation,
    merge,
    problems_of,
    recovers,
    used,
    warnings_of,
)

any_descriptions = pytest.mark.parametrize("descriptions", DESCRIBE)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


def complete_by_metric(store, step):
    return dict(store.read("stats").filter(step=step).select("metric", "complete").rows())


@any_descriptions
@pytest.mark.parametrize(("size", "world"), [(21, 2), (25, 12), (24, 4), (3, 8), (1, 4)])
def test_padding_is_found_in_a_single_step(run, descriptions, size, world):
    values = Trainer(run, size, descriptions=descriptions).evaluate(10, world)
    store = merge(run)
    if (size, descriptions) == (1, "changing"):
        assert evaluation(store, 10)["n_samples"] in (1, world)
        return
    assert recovers(store, 10, values)
    assert evaluation(store, 10)["n_padding"] == -size % world
    assert warnings_of(store) == []


def test_a_padding_row_names_its_twin(run):
    Trainer(run, 9).evaluate(10, 4)
    rows = merge(run).scan_samples("valid", "data", 10).collect().filter(status="padding")
    assert rows.select("rank", "line", "sample").rows() == [(1, 2, 0), (2, 2, 1), (3, 2, 2)]
    assert rows["description"][0] == "case: 0, site=s0"


@pytest.mark.parametrize("filler", [0.0, np.nan, np.inf])
def test_other_steps_show_padding_that_constant_values_hide(run, filler):
    trainer = Trainer(run, descriptions="constant")
    trainer.evaluate(10, 4, np.full((21, 2), filler))
    store = merge(run)
    assert evaluation(store, 10)["n_samples"] == 24
    assert "shards.sizes" in warnings_of(store)[0]
    assert evaluation(merge(run, sizes={"valid/d*": 21}), 10)["n_samples"] == 21

    trainer.evaluate(20, 2)
    store = merge(run)
    assert evaluation(store, 10)["n_samples"] == 21
    assert warnings_of(store) == []


def test_a_tie_in_accuracy_is_no_proof_however_often_it_recurs(run):
    trainer = Trainer(run, 24, descriptions="constant")
    for step in range(1, 31):
        right = (trainer.rng.random((24, 1)) < 0.6).astype(float)
        right[[0, 5, 23]] = 1  # easy samples
        trainer.evaluate(step, 2, right)
    assert set(merge(run).read("evaluations")["n_samples"]) == {24}


def test_accuracy_over_many_steps_does_prove_padding(run):
    trainer = Trainer(run, 23, descriptions="constant")
    for step in range(1, 31):
        trainer.evaluate(step, 2, (trainer.rng.random((23, 1)) < 0.5).astype(float))
    assert set(merge(run).read("evaluations")["n_samples"]) == {23}


def test_descriptions_show_padding_when_the_metric_is_random(run):
    trainer = Trainer(run)
    trainer.evaluate(10, 2)
    path = trainer.path(10, "error_rank1.csv")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]) + "7.25,8.125\n")
    assert evaluation(merge(run), 10)["n_padding"] == 1


def test_identity_fields_see_through_changing_descriptions(run):
    trainer = Trainer(run, descriptions="changing")
    trainer.evaluate(10, 2, np.zeros((21, 1)), batches=1)
    trainer.evaluate(10, 2, np.ones((21, 1)))
    assert evaluation(merge(run), 10)["n_samples"] == 30
    store = merge(run, identity=["idx"])
    assert recovers(store, 10, np.ones((21, 1)))
    assert warnings_of(store) == []


def test_descriptions_that_come_twice_in_every_step_are_data(run):
    trainer = Trainer(run, 20, descriptions="none")
    for step in (10, 20, 30):
        trainer.evaluate(step, 1)
        append(trainer.path(step, "description_rank0.txt"), [f"day {i % 10}" for i in range(20)])
    store = merge(run)
    assert store.read("evaluations")["n_samples"].to_list() == [20] * 3
    assert warnings_of(store) == []
    assert merge(run, sizes={"data": 10}).read("evaluations")["n_samples"].to_list() == [10] * 3


@any_descriptions
def test_uneven_shards_of_a_sampler_that_does_not_pad_are_complete(run, descriptions):
    values = Trainer(run, descriptions=descriptions, pad=False).evaluate(10, 4)
    store = merge(run)
    assert recovers(store, 10, values)
    assert evaluation(store, 10)["complete"]
    assert problems_of(store, "warning") == []


def test_shards_that_are_always_uneven_alike_are_complete(run):
    trainer = Trainer(run)
    for step in (10, 20):
        for rank, samples in enumerate([range(8), range(8, 16), range(16, 21)]):
            append(trainer.path(step, f"error_rank{rank}.csv"), [f"{step}.{i:03}1" for i in samples])
    store = merge(run)
    assert used(store, 20)["sample"].to_list() == list(range(21))
    assert store.read("stats")["complete"].all()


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


@any_descriptions
def test_ranks_that_each_hold_the_whole_set(run, descriptions):
    trainer = Trainer(run, descriptions=descriptions, distributed=False)
    values = trainer.evaluate(10, 3)
    trainer.evaluate(20, 3, np.full((21, 2), np.nan))
    store = merge(run)
    assert recovers(store, 10, values)
    assert (
        store.read("evaluations").select("n_samples", "n_duplicate", "world_size").rows() == [(21, 42, 3)] * 2
    )
    assert warnings_of(store) == []


@pytest.mark.parametrize("descriptions", ["unique", "none"])
@pytest.mark.parametrize("rank", [0, 2, 3])
def test_a_missing_rank(run, descriptions, rank):
    trainer = Trainer(run, descriptions=descriptions)
    trainer.evaluate(10, 4)
    values = trainer.evaluate(20, 4)
    for path in trainer.path(20).glob(f"*_rank{rank}.*"):
        path.unlink()
    store = merge(run)
    samples = [sample for sample in range(21) if sample % 4 != rank]
    assert used(store, 20)["sample"].to_list() == samples
    assert np.allclose(used(store, 20)["values"].to_list(), values[samples])
    assert (evaluation(store, 20)["missing_ranks"], evaluation(store, 20)["complete"]) == ([rank], False)
    assert warnings_of(store) == [f"No lines from rank {rank} of 4 ranks."]


def test_a_missing_file_makes_only_its_metric_incomplete(run):
    trainer = Trainer(run, per_batch=True)
    values = trainer.evaluate(10, 2)
    trainer.path(10, "peak_rank1.csv").unlink()
    trainer.path(10, "description_rank0.txt").unlink()
    store = merge(run)
    assert recovers(store, 10, values)
    assert complete_by_metric(store, 10) == {"error": True, "peak": False}
    assert len(warnings_of(store)) == 2


def test_per_batch_metrics_alone_once_their_descriptions_are_gone(run):
    trainer = Trainer(run, per_batch=True)
    for step in (10, 20, 30):
        trainer.evaluate(step, 2)
    for pattern in ("error*", "description*"):
        for path in trainer.path(20).glob(pattern):
            path.unlink()
    store = merge(run)
    assert used(store, 20, "peak")["sample"].to_list() == [None] * 6
    assert complete_by_metric(store, 20) == {"peak": True}


@any_descriptions
def test_the_world_size_changes_between_steps(run, descriptions):
    trainer = Trainer(run, descriptions=descriptions, per_batch=True)
    values = {step: trainer.evaluate(step, world) for step, world in ((10, 4), (20, 2), (30, 5))}
    store = merge(run)
    assert all(recovers(store, step, values[step]) for step in values)
    assert store.read("stats")["complete"].all()
    assert warnings_of(store) == []


def test_a_larger_evaluation_loses_nothing(run):
    for step in (10, 20):
        Trainer(run, 21).evaluate(step, 2)
    values = Trainer(run, 45).evaluate(30, 2)
    store = merge(run)
    assert recovers(store, 30, values)
    assert warnings_of(store) == []


def test_two_folders_for_one_step_are_two_passes(run):
    trainer = Trainer(run, descriptions="constant")
    trainer.evaluate(40, 2)
    shutil.move(trainer.path(40).parent, run / "metric/valid/step_040")
    values = trainer.evaluate(40, 2)
    store = merge(run)
    assert recovers(store, 40, values)
    assert any("Several folders" in message for message in warnings_of(store))


@pytest.mark.parametrize(
    ("describe", "size", "world"),
    [
        (lambda i: f"trajectory {i // 2}", 157, 3),
        (lambda i: f"trajectory {i // 2}", 28, 2),
        (lambda i: f"trajectory {i // 4}", 19, 8),
        (lambda i: f"month {i % 12}", 41, 1),
        (lambda i: f"month {i % 12}", 164, 8),
        (lambda i: "", 39, 2),
    ],
)
def test_no_row_is_dropped_because_descriptions_repeat(run, monkeypatch, describe, size, world):
    monkeypatch.setitem(DESCRIBE, "repeating", lambda sample, rng: describe(sample))
    trainer = Trainer(run, size, batch=1, descriptions="repeating")
    trainer.evaluate(0, world, batches=2)
    values = trainer.evaluate(10, world)
    store = merge(run)
    assert recovers(store, 10, values)
    assert warnings_of(store) == []


def test_round_values_that_all_differ_show_padding(run):
    values = Trainer(run, 9, descriptions="none").evaluate(10, 2, np.arange(9.0)[:, None])
    assert recovers(merge(run), 10, values)


def test_sorted_classes_do_not_make_ranks_copies(run):
    values = Trainer(run, 80, descriptions="none").evaluate(10, 2, np.repeat([[0.0], [1.0]], 40, axis=0))
    assert recovers(merge(run), 10, values)


def test_a_missing_last_rank_in_the_earlier_of_two_steps(run):
    trainer = Trainer(run, 24, descriptions="none")
    trainer.evaluate(10, 4)
    values = trainer.evaluate(20, 4)
    trainer.path(10, "error_rank3.csv").unlink()
    store = merge(run)
    assert recovers(store, 20, values)
    assert evaluation(store, 10)["missing_ranks"] == [3]
