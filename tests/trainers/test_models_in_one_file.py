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
        ("history.csv", "model" + HEADER + "".join(IN_TURNS)),
        ("history.csv", ("model" + HEADER + "".join(ROWS)).replace("\n", "\r")),
        ("history.csv", "backbone" + HEADER + "".join(ROWS)),
        ("history.csv", ("model" + HEADER + "".join(ROWS)).replace(",", ";").replace("\n", "\r\n")),
        ("log.jsonl", "".join(JSON_LINES)),
        ("all.json", json.dumps({model: {"loss": [3, 2, 1], "val_loss": LOSSES[model]} for model in LOSSES})),
    ],
)
def test_each_model_is_a_run(tmp_path, name, content):
    assert ranked(tmp_path, name, content) == [("cnn", "val_loss", 0.2), ("mlp", "val_loss", 0.7)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "history.csv",
            "model" + HEADER + "".join(IN_TURNS).replace("mlp", "teacher").replace("cnn", "student"),
        ),
        ("history.csv", "layer" + HEADER + "".join(IN_TURNS)),
        ("history.csv", "lr" + HEADER + "".join(f"{0.1 if n < 3 else 0.01},{n},1,1\n" for n in range(6))),
        ("eval_log.csv", "step,seed,val_loss\n" + "".join(f"{n},{s},1\n" for n in range(5) for s in (1, 2))),
        ("history.json", json.dumps({"train": {"loss": [3, 2, 1]}, "val": {"loss": [3, 2, 2]}})),
    ],
)
def test_parts_of_one_training_stay_together(tmp_path, name, content):
    assert len(ranked(tmp_path, name, content)) == 1


def test_a_second_model_that_is_appended(tmp_path):
    assert len(ranked(tmp_path, "history.csv", "model" + HEADER + "".join(ROWS[:3]))) == 1
    found = ranked(tmp_path, "history.csv", "model" + HEADER + "".join(ROWS))
    assert [score for _, _, score in found] == [0.2, 0.7]


def test_the_second_model_may_begin_after_many_megabytes(tmp_path):
    padding = "x" * 2000
    rows = (f"{model},{n},1.5,{LOSSES[model][n % 3]},{padding}\n" for model in LOSSES for n in range(4500))
    found = ranked(tmp_path, "history.csv", "model,epoch,loss,val_loss,note\n" + "".join(rows))
    assert found == [("cnn", "val_loss", 0.2), ("mlp", "val_loss", 0.7)]


def test_the_seeds_in_a_table_form_groups_within_their_own_file(tmp_path):
    rows = "".join(f"{seed},{row}" for seed in (1, 2) for row in ROWS)
    table = "seed,model" + HEADER + rows
    found = sift(write(tmp_path / "logs", {"a/history.csv": table, "b/history.csv": table}), tmp_path)
    groups = found.table("ranking").group_by("group").agg("best_score")["best_score"].to_list()
    assert sorted(groups) == [[0.2, 0.2], [0.2, 0.2], [0.7, 0.7], [0.7, 0.7]]


def test_the_folds_of_two_files_stay_apart(tmp_path):
    def table(scale):
        return "fold" + HEADER + "".join(f"{f},{n},1,{scale * f / n}\n" for f in (1, 2) for n in (1, 2))

    found = sift(write(tmp_path / "logs", {"vgg.csv": table(1), "vit.csv": table(4)}), tmp_path)
    scores = {"vgg_fold_1": 0.5, "vgg_fold_2": 1, "vit_fold_1": 2, "vit_fold_2": 4}
    assert dict(found.rows("ranking", "run", "best_score")) == scores


def printed(model, heading="", prefix=""):
    lines = (f"{prefix}Epoch {n}: loss 1.5 val_loss {loss}\n" for n, loss in enumerate(LOSSES[model], 1))
    return heading + "".join(lines) + "Best epoch: 1\n"


@pytest.mark.parametrize(
    ("log", "names"),
    [
        (
            printed("mlp", "== Fold 1/2 ==\n") + printed("cnn", "== Fold 2/2 ==\n"),
            ["logs_fold_2", "logs_fold_1"],
        ),
        (
            printed("mlp", prefix="[seed 7] ") + printed("cnn", prefix="[seed 8] "),
            ["logs_seed_8", "logs_seed_7"],
        ),
        (printed("mlp", "seed: 1\nModel: mlp\n") + printed("cnn", "seed: 1\nModel: cnn\n"), ["cnn", "mlp"]),
    ],
)
def test_trainings_that_one_log_prints_in_turn(tmp_path, log, names):
    found = sift(
        write(tmp_path / "logs", {"train.log": log + "RuntimeError: CUDA out of memory\n"}), tmp_path
    )
    assert found.table("ranking").sort("rank").select("run", "best_score").rows() == [
        *zip(names, (0.2, 0.7), strict=True)
    ]
    assert dict(found.rows("runs", "run", "status")) == dict(zip(names, ("crashed", "finished"), strict=True))


