"""What the real tools wrote in `record.py`, against what each of them chose or stored itself."""

import csv
import io
import json
import re
import shutil
import zipfile

import pytest

from tests.trainers.sifted import DAY, RECORDED, recorded, sift, write


def keep_rows(path, count):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[: count + 1]))


def test_ultralytics_files_hold_the_epochs_that_they_say_inside(tmp_path):
    found = sift(RECORDED / "ultralytics", tmp_path, compare={"primary": {"metric": "val/cls_loss"}})
    assert found.scores == pytest.approx(json.loads((RECORDED / "ultralytics-weights.json").read_text()))
    assert (found.run["trainer"], found.run["status"]) == ("ultralytics", "finished")
    assert set(found.rows("series", "step_unit", "n")) == {("epoch", 12)}
    assert [change.step for change in found.conventions.expected_changes] == [10]


def test_ultralytics_selects_by_map_and_its_best_file_serves(tmp_path):
    logs = recorded("ultralytics", tmp_path)
    for path in logs.glob("train/weights/epoch*"):
        path.unlink()
    found = sift(logs, tmp_path)
    assert (found.run["best_step"], found.run["best_score"], found.checkpoint) == (
        10,
        0.50847,
        "weights/best.pt",
    )


@pytest.mark.parametrize(("patience", "status"), [(100, "stalled"), (2, "early_stopped")])
def test_ultralytics_short_of_its_epochs(tmp_path, patience, status):
    arguments = recorded("ultralytics", tmp_path) / "train/args.yaml"
    text = arguments.read_text().replace("\nepochs: 12", "\nepochs: 50")
    arguments.write_text(text.replace("patience: 100", f"patience: {patience}"))
    assert sift(tmp_path / "logs", tmp_path, after=DAY).run["status"] == status


def test_lightning_with_two_optimizers(tmp_path):
    with open(RECORDED / "lightning/lightning_logs/version_0/metrics.csv") as file:
        losses = [float(row["val_loss"]) for row in csv.DictReader(file) if row["val_loss"]]
    found = sift(RECORDED / "lightning", tmp_path)
    assert found.scores == {f"epoch={e}-step={8 * e + 8}.ckpt": loss for e, loss in enumerate(losses)}
    assert found.run["last_step"] == 32


@pytest.mark.parametrize(("rows", "status"), [(24, "finished"), (23, "running")])
def test_lightning_is_finished_when_its_last_epoch_is_validated(tmp_path, rows, status):
    folder = recorded("lightning", tmp_path) / "lightning_logs/version_0"
    keep_rows(folder / "metrics.csv", rows)
    write(folder, {"config.yaml": "trainer: {max_epochs: 8}", "hparams.yaml": "{}"})
    assert sift(folder, tmp_path).run["status"] == status


@pytest.mark.parametrize("removed", ["trainer_state.json", None])
def test_hugging_face_evaluates_its_best_model_again(tmp_path, removed):
    folder = recorded("huggingface", tmp_path) / "out"
    state = json.loads((folder / "checkpoint-12/trainer_state.json").read_text())
    if removed:
        shutil.move(folder / removed, tmp_path)
    found = sift(folder, tmp_path)
    during_training = [row["eval_loss"] for row in state["log_history"] if "eval_loss" in row]
    assert [value for _, value in found.points("eval_loss")] == pytest.approx(during_training)
    assert (f"out/{found.checkpoint}", found.run["best_score"]) == (
        state["best_model_checkpoint"],
        pytest.approx(state["best_metric"]),
    )
    assert (found.run["status"], found.run["name"], found.run["world_size"]) == ("finished", "first-try", 1)
    wanted = {
        "seed": "7",
        "learning_rate": "0.1",
        "lr_scheduler_type": "linear",
        "greater_is_better": "false",
    }
    assert wanted.items() <= found.params.items()


@pytest.mark.parametrize("torn", ["no state", "marked", "shard missing"])
def test_a_half_written_hugging_face_checkpoint_is_not_recommended(tmp_path, torn):
    folder = recorded("huggingface", tmp_path) / "out"
    whole = json.loads((folder / "trainer_state.json").read_text())["best_model_checkpoint"].removeprefix(
        "out/"
    )
    if torn == "no state":
        (folder / whole / "trainer_state.json").unlink()
    elif torn == "marked":
        write(folder / whole, {"checkpoint-is-incomplete.txt": "in progress"})
    else:
        (folder / whole / "model.safetensors").rename(folder / whole / "model-00001-of-00002.safetensors")
    assert sift(folder, tmp_path).checkpoint not in (whole, None)


