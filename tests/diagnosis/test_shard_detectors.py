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
    assert "16 of 64 samples (25%)" in flag["message"]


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


def test_nan_samples_are_counted_and_named_at_the_onset_and_now(trial):
    def change(values, step):
        scaled([7], 2, np.nan, start=300)(values, step)
        scaled([3, 12, 41], 2, np.nan, start=700)(values, step)

    assert trial.shards(change).sift().findings["message"].to_list() == [
        "sea/error channel 2 turned NaN or infinite in 1 of 64 samples (1.6%) at step 300, "
        "and in 4 of 64 samples (6.2%) at step 800, the latest: "
        "at first sample 7 (id=7); now samples 3 (id=3), 7, 12, 41."
    ]


def test_nan_in_a_few_samples_that_spreads_to_all_says_so(trial):
    def change(values, step):
        scaled([7], 2, np.nan, start=300)(values, step)
        scaled(ALL, 2, np.nan)(values, step)

    assert "and in all its samples at step 800" in trial.shards(change).sift().findings["message"][0]


def growing(values, step):
    values *= (step / 100) ** 2


def test_a_rise_is_no_fault_while_nothing_says_which_way_is_better(trial):
    trial.shards(growing, metric="zorp")
    assert trial.sift().serious == []
    assert "metrics.lower_is_better" in trial.findings["message"][0]
    assert [rule for rule, _ in trial.sift(metrics={"lower_is_better": ["zorp"]}).serious] == ["divergence"]


def test_a_metric_of_unknown_direction_that_turns_round_is_a_fault(trial):
    assert trial.shards(scaled(ALL, ALL, 8), metric="zorp").sift().serious == [("divergence", 500)]


@pytest.mark.parametrize("metric", ["spread", "psnr"])
@pytest.mark.parametrize(("factor", "rule"), [(0, "collapse"), (200, "channel_scale")])
def test_scale_and_collapse_are_checked_whichever_way_is_better(trial, metric, factor, rule):
    def change(values, step):
        values /= 1 + 200 / step
        scaled(ALL, 3, factor)(values, step)

    assert trial.shards(change, metric=metric).sift().serious == [(rule, 500)]
    assert trial.sift(metrics={"neutral": [metric]}).serious == []


def test_one_class_may_score_far_above_the_others(trial):
    def change(values, step):
        values *= np.array([0.8, 0.02, 0.03, 0.02, 0.03, 0.02]) / (1 + 200 / step)

    assert trial.shards(change, metric="iou").sift().serious == []


def test_one_channel_must_worsen_more_than_all_together(trial):
    def worsen(channels):
        def change(values, step):
            values[:] = (1 + np.arange(64) / 64)[:, None] * (1 - step / 1e4)
            scaled(ALL, channels, 1.5)(values, step)

        return trial.shards(change).sift().flags.filter(rule="divergence")

    assert (len(worsen(1)), len(worsen(ALL))) == (0, 6)


def test_far_lead_times_may_worsen_while_near_ones_improve(trial):
    def change(values, step):
        lead = np.arange(6)
        values *= (1 + lead) * np.exp((lead - 1.5) * 0.25 * step / 800) / (1 + 200 / step)

    assert trial.shards(change).sift().serious == []
    assert "far lead times" in trial.findings["message"][0]
