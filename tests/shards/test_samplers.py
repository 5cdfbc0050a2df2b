"""Whole batches, blocks and copies: exact where the files decide, and otherwise in doubt."""

import os
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.deals import SAMPLERS, modelled
from benchmarks.layouts import JUDGED_STEP, Case, modelled_deals, real_deals
from benchmarks.merging import outcome
from tests.shards.dealer import Trainer, append, evaluation, merge, problems_of, recovers, warnings_of

CASE = Case("accelerate", 101, 4, 8, "ids", "floats", "one pass", repeatable=True, other_steps=0, seed=0)
DRAWN = [Case.drawn(seed) for seed in range(40)]


def written(run, **changes):
    case = replace(CASE, **changes)
    return case.write(run, *modelled_deals(case.requests()))[:, None]


@pytest.mark.parametrize("descriptions", ["ids", "classes", "none"])
@pytest.mark.parametrize(("sampler", "size"), [("accelerate", 101), ("blocks", 17), ("no sampler", 5)])
def test_each_sample_counts_once_and_has_its_place(run, sampler, size, descriptions):
    values = written(run, sampler=sampler, size=size, descriptions=descriptions)
    for settings in ({}, {"sizes": {"data": size}}):
        store = merge(run, **settings)
        assert recovers(store, JUDGED_STEP, values)
        assert warnings_of(store) == []


def test_ids_decide_whatever_the_sampler(run):
    trainer = Trainer(run)
    for rank, samples in enumerate([[7, 2, 9, 4, 0, 0], [1, 8, 3, 6, 5, 5]]):
        append(trainer.path(10, f"description_rank{rank}.txt"), [f"id: {i}, rank: {rank}" for i in samples])
        append(trainer.path(10, f"error_rank{rank}.csv"), [i % 2 for i in samples])
    store = merge(run)
    assert store.read("stats").select("n", "mean", "complete").row(0) == (10, 0.5, True)
    assert warnings_of(store) == []


def test_copies_of_a_few_round_values(run):
    Trainer(run, 3, distributed=False).evaluate(10, 2, np.array([[1.0], [2.0], [4.0]]))
    row = evaluation(merge(run), 10)
    assert (row["n_samples"], row["n_duplicate"], row["doubt"]) == (3, 3, None)


def test_a_doubt_keeps_the_rows_and_names_the_setting_that_settles_it(run):
    values = np.array([[1.0]] * 9 + [[0.0]] * 4)
    for rank, batches in enumerate(modelled("blocks", 13, 4, 1)):
        # Its metric is random, so the repeats do not match their twins.
        lines = [values[i, 0] if 4 * rank + at < 13 else 0.5 for at, [i] in enumerate(batches)]
        append(Trainer(run).path(10, f"error_rank{rank}.csv"), lines)
    store = merge(run, sizes={"data": 13})
    assert "shards.sampler" in evaluation(store, 10)["doubt"]
    assert warnings_of(store) == [evaluation(store, 10)["doubt"]]
    store = merge(run, sizes={"data": 13}, sampler="blocks")
    assert recovers(store, 10, values)
    assert warnings_of(store) == []


def test_right_or_wrong_alone_leaves_the_size_open(run):
    values = written(run, descriptions="none", values="right or wrong")
    row = evaluation(merge(run), JUDGED_STEP)
    assert (row["n_samples"], "shards.sizes" in row["doubt"]) == (128, True)
    store = merge(run, sizes={"data": 101})
    assert recovers(store, JUDGED_STEP, values)
    assert evaluation(store, JUDGED_STEP)["doubt"] is None


def test_an_id_with_two_values_is_named_with_its_line(run):
    append(Trainer(run).path(10, "description_rank0.txt"), [f"id: {i}" for i in (0, 1, 2, 3, 2, 4, 5)])
    append(Trainer(run).path(10, "error_rank0.csv"), [0.11 * i for i in range(7)])
    store = merge(run)
    assert ("metric/valid/step_10/data/description_rank0.txt", 5) in [
        (p["file"], p["line"]) for p in problems_of(store)
    ]
    assert evaluation(store, 10)["doubt"]
    row = evaluation(merge(run, identity=["id"]), 10)
    assert (row["n_samples"], row["doubt"]) == (6, None)


def test_seeded_layouts_are_exact_or_reported():
    outcomes = {case: outcome(case, *modelled_deals(case.requests())) for case in DRAWN}
    wrong = {(case.leaves_a_trace, result) for case, result in outcomes.items() if "wrong" in result}
    assert wrong == {(False, "wrong, with the assumption stated")}
    with_ids = [case for case in DRAWN if case.descriptions == "ids" and "uneven" not in case.sampler]
    assert {outcomes[case] for case in with_ids} == {"exact"}


def test_the_models_deal_as_torch_and_accelerate_do():
    requests = [(name, *request[1:]) for name in SAMPLERS for case in DRAWN for request in case.requests()]
    deals = real_deals(requests, os.environ.get("TRAINERS_PYTHON", sys.executable))
    if deals is None:
        pytest.skip(
            "torch and accelerate are not installed; TRAINERS_PYTHON may name an interpreter with them"
        )
    assert deals == modelled_deals(requests)
