import shutil
import time

import numpy as np
import pytest

END = "[2025-01-01 10:00:00,000][src.utils.utils][INFO] - Enforcing tags!\n"
END += "[2025-01-01 11:00:00,000][src.utils.utils][INFO] - Output dir: /x\n"


def scaled(rows, columns, factor, start=500, stop=10_000):
    def change(values, step):
        if start <= step < stop:
            values[rows, columns] *= factor

    return change


ALL = slice(None)


@pytest.mark.parametrize(
    ("change", "rule", "step", "channel"),
    [
        (scaled(slice(8, 24), 2, np.nan), "non_finite", 500, "2"),
        (scaled(ALL, 3, 0), "collapse", 500, "3"),
        (scaled(ALL, 4, 15, start=0), "channel_scale", 100, "4"),
        (scaled(ALL, 1, 6), "divergence", 500, "1"),
        (scaled([7, 30], 5, 500), "outlier_samples", 500, "5"),
        (scaled(slice(2, None, 4), 0, 4, start=0), "rank_skew", 100, "0"),
    ],
)
def test_a_fault_is_one_finding_naming_its_channel(trial, change, rule, step, channel):
    assert trial.shards(change).sift().serious == [(rule, step)]
    assert trial.findings["channel"][0] == channel


@pytest.mark.parametrize("growth", [np.ones(6), np.arange(6), 4.0 ** np.arange(6)])
def test_growth_over_lead_time_and_a_zero_channel_are_fine(trial, growth):
    assert trial.shards(scaled(ALL, ALL, growth, start=0)).sift().flags.is_empty()


def test_channels_in_units_that_are_all_far_apart_are_only_mentioned(trial):
    trial.shards(scaled(ALL, ALL, np.array([300, 1.5, 0.001, 2, 1, 0.002]), start=0)).sift()
    assert trial.findings.select("rule", "severity").rows() == [("channel_scale", "info")]


def test_a_slow_rise_of_all_channels_is_found_in_few_evaluations(trial):
    def change(values, step):
        values *= 1.2 ** max(0, step / 100 - 3)

    assert [rule for rule, _ in trial.shards(change, steps=6).sift().serious] == ["divergence"]


def test_channels_that_break_together_are_many_flags_and_one_finding(trial):
    def change(values, step):
        scaled(ALL, 4, np.nan, start=400)(values, step)
        scaled(ALL, ALL, np.nan)(values, step)

    trial.shards(change).shards(change, dataset="air").sift()
    assert trial.findings.select("channel", "step", "n_flags").rows() == [("4", 400, 12)]


def test_the_share_of_bad_samples_is_given_and_passing_trouble_is_info(trial):
    flag = trial.shards(scaled(slice(8, 24), 2, np.inf, stop=600)).sift().flags.row(0, named=True)
    assert (flag["severity"], flag["value"]) == ("info", 0.25)
    assert "25% of its samples" in flag["message"]


def test_missing_ranks_and_data_sets(trial):
    trial.shards().shards(dataset="air").write("train.log", END)
    for path in trial.logs.glob("metric/valid/step_300/sea/*rank2.*"):
        path.unlink()
    shutil.rmtree(trial.logs / "metric/valid/step_600/air")
    assert trial.sift().flags.select("dataset", "step", "severity").rows() == [
        ("sea", 300, "warning"),
        ("air", 600, "warning"),
    ]
    assert "lacks rank 2" in trial.flags["message"][0]


def test_an_evaluation_being_written_is_no_alarm_until_the_run_has_ended_or_is_silent(trial):
    trial.shards().shards(dataset="air", steps=7)
    live = {"last_modified": time.time()}
    assert trial.sift(record=live).findings["severity"].to_list() == ["info"]
    assert trial.store.load("outcome")["recheck_at"] == trial.status(time.time()).valid_until
    assert trial.sift(record={"last_modified": time.time() - 86400}).serious == [("incomplete", 800)]
    assert trial.write("train.log", END).sift(record=live).serious == [("incomplete", 800)]


@pytest.mark.parametrize(("factor", "expected"), [(1.01, []), (0.5, [("aggregate_mismatch", 100)])])
def test_logged_means_are_checked_against_the_samples(trial, factor, expected):
    means = {}
    trial.shards(lambda values, step: means.update({step - 1: values.mean() * factor}))
    trial.curves({"step": list(means), "sea/error": list(means.values())})
    assert trial.sift().serious == expected


def test_samples_that_never_had_a_value_are_a_warning_and_a_channel_without_any_is_info(trial):
    def change(values, step):
        values[:3, 1] = values[:, 2] = np.nan

    flags = trial.shards(change).sift().flags
    assert flags.select("channel", "severity").rows() == [("1", "warning"), ("2", "info")]
