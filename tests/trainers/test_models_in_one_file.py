"""A table or document that holds the histories of several models."""

import json

import pytest

from tests.trainers.sifted import sift, write

LOSSES = {"mlp": [0.9, 0.7, 0.8], "cnn": [0.6, 0.4, 0.2]}
ROWS = [f"{model},{epoch},1.5,{loss}\n" for model in LOSSES for epoch, loss in enumerate(LOSSES[model])]
IN_TURNS = sorted(ROWS, key=lambda row: row[4])
JSON_LINES = [
    json.dumps({"model": model, "epoch": epoch, "val_loss": loss}) + "\n"
    for model in LOSSES
    for epoch, loss in enumerate(LOSSES[model])
]
HEADER = ",epoch,loss,val_loss\n"


def ranked(tmp_path, name, content):
    found = sift(write(tmp_path / "logs", {name: content}), tmp_path)
    return found.table("ranking").sort("rank").select("run", "key", "best_score").rows()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("history.csv", "Model" + HEADER + "".join(ROWS)),
        ("history.csv", "run_name" + HEADER + "".join(IN_TURNS)),
        ("log.jsonl", "".join(JSON_LINES)),
        ("all.json", json.dumps({model: {"loss": [3, 2, 1], "val_loss": LOSSES[model]} for model in LOSSES})),
    ],
)
def test_each_model_is_a_run(tmp_path, name, content):
    assert ranked(tmp_path, name, content) == [("cnn", "val_loss", 0.2), ("mlp", "val_loss", 0.7)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("history.csv", "model" + HEADER + "".join(IN_TURNS)),
        ("history.json", json.dumps({"train": {"loss": [3, 2, 1]}, "val": {"loss": [3, 2, 2]}})),
    ],
)
def test_parts_of_one_training_stay_together(tmp_path, name, content):
    assert len(ranked(tmp_path, name, content)) == 1


def test_a_second_model_that_is_appended(tmp_path):
    assert len(ranked(tmp_path, "history.csv", "model" + HEADER + "".join(ROWS[:3]))) == 1
    found = ranked(tmp_path, "history.csv", "model" + HEADER + "".join(ROWS))
    assert [score for _, _, score in found] == [0.2, 0.7]
