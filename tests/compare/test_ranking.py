import numpy as np
import pytest

from runsift.store.schemas import SCHEMAS
from runsift.store.schemas.compare import TABLES
from tests.compare.study import IDS, N, errors


def test_every_table_exists_without_runs(study):
    study.build(baseline="anything")
    assert {name: study.table(name).schema for name in TABLES} == {name: SCHEMAS[name] for name in TABLES}


def test_the_score_weighs_metrics_equally_whatever_their_scale_or_width(study):
    wide = np.hstack([np.zeros((N, 1)), errors(1, 1e6, channels=40)])
    study.evaluate("a", 10, {"wide_error": wide, "small_error": errors(2, 1e-6, channels=1)})
    study.evaluate("a", 20, {"wide_error": wide * 1.2, "small_error": errors(2, 0.5e-6, channels=1)})
    row = study.build().row("ranking")
    expected = np.sqrt(np.exp(np.log(1.2 * wide[:, 1:].mean(axis=0)).mean()) * errors(2, 0.5e-6, 1).mean())
    assert (row["best_step"], row["best_score"]) == (20, pytest.approx(expected))
    assert (
        row["primary_metric"]
        == "geometric mean of small_error and wide_error on sea (validation, 41 channels)"
    )

    study.evaluate("b", 10, {"wide_error": wide * 9, "small_error": errors(3, 1, 1), "new_error": errors(4)})
    assert study.build().row("ranking", run="a")["best_score"] == row["best_score"]
    assert study.by_run("ranking", "rank") == {"a": 1, "b": 2}

    study.compare(compare={"primary": {"metric": "sea/wide_error", "channel": "3"}})
    row = study.row("ranking", run="a")
    assert (row["best_step"], row["best_score"]) == (10, pytest.approx(wide[:, 3].mean()))
    assert "matches no loss" in study.compare(compare={"primary": "wide_eror"})[0]


def test_scores_rank_upwards(study):
    for run, level in {"a": 0.2, "b": 0.3}.items():
        study.evaluate(run, 10, {"accuracy": errors(1, level)})
    assert study.build().by_run("ranking", "rank") == {"b": 1, "a": 2}
    assert study.column("comparisons", "verdict") == ["better", "better"]
    assert study.row("pairs")["verdict"] == "better"


def test_negative_channels_count_by_their_own_size(study):
    study.evaluate("a", 10, {"nll": errors(1) * [-1000, -1]})
    study.evaluate("b", 10, {"nll": errors(2) * [-950, -1.5]})
    assert study.build().by_run("ranking", "rank") == {"b": 1, "a": 2}
    assert study.column("comparisons", "verdict") == ["worse", "better"]
    assert study.row("pairs")["verdict"] == "better"


def test_a_channel_that_drops_to_zero_wins_nothing(study):
    study.train("a", [1, 0.5])
    study.train("b", [1, 0.6], seed=1)
    study.evaluate("b", 30, errors(2, 0.9) * [1, 0])
    study.evaluate("a", 30, errors(3, 0.5))
    assert study.build().row("ranking", run="b")["best_step"] == 20
    assert study.row("comparisons", channel="1")["verdict"] == "not_comparable"


@pytest.mark.parametrize("factors", [[0], [1, 1e-12]])
def test_a_run_whose_loss_collapsed_is_worse_and_ranks_last(study, factors):
    for step in (10, 20, 30):
        values = errors(step, 10 / step, channels=len(factors))
        study.evaluate("a", step, values)
        study.evaluate("b", step, 0.1 * values * (factors if step == 30 else 1))
    row = study.build().row("ranking", run="b")
    assert (row["rank"], row["best_step"]) == (2, 20)
    assert study.row("pairs")["conclusion"].endswith(
        "worse than a, because it has a loss that collapsed to zero."
    )
    assert "collapsed" in study.row("checkpoints", run="b", step=30)["note"]


def test_a_run_whose_gradients_exploded_with_its_loss_ranks_last(study):
    steps = np.arange(200)
    loss, growth = 1 / (1 + steps), np.exp(np.maximum(steps - 150, 0) / 3)
    study.curves("a", steps, loss=2 * loss, grad_norm=1 + loss)
    study.curves("b", steps, loss=loss * growth, grad_norm=1 + loss * growth**2)
    assert study.build().by_run("ranking", "diverged") == {"a": False, "b": True}


def test_a_sample_that_no_run_has_a_value_for_is_left_out_of_the_score(study):
    def train(run, level, missing):
        for step in (10, 20):
            values = errors([step, ord(run)], level * 10 / step)
            values[missing] = np.nan
            study.evaluate(run, step, values)
        return np.sqrt(np.nanmean(values, axis=0).prod())

    expected = {"a": train("a", 1, [7]), "b": train("b", 0.9, [7]), "c": None}
    train("c", 0.5, [7, 8])
    assert study.build().by_run("ranking", "best_score") == pytest.approx(expected)
    pair = study.row("pairs", run="b")
    assert pair["verdict"] == "better"
    assert pair["relative_low"] < -0.1 < pair["relative_high"]
    assert "leaves out" in study.row("ranking", run="a")["note"]


