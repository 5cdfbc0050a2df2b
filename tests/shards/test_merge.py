"""Ranks and files that are copies, are missing, or change between steps."""

import numpy as np
import pytest

from tests.shards.dealer import (
    Trainer,
    any_descriptions,
    complete_by_metric,
    evaluation,
    merge,
    recovers,
    used,
    warnings_of,
)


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