def test_a_log_that_goes_on_to_its_second_fold(tmp_path):
    first = printed("mlp", "Fold 1\n")
    assert len(ranked(tmp_path, "train.log", first)) == 1
    found = ranked(tmp_path, "train.log", first + printed("cnn", "Fold 2\n"))
    assert found == [("logs_fold_2", "val_loss", 0.2), ("logs_fold_1", "val_loss", 0.7)]


def test_the_folds_of_a_job_have_its_settings(tmp_path):
    table = "fold" + HEADER + "".join(f"{fold},{n},1,1\n" for fold in (1, 2) for n in (1, 2))
    found = sift(write(tmp_path / "logs", {"history.csv": table, ".hydra/config.yaml": "lr: 3"}), tmp_path)
    assert dict(found.table("params").filter(run="logs_fold_2").select("key", "value").rows()) == {
        "fold": "2",
        "lr": "3",
    }


@pytest.mark.parametrize(
    ("header", "note"),
    [
        ("model,epoch,loss,val_loss\n-,count,[nats],[nats]\n", ""),
        ("model,epoch,loss,val_loss\nlabel,passes,kelvin,kelvin\n", ""),
        ("run,,train,val\nmodel,epoch,loss,loss\n", ""),
        (",,train,val\nmodel,epoch,loss,loss\n", ""),
        ("model,epoch,loss,val_loss,note\n", ',"two\nlines"'),
    ],
)
def test_units_two_header_rows_and_line_breaks_hide_no_model(tmp_path, header, note):
    found = ranked(tmp_path, "history.csv", header + "".join(ROWS).replace("\n", f"{note}\n"))
    assert [(run, key[:3], score) for run, key, score in found] == [("cnn", "val", 0.2), ("mlp", "val", 0.7)]


@pytest.mark.parametrize(
    ("log", "scores"),
    [
        (printed("cnn") + "Early stopping triggered.\n" + printed("mlp"), [0.2, 0.7]),
        ((printed("cnn") + printed("mlp")).replace(": loss", "/3: loss"), [0.2, 0.7]),
        (printed("cnn", prefix="[cnn | ") + printed("mlp", prefix="[mlp | "), [0.2, 0.7]),
        ((printed("cnn") + printed("mlp")).replace(": loss", "/9: loss"), [0.7]),
        (printed("cnn") + "Training finished\nTest epoch 1: accuracy 0.5\n", [0.2]),
    ],
)
def test_a_training_after_one_that_ended_is_a_run_and_a_second_attempt_is_none(tmp_path, log, scores):
    assert [score for _, _, score in ranked(tmp_path, "train.log", log)] == scores


def test_the_trainings_in_the_output_that_wandb_captured(tmp_path):
    files = {
        "output.log": printed("mlp", "Model: mlp\n") + printed("cnn", "Model: cnn\n"),
        "config.yaml": "lr:\n  value: 3\n",
    }
    write(tmp_path / "logs/wandb/run-20250101_101010-abc/files", files)
    found = sift(tmp_path / "logs", tmp_path)
    assert dict(found.rows("ranking", "run", "best_score")) == {"cnn": 0.2, "mlp": 0.7}
    assert ("cnn", "lr", "3") in found.rows("params", "run", "key", "value")


def test_a_job_is_no_run_beside_its_folds_and_its_crash_is_the_last_one_s(tmp_path):
    table = "fold" + HEADER + "".join(f"{fold},{n},1,1\n" for fold in (1, 2) for n in (1, 2))
    files = {
        "history.csv": table,
        ".hydra/config.yaml": "lr: 3",
        "main.log": "RuntimeError: CUDA out of memory\n",
    }
    status = dict(sift(write(tmp_path / "logs", files), tmp_path).rows("runs", "run", "status"))
    assert status == {"logs_fold_1": "running", "logs_fold_2": "crashed"}


def test_half_a_surrogate_pair_in_a_models_name_costs_only_its_lines(tmp_path):
    content = "".join(JSON_LINES).replace("cnn", r"caf\udce9")
    found = sift(write(tmp_path / "logs", {"log.jsonl": content}), tmp_path)
    assert found.table("ranking").drop_nulls("rank").select("run", "best_score").rows() == [("mlp", 0.7)]
    problems = found.table("problems").filter(severity="warning")
    assert set(problems["line"].drop_nulls()) == {4, 5, 6}
    assert found.table("problems").filter(severity="error").is_empty()