def test_hugging_face_seeds_group_whatever_the_folders_are_called(tmp_path):
    arguments = (RECORDED / "huggingface/out/checkpoint-4/training_args.bin").read_bytes()
    for name, seed, last in [("ant", 1, 12), ("bee", 2, 12), ("cat", 3, 8)]:
        folder = tmp_path / "logs" / name / f"checkpoint-{last}"
        shutil.copytree(RECORDED / f"huggingface/out/checkpoint-{last}", folder)
        write(folder, {"training_args.bin": with_seed(arguments, seed)})
    found = sift(tmp_path / "logs", tmp_path)
    assert len(set(found.rows("ranking", "task", "group"))) == 1
    assert sorted(found.table("params").filter(key="seed")["value"]) == ["1", "2", "3"]


def with_seed(archive, seed):
    pickled = zipfile.ZipFile(io.BytesIO(archive)).read("training_args/data.pkl")
    return re.sub(rb"(?s)(\0seed.{2,5}K)\x07", lambda found: found[1] + bytes([seed]), pickled)


def test_keras_names_count_epochs_from_one(tmp_path):
    scores = sift(RECORDED / "keras/validated", tmp_path).scores
    assert len(scores) == 6
    assert all(name.endswith(f"-{score:.4f}.keras") for name, score in scores.items())


@pytest.mark.parametrize("missing", ["NA", "nan"])
def test_keras_without_validation_is_scored_by_its_loss(tmp_path, missing):
    text = (RECORDED / "keras/not_validated/training.csv").read_text().replace("NA", missing)
    found = sift(write(tmp_path / "logs", {"training.csv": text}), tmp_path)
    assert (found.run["task"], found.run["rank"]) == ("loss", 1)
    assert set(found.table("findings")["severity"]) <= {"info"}


def test_timm(tmp_path):
    found = sift(RECORDED / "timm", tmp_path)
    # Its saver keeps the three best, and the first of equals as the best.
    kept = {f"checkpoint-{epoch}.pth.tar": 75 for epoch in (0, 1, 3)}
    assert found.scores == {**kept, "model_best.pth.tar": 75, "last.pth.tar": 68.75}
    assert (found.checkpoint, found.run["status"]) == ("checkpoint-0.pth.tar", "finished")


def test_mmengine(tmp_path):
    found = sift(RECORDED / "mmengine", tmp_path)
    assert (found.checkpoint, found.run["status"]) == ("best_accuracy_top1_epoch_4.pth", "finished")
    assert found.params["optim_wrapper.optimizer.lr"] == "0.01"


def test_stable_baselines_evaluations_equal_its_logged_means(tmp_path):
    folder = recorded("sb3", tmp_path) / "ppo"
    logged = sift(folder, tmp_path / "with").points("eval/mean_reward")
    (folder / "progress.csv").unlink()
    found = sift(folder, tmp_path)
    assert found.points("eval/mean_reward") == logged
    assert found.scores["best_model.zip"] == max(value for _, value in logged)
    assert found.scores["rl_model_256_steps.zip"] == logged[0][1]


def test_a_stable_baselines_monitor_alone_is_scored_by_its_rewards(tmp_path):
    text = (RECORDED / "sb3/ppo/0.monitor.csv").read_text()
    found = sift(write(tmp_path / "logs", {"0.monitor.csv": text}), tmp_path)
    assert found.run["best_score"] == max(float(line.split(",")[0]) for line in text.splitlines()[2:])


def test_sacred(tmp_path):
    found = sift(RECORDED / "sacred", tmp_path)
    assert found.rows("runs", "status", "cause") == [("finished", None), ("crashed", "ValueError: bad batch")]
    assert set(found.table("ranking")["task"]) == {"val.loss"}
    assert not any(path.endswith(".json") for path in found.table("skipped")["path"])


def test_dvclive(tmp_path):
    found = sift(RECORDED / "dvclive", tmp_path)
    assert found.rows("series", "key", "n") == [("train/loss", 5), ("val/acc", 5), ("val/loss", 5)]
    assert found.params == {"lr": "0.05"}


def test_catboost(tmp_path):
    found = sift(RECORDED / "catboost", tmp_path)
    # 3 is the model's `best_iteration_`.
    assert (found.conventions.score, found.run["best_step"], found.run["status"]) == (
        "test/AUC",
        3,
        "finished",
    )
    assert found.rows("series", "key", "n") == [("learn/Logloss", 12), ("test/AUC", 12), ("test/Logloss", 12)]


def test_tensorboard_hparams(tmp_path):
    found = sift(RECORDED / "tensorboard", tmp_path)
    assert found.params == {"lr": "0.05", "width": "32", "optimizer": "adam", "bias": "1", "decay": "0"}
    assert found.run["task"] == "loss/val"


@pytest.mark.parametrize("tool", ["huggingface", "catboost"])
def test_conventions_outlive_the_logs(tmp_path, tool):
    def answers():
        found = sift(tmp_path / "logs", tmp_path)
        runs = found.rows("runs", "trainer", "name", "status", "cause")
        return runs, found.rows("params", "key", "value"), found.rows("ranking", "task", "peak_score")

    recorded(tool, tmp_path)
    before = answers()
    shutil.rmtree(tmp_path / "logs")
    (tmp_path / "logs").mkdir()
    assert answers() == before
