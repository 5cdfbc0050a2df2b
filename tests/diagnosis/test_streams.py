"""Channels of a `stream.channel` table whose names do not say which way is better."""

import numpy as np
import polars as pl
import pytest

from tests.diagnosis.runs import changed, falling

STEPS = np.arange(300)
LATE = slice(200, None)


def ocean(sst, form="OCEAN.{}"):
    peers = {form.format(name): falling(seed=seed) for seed, name in enumerate(("uo", "vo", "ssh"), 1)}
    return peers | {form.format("sst"): sst}


FAULTS = [
    (50 * falling(), "channel_scale", 0),
    (falling() * np.where(STEPS >= 200, 50, 1), "channel_scale", 200),
    (changed(falling(), LATE, 0), "collapse", 200),
    (changed(falling(), LATE, 0.712345), "collapse", 200),
]


@pytest.mark.parametrize(("sst", "rule", "step"), FAULTS)
def test_scale_and_collapse_need_no_loss_beside_them(trial, sst, rule, step):
    assert trial.curves(ocean(sst)).sift().serious == [(rule, step)]
    assert trial.findings["key"][0] == "OCEAN.sst"
    assert trial.sift(metrics={"neutral": ["OCEAN.*"]}).serious == []


def test_streams_in_files_of_their_own_are_judged_apart(trial):
    air = {"t2m": 90 * falling(), "uo": 80 * falling(seed=7), "vo": 70 * falling(seed=8)}
    for name, columns in (("OCEAN", ocean(50 * falling(), "{}")), ("ATMOS", air)):
        trial.write(f"{name}.csv", pl.DataFrame(columns).with_row_index("step").write_csv())
    assert trial.sift().flags.select("rule", "key").rows() == [("channel_scale", "sst")]


@pytest.mark.parametrize(
    "columns",
    [
        ocean(falling()),
        ocean(falling() * 3 ** (STEPS / 300)),
        ocean(50 * falling(), "optim/{}"),
        {"plan.epsilon": np.clip(1 - STEPS / 211.3, 0, 1), "plan.beta": np.clip(STEPS / 211.3, 0, 1)},
    ],
)
def test_rises_headings_and_schedules_are_no_faults(trial, columns):
    assert trial.curves(columns).sift().flags.is_empty()


def test_the_store_says_which_curves_were_not_fully_checked(trial):
    trial.curves({"loss": falling(), "zorp": falling(), "lr": falling(), "OCEAN.sst": falling()}).sift()
    checks = dict(trial.store.read("curve_checks").select("key", "checks").rows())
    assert checks == {"OCEAN.sst": "scale", "lr": "none", "zorp": "nan"}