def test_what_never_wins(study):
    study.evaluate("a", 0, errors(0, 0.01)[:8], IDS[:8])
    for step, level in {10: 1, 20: 0.9, 30: 0.1, 40: 0.2, 50: 0.3, 60: 0.95}.items():
        values = errors(step, level)
        values[7, 1] = np.nan if step == 30 else values[7, 1]
        study.evaluate("a", step, values, saved=step != 50)
        if step != 40:
            study.evaluate("a", step, errors(step, level), dataset="land", saved=False)
    study.evaluate("a", 60, errors(1, 0.001), split="test")
    study.evaluate("a", 70, errors(1, 0.01)[:20], IDS[:20])
    study.evaluate("a", 70, errors(1, 0.01), dataset="land")
    row = study.build().row("ranking")
    assert row["checkpoint"] == str(study.logs / "a/checkpoints/step_20.ckpt")
    assert row["note"].startswith("Step 50 scored better")
    assert study.column("checkpoints", "step", best=True) == [20]
    assert study.column("scores", "step") == [10, 20, 30, 50, 60]

    (study.logs / "a/checkpoints/step_20.ckpt").unlink()
    assert study.build().column("checkpoints", "step", best=True) == [60]


def test_without_checkpoints_the_best_step_has_no_path(study):
    study.train("a", [1, 0.5, 0.7], saved=False)
    row = study.build().row("ranking")
    assert (row["best_step"], row["checkpoint"], row["rank"], row["gap"]) == (20, None, 1, 0)


def test_ties_are_found_by_a_paired_test(study):
    study.train("a", [1, 0.52, 0.5, 0.5, 0.5])
    row = study.build().row("ranking")
    assert sorted([row["best_step"], *row["tied_steps"]]) == [30, 40, 50]
    assert study.column("checkpoints", "step", tied=True) == [30, 40, 50]


def test_a_second_pass_has_its_own_checkpoint(study):
    study.train("a", [1, 0.9, 0.8])
    study.evaluate("a", 20, errors(5, 0.5))
    later = study.write("a", "checkpoints/step_20-v1.ckpt", "")
    (later.parent / "last.ckpt").symlink_to(later)
    assert study.build().row("ranking")["checkpoint"] == str(later)
    later.unlink()
    assert study.build().row("ranking")["best_step"] == 30


def test_a_diverged_run_ranks_last_and_is_no_baseline(study):
    study.train("a", [0.1, np.nan, np.nan])
    study.train("b", [1, 0.9, 0.8])
    study.train("c", [np.nan])
    study.build()
    assert study.by_run("ranking", "rank") == {"b": 1, "a": 2, "c": None}
    assert study.by_run("pairs", "verdict") == {"a": "worse", "c": "worse"}
    assert set(study.column("ranking", "baseline")) == {"b"}


def test_tasks_are_ranked_apart(study):
    for run, dataset in {"a": "sea", "b": "sea", "c": "land", "d": "land"}.items():
        study.config(run, task_name="train")
        study.train(run, [1, 2 / ord(run)], dataset=dataset)
    study.build()
    assert study.by_run("ranking", "rank") == {"b": 1, "a": 2, "d": 1, "c": 2}
    assert study.by_run("pairs", "baseline") == {"b": "a", "d": "c"}
    study.compare(baseline="b")
    assert study.by_run("pairs", "verdict") == {"a": "worse", "d": "not_comparable", "c": "not_comparable"}
    assert set(study.column("comparisons", "reason", run="c")) == {"It was evaluated on other data sets."}
    assert study.row("ranking", run="c")["gap"] is None


def test_labels_say_what_sets_a_run_apart(study):
    configs = [(0.1, 1), (0.1, 2), (0.01, 1)]
    for second, (lr, seed) in enumerate(configs):
        run = f"2025-07-12_18-11-0{second}"
        study.config(run, optimizer={"lr": lr}, seed=seed, output_dir=f"/scratch/{run}", run_id=run)
        study.train(run, [1 + second])
    study.config("no_dropout", optimizer={"lr": 0.1}, seed=1, dropout=0)
    study.train("no_dropout", [9])
    study.build()
    assert study.column("ranking", "label") == ["lr=0.1 seed=1", "lr=0.1 seed=2", "lr=0.01", "no_dropout"]
    assert study.column("groups", "group") == ["lr=0.1", "lr=0.01", "no_dropout"]
    assert study.column("ranking", "differing_keys")[0] == ["dropout", "optimizer.lr", "seed"]


def test_increments_end_equal_to_a_fresh_build(study):
    study.train("a", [1, 0.9])
    study.train("b", [1, 0.8], seed=1)
    before = study.build().contents()
    for file in (study.logs / "b/metric/valid/step_20/sea").iterdir():
        file.unlink()
    study.evaluate("b", 20, errors(7, 0.95))
    study.evaluate("a", 30, errors(8, 0.9))
    after = study.build().contents()
    assert after["comparisons"] != before["comparisons"]
    assert after == study.forget().build().contents()


def test_a_second_pass_that_was_cut_short_does_not_win(study):
    study.train("a", [1, 0.5, 0.8])
    study.evaluate("a", 20, errors(5, 0.1)[:16], IDS[:16])
    study.write("a", "checkpoints/step_20-v1.ckpt", "")
    assert not study.build().row("ranking")["checkpoint"].endswith("-v1.ckpt")
