import numpy as np
import polars as pl

from runsift.store.conventions import Conventions, CurveRole, save_conventions
from runsift.store.gathered import record_file
from tests.compare.study import errors

STEPS = [10, 20, 30, 40]


def train(study, metric, courses):
    for run, levels in courses.items():
        for step, level in zip(STEPS, levels, strict=False):
            study.evaluate(run, step, {metric: errors([ord(run), step], level, channels=1)})
    return study.build()


def test_an_unknown_metric_gets_an_interval_and_no_verdict_until_a_setting_tells(study):
    cell = train(study, "frob", {"a": [1], "b": [1.2]}).row("comparisons")
    assert (cell["verdict"], cell["direction"]) == ("unclear", None)
    assert 0 < cell["ci_low"] < cell["diff"] < cell["ci_high"]
    assert study.column("ranking", "rank") == [None, None]
    pair, ranking = study.row("pairs"), study.row("ranking", run="b")
    assert (pair["verdict"], ranking["checkpoint"]) == ("unclear", None)
    for text in (cell["reason"], pair["conclusion"], ranking["note"]):
        assert "`metrics.higher_is_better: [frob]`" in text
    study.compare(metrics={"higher_is_better": ["frob"]})
    assert study.row("pairs")["verdict"] == "better"


def test_the_course_of_training_tells_and_is_named(study):
    train(study, "frob", {"a": [1, 2, 3], "b": [1, 2.5, 3.5]})
    row = study.row("ranking", rank=1)
    assert (row["run"], row["direction"], row["best_step"]) == ("b", "higher", 30)
    assert "rose during training" in row["score_note"]
    assert study.row("pairs")["verdict"] == "better"
    study.compare(metrics={"lower_is_better": ["frob"]})
    assert (study.row("pairs")["verdict"], study.row("ranking", rank=1)["score_note"]) == ("worse", None)


def test_runs_that_disagree_tell_nothing(study):
    train(study, "frob", {"a": [1, 1.1, 1.2, 1.3], "b": [1, 1.1, 1.2, 1.3], "c": [1.3, 1.2, 1.1, 1]})
    assert set(study.column("comparisons", "direction")) == {None}


def test_an_unknown_metric_stays_out_of_the_score(study):
    for run, level in {"a": 1, "b": 0.9}.items():
        study.evaluate(run, 10, {"loss": errors(ord(run), level), "frob": errors(1, 9 - 8 * level)})
    assert study.build().row("pairs")["verdict"] == "better"
    assert set(study.column("comparisons", "verdict", metric="frob")) == {"unclear"}


def test_a_files_own_word_beats_the_name(study):
    train(study, "error", {"a": [1], "b": [1.2]})
    study.amend("stats", direction=pl.lit("higher")).compare()
    assert study.row("pairs")["verdict"] == "better"
    study.compare(metrics={"lower_is_better": ["error"]})
    assert study.row("pairs")["verdict"] == "worse"


def test_the_trainers_score_ranks_the_task_even_if_one_run_does_not_state_it(study):
    for run, loss, quality in (("a", 0.5, 0.1), ("b", 0.6, 0.2)):
        study.curves(run, STEPS, test_loss=loss + 1 / np.array(STEPS), frob=quality * np.arange(4))
    study.build()
    roles = {"test_loss": CurveRole("loss", "valid", "a tool"), "frob": CurveRole("score", "valid", "a tool")}
    save_conventions(study.layout, "a", Conventions("tool", "frob", "its monitor", roles))
    save_conventions(study.layout, "b", Conventions("tool", roles=roles))
    record_file(study.layout).unlink()
    study.compare()
    row = study.row("ranking", rank=1, run="b")
    assert (row["key"], row["direction"]) == ("frob", "higher")
    assert "its monitor" in row["score_note"]
    study.compare(compare={"primary": "test_loss"})
    assert study.by_run("ranking", "rank") == {"a": 1, "b": 2}


def test_a_validation_curve_of_unknown_direction_is_named_with_its_setting(study):
    for run, level in {"a": 0.5, "b": 0.8}.items():
        study.curves(run, [10, 20], train_loss=[2, level], val_zork=[0.1, level], val_runtime=[3, 3])
    note = study.build().row("ranking", run="a")["score_note"]
    assert "`metrics.higher_is_better: [val_zork]`" in note
    assert "val_runtime" not in note
    study.compare(metrics={"higher_is_better": ["val_zork"]})
    assert study.table("ranking", rank=1).select("run", "score_note").row(0) == ("b", None)
