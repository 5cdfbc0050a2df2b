import numpy as np
import pytest

STEPS = np.arange(1, 9) * 25


def train(study, run, saved, **curves):
    study.curves(run, STEPS, **curves)
    for step in saved:
        study.write(run, f"checkpoints/step_{step}.pt", "weights")


def test_the_rank_does_not_depend_on_which_checkpoints_survive(study):
    train(study, "a", [200], val_loss=[1, 0.8, 0.7, 0.6, 0.55, 0.52, 0.51, 0.5])
    train(study, "b", [200], val_loss=[1, 0.7, 0.5, 0.4, 0.45, 0.5, 0.55, 0.6])
    row = study.build().row("ranking", rank=1)
    columns = ("run", "peak_step", "peak_score", "best_step", "best_score")
    assert [row[column] for column in columns] == ["b", 100, 0.4, 200, 0.6]
    assert row["checkpoint"].endswith("step_200.pt")


@pytest.mark.parametrize(
    "curves",
    [
        {"val_loss": [3.39, 3.43, 3.58, 3.6, 29, 64, 68, 57]},
        {"val_acc": [0.9, 0.89, 0.88, 0.85, 0.8, 0.1, 0.11, 0.1]},
    ],
)
def test_a_ruined_checkpoint_is_not_recommended(study, curves):
    train(study, "a", [150, 200], **curves)
    row = study.build().row("ranking")
    assert (row["checkpoint"], row["peak_step"], row["best_step"]) == (None, 25, 25)
    assert "No usable checkpoint" in row["note"]
    assert "best step was 25" in row["note"]
    assert all("ruined" in note for note in study.column("checkpoints", "note"))


def test_an_overfitted_checkpoint_is_still_usable(study):
    validation = [0.35, 0.3, 0.36, 0.45, 0.55, 0.62, 0.7, 0.75]
    train(study, "a", [200], val_loss=validation, train_loss=10 / STEPS)
    row = study.build().row("ranking")
    assert (row["best_step"], row["peak_step"]) == (200, 50)
