"""Which rows are the sampler's padding, and which only look like it."""

import numpy as np
import pytest

from tests.shards.dealer import (
    DESCRIBE,
    Trainer,
    any_descriptions,
    append,
    evaluation,
    merge,
    problems_of,
    recovers,
    used,
    warnings_of,
)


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


@pytest.mark.parametrize(
    ("describe", "size", "world"),
    [
        (lambda i: f"trajectory {i // 2}", 157, 3),
        (lambda i: f"trajectory {i // 4}", 28, 2),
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


def test_ranks_with_the_same_descriptions_and_other_values_are_a_doubt(run, monkeypatch):
    monkeypatch.setitem(DESCRIBE, "pairs", lambda sample, rng: f"trajectory {sample // 2}")
    values = Trainer(run, 28, descriptions="pairs").evaluate(10, 2)
    assert "copies" in evaluation(merge(run), 10)["doubt"]
    store = merge(run, sizes={"data": 28})
    assert recovers(store, 10, values)
    assert warnings_of(store) == []


@pytest.mark.parametrize("descriptions", ["unique", "none"])
def test_values_that_go_round_are_no_passes(run, descriptions):
    values = Trainer(run, 27, descriptions=descriptions).evaluate(10, 1, np.arange(27.0)[:, None] % 4)
    assert recovers(merge(run), 10, values)


def test_round_values_that_all_differ_show_padding(run):
    values = Trainer(run, 9, descriptions="none").evaluate(10, 2, np.arange(9.0)[:, None])
    assert recovers(merge(run), 10, values)
