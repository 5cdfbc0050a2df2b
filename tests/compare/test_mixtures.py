"""Whatever odd runs share a store, the tables are written and agree with themselves."""

import os
import warnings

import numpy as np
import polars as pl
import pytest

from tests.compare.study import IDS, errors


def add_odd_run(study, run, rng):
    def maybe(chance=0.25):
        return rng.random() < chance

    def spoiled(values):
        if maybe(0.3):
            values[slice(None) if maybe(0.5) else 0, -1] = rng.choice([np.nan, np.inf, 0, -1, 1e300])
        return values

    if maybe(0.7):
        study.config(run, seed=int(rng.integers(3)), lr=int(rng.integers(2)), batch_size=int(rng.integers(3)))
    steps = sorted(set(rng.choice([0, 10, 20, 25], rng.integers(4)).tolist()))
    if maybe(0.3) or not steps:
        keys = rng.choice(["val_loss", "val_loss", "val_acc", "loss", "lr", "test_loss"], 2).tolist()
        steps = steps or [0]
        study.curves(run, steps, **{key: spoiled(rng.random((len(steps), 1)))[:, 0] for key in keys})
        study.write(run, "checkpoints/epoch=1.ckpt", "")
        return
    n = 1 if maybe(0.1) else 12
    metrics = rng.choice(["error", "error", "error", "accuracy", "effective_rank"], 2).tolist()
    for dataset in ["sea"] + ["land"] * maybe():
        split = "test" if maybe(0.15) else "valid"
        for step in steps:
            rows = 4 if maybe(0.1) else n
            values = {m: spoiled(errors(rng.integers(99), n=rows, channels=1 + len(m) % 2)) for m in metrics}
            study.evaluate(run, step, values, IDS[:n], 1, dataset, split, saved=not maybe())


@pytest.mark.parametrize("seed", range(int(os.environ.get("MIXTURES", 4))))
def test_odd_runs_together(study, seed):
    rng = np.random.default_rng(seed)
    for run in "abcdefgh":
        add_odd_run(study, run, rng)
    study.build()
    for baseline, at, block in [(None, "common_step", None), ("a", "best", 5), ("b", "samples_seen", 99)]:
        with warnings.catch_warnings(action="error"):
            study.compare(baseline=baseline, compare={"at": at, "cluster_block": block})
        ranking, cells = study.table("ranking"), study.table("comparisons")
        assert sorted(ranking["run"]) == list("abcdefgh")
        assert ranking["label"].is_unique().all()
        assert (ranking["rank"].is_not_null() == ranking["best_score"].is_finite().fill_null(False)).all()
        assert cells["verdict"].null_count() == study.table("pairs")["verdict"].null_count() == 0
        assert cells.filter(~pl.col("diff").is_between("ci_low", "ci_high")).is_empty()
        assert cells.filter(verdict="better")["mean"].is_finite().all()
        assert cells.filter(verdict="not_comparable")["reason"].null_count() == 0
