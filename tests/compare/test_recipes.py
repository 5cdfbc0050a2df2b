import numpy as np
import pytest
from scipy import stats

from tests.compare.study import errors

STEPS = np.arange(1, 9) * 10


def sweep(study, recipes):
    """A level is a run's last validation loss, or its whole curve."""
    for recipe, levels in recipes.items():
        for seed, level in enumerate(levels):
            loss = level + (80 - STEPS) / 100 if np.isscalar(level) else np.array(level)
            study.curves(f"{recipe}_seed{seed}", STEPS[: len(loss)], val_loss=loss, val_acc=1 - loss / 4)
    return study.build()


def test_runs_with_only_curves_get_a_test_over_their_seeds(study):
    a, b = [1, 1.02, 0.98], [0.9, 0.92, 0.88]
    sweep(study, {"a": a, "b": b, "c": [0.97, 1.02, 0.99]})
    row = study.row("recipe_pairs", group="b")
    assert (row["baseline_group"], row["verdict"], row["step"], row["n_better"]) == ("a", "better", 80, 2)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(stats.ttest_ind(b, a).confidence_interval())
    assert study.row("recipe_comparisons", group="b", key="val_acc")["diff"] == pytest.approx(0.025)
    assert {study.row("pairs", run=f"b_seed{seed}")["recipe_verdict"] for seed in range(3)} == {"better"}
    close = study.row("recipe_pairs", group="c")
    assert close["verdict"] == "unclear"
    assert close["seeds_needed"] > 20


def test_a_seed_that_was_cut_short_is_left_out_and_changes_no_other_verdict(study):
    sweep(study, {"a": [1, 1.01, 0.99], "b": [[1.6, 1.5], 0.9, 0.91]})
    row = study.row("recipe_pairs")
    assert (row["step"], row["runs"], row["verdict"]) == (80, ["b_seed1", "b_seed2"], "better")
    assert "b_seed0" in row["notes"][0]
    assert study.row("pairs", run="b_seed0")["recipe_verdict"] == "better"


def test_a_recipe_does_not_win_by_the_seeds_that_survived(study):
    sweep(study, {"a": [1, 1.01, 0.99], "b": [0.5, 0.51, [1.2, 1.1, np.nan, np.nan]]})
    row = study.row("recipe_pairs")
    assert row["verdict"] == "unclear"
    assert "did not diverge" in row["conclusion"]


def test_seeds_without_effect_prove_nothing(study):
    assert sweep(study, {"a": [1, 1], "b": [0.9, 0.9]}).row("recipe_pairs")["verdict"] == "unclear"


def test_one_seed_is_told_how_many_more_would_settle_it(study):
    sweep(study, {"a": [1], "b": [0.9]})
    assert (
        "4 more seeds (3 a side) would settle it if seeds vary by less than 3.3%"
        in study.row("pairs")["conclusion"]
    )
    pair = sweep(study, {"c": [1.3, 1.35, 1.4]}).row("pairs", run="b_seed0")
    assert pair["seeds_needed"] == 6
    assert "10 more seeds" in pair["conclusion"]


def test_each_channel_gets_the_recipes_verdict(study):
    for seed, luck in enumerate([0.99, 1, 1.01]):
        study.evaluate(f"a_seed{seed}", 10, errors(seed, luck, channels=3))
        study.evaluate(f"b_seed{seed}", 10, errors(seed + 9, luck, channels=3) * [0.7, 1, 1.1])
    cells = study.build().table("recipe_comparisons")
    assert cells.select("channel_index", "n", "verdict").rows() == [
        (0, 3, "better"),
        (1, 3, "unclear"),
        (2, 3, "worse"),
    ]
    assert study.row("recipe_pairs")["verdict"] == "better"


def test_validation_curves_join_the_scorecard_of_runs_with_samples(study):
    for seed, luck in enumerate([0.99, 1, 1.01]):
        for recipe, accuracy in (("a", 0.8), ("b", 0.9)):
            study.evaluate(f"{recipe}_seed{seed}", 10, errors(seed, luck))
            study.curves(
                f"{recipe}_seed{seed}", [4, 9, 14], val_acc=[0.5, accuracy * luck, 0.7], loss=[3, 2, 1]
            )
    cell = study.build().table("recipe_comparisons").drop_nulls("key").row(0, named=True)
    assert (cell["key"], cell["verdict"], cell["diff"]) == ("val_acc", "better", pytest.approx(0.1))
