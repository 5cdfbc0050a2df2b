"""Writes `logs/`: tiny trainings by the real tools, which are too heavy to install for the tests.

    python tests/trainers/record.py [NAME]...

Needs torch, torchvision, transformers, accelerate, lightning, tensorboard, ultralytics, keras, timm,
mmengine, stable-baselines3, sacred, dvclive and catboost; `logs/versions.txt` has the versions used.
Weights are emptied, and this machine's paths and names are replaced.
"""

import contextlib
import importlib.metadata
import json
import os
import re
import shutil
import socket
import sys
import tempfile
from pathlib import Path

os.environ |= {
    "KERAS_BACKEND": "torch",
    "YOLO_OFFLINE": "true",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DVC_NO_ANALYTICS": "1",
}
socket.gethostname = lambda: "host"

import numpy as np  # noqa: E402
import torch  # noqa: E402

LOGS = Path(__file__).resolve().parent / "logs"
WEIGHTS = (".pt", ".pth", ".tar", ".ckpt", ".safetensors", ".keras", ".zip")
torch.set_num_threads(1)
torch.manual_seed(0)
X = torch.randn(64, 4)
Y = (X[:, 0] + torch.randn(64) > 0).long()
cross_entropy = torch.nn.functional.cross_entropy


def network():
    return torch.nn.Sequential(torch.nn.Linear(4, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))


def epochs(count, lr=0.05):
    """Training loss, validation loss and accuracy of a model that soon overfits."""
    model = network()
    optimizer = torch.optim.Adam(model.parameters(), lr)
    for _ in range(count):
        for _ in range(2):
            optimizer.zero_grad()
            (loss := cross_entropy(model(X[:32]), Y[:32])).backward()
            optimizer.step()
        logits = model(X[32:])
        accuracy = (logits.argmax(1) == Y[32:]).float().mean()
        yield loss.item(), cross_entropy(logits, Y[32:]).item(), accuracy.item()


def huggingface():
    from transformers import Trainer, TrainingArguments

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.net = network()

        def forward(self, x, labels):
            return {"loss": cross_entropy(self.net(x), labels), "logits": self.net(x)}

    rows = [{"x": x, "labels": y} for x, y in zip(X, Y, strict=True)]
    arguments = TrainingArguments(
        "out", max_steps=12, learning_rate=0.1, seed=7, logging_steps=2, eval_strategy="steps", eval_steps=4,
        save_steps=4, save_only_model=True, load_best_model_at_end=True, metric_for_best_model="gap",
        greater_is_better=False, run_name="first-try", report_to="tensorboard", use_cpu=True,
    )  # fmt: skip

    def gap(p):
        return {
            "gap": float(np.abs(torch.tensor(p.predictions).softmax(1)[:, 1].numpy() - p.label_ids).max())
        }

    trainer = Trainer(
        Model(), arguments, train_dataset=rows[:32], eval_dataset=rows[32:], compute_metrics=gap
    )
    trainer.train()
    trainer.evaluate()
    trainer.save_state()


def lightning():
    import lightning as L

    class TwoOptimizers(L.LightningModule):
        def __init__(self, lr=0.05):
            super().__init__()
            self.save_hyperparameters()
            self.net, self.automatic_optimization = network(), False

        def training_step(self, batch, index):
            for optimizer in self.optimizers():
                optimizer.zero_grad()
                self.manual_backward(loss := cross_entropy(self.net(batch[0]), batch[1]))
                optimizer.step()
            self.log("train_loss", loss)

        def validation_step(self, batch, index):
            self.log("val_loss", cross_entropy(self.net(batch[0]), batch[1]))

        def configure_optimizers(self):
            return [torch.optim.Adam(self.net[i].parameters(), 0.01) for i in (0, 2)]

    data = [torch.utils.data.TensorDataset(X[part], Y[part]) for part in (slice(32), slice(32, 64))]
    trainer = L.Trainer(
        max_epochs=8,
        log_every_n_steps=2,
        logger=L.pytorch.loggers.CSVLogger("."),
        callbacks=L.pytorch.callbacks.ModelCheckpoint(save_top_k=-1),
    )
    trainer.fit(TwoOptimizers(), *(torch.utils.data.DataLoader(part, 8) for part in data))


def tensorboard():
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter("trial") as writer:
        for epoch, (loss, val_loss, _) in enumerate(epochs(5)):
            writer.add_scalar("loss/train", loss, epoch)
            writer.add_scalar("loss/val", val_loss, epoch)
        settings = {"lr": 0.05, "width": 32, "optimizer": "adam", "bias": True, "decay": 0.0}
        writer.add_hparams(settings, {"hparam/val_loss": val_loss})


def ultralytics():
    import matplotlib
    from PIL import Image, ImageDraw

    data = Path(tempfile.mkdtemp())
    os.environ["YOLO_CONFIG_DIR"] = str(data)
    from ultralytics import YOLO, settings
    from ultralytics.utils import USER_CONFIG_DIR

    settings.update({key: False for key, value in settings.items() if value is True} | {"tensorboard": True})
    # It would download this font.
    shutil.copy(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", USER_CONFIG_DIR / "Arial.ttf")
    for folder in ("images", "labels"):
        (data / folder).mkdir()
    for number in range(16):
        image, left = Image.new("RGB", (64, 64)), 8 + number
        ImageDraw.Draw(image).rectangle((left, 16, left + 32, 48), "white")
        image.save(data / f"images/{number}.png")
        (data / f"labels/{number}.txt").write_text(f"0 {(left + 16) / 64} 0.5 0.5 0.5\n")
    Path("squares.yaml").write_text(f"path: {data}\ntrain: images\nval: images\nnames: [square]\n")
    YOLO("yolo11n.yaml").train(
        data="squares.yaml", project=os.getcwd(), epochs=12, close_mosaic=3, save_period=1, imgsz=64, batch=2,
        nbs=2, workers=0, amp=False, plots=False, pretrained=False,
    )  # fmt: skip
    os.remove("squares.yaml")
    drop_large_records(next(Path().glob("*/*tfevents*")))
    # What each file itself says that it holds, before it is emptied.
    saved = {path.name: torch.load(path, weights_only=False) for path in sorted(Path().glob("*/weights/*"))}
    losses = {name: state["train_metrics"]["val/cls_loss"] for name, state in saved.items()}
    (LOGS / "ultralytics-weights.json").write_text(json.dumps(losses, indent=1) + "\n")


def keras():
    import keras

    model = keras.Sequential([keras.layers.Dense(32, "relu"), keras.layers.Dense(2, "softmax")])
    model.compile(keras.optimizers.Adam(0.05), "sparse_categorical_crossentropy", metrics=["accuracy"])
    for folder, split in (("validated", 0.5), ("not_validated", 0.0)):
        os.mkdir(folder)
        name = "model.{epoch:02d}-{val_loss:.4f}.keras" if split else "model_epoch_{epoch}.keras"
        callbacks = [
            keras.callbacks.CSVLogger(f"{folder}/training.csv"),
            keras.callbacks.ModelCheckpoint(f"{folder}/{name}"),
        ]
        model.fit(X.numpy(), Y.numpy(), 8, 6, validation_split=split, callbacks=callbacks, verbose=0)


def timm():
    """Its train.py is not in the package, so this calls the same writers."""
    from timm.utils import CheckpointSaver, update_summary

    model = network()
    Path("args.yaml").write_text("model: mlp\nepochs: 6\neval_metric: top1\ncooldown_epochs: 0\n")
    saver = CheckpointSaver(model, torch.optim.SGD(model.parameters()), checkpoint_dir=".", max_history=3)
    for epoch, (loss, val_loss, accuracy) in enumerate(epochs(6)):
        scores = {"loss": val_loss, "top1": 100 * accuracy, "top5": 100.0}
        update_summary(epoch, {"loss": loss}, scores, "summary.csv", lr=0.05, write_header=not epoch)
        saver.save_checkpoint(epoch, metric=scores["top1"])


def mmengine():
    from mmengine.config import Config
    from mmengine.evaluator import BaseMetric
    from mmengine.model import BaseModel
    from mmengine.registry import DATASETS, METRICS, MODELS
    from mmengine.runner import Runner

    @MODELS.register_module()
    class Net(BaseModel):
        def __init__(self):
            super().__init__()
            self.net = network()

        def forward(self, x, y, mode):
            return {"loss": cross_entropy(self.net(x), y)} if mode == "loss" else self.net(x).argmax(1) == y

    @METRICS.register_module()
    class Top1(BaseMetric):
        default_prefix = "accuracy"

        def process(self, batch, samples):
            self.results += [float(sample) for sample in samples]

        def compute_metrics(self, results):
            return {"top1": 100 * float(np.mean(results))}

    @DATASETS.register_module()
    def rows(start):
        return torch.utils.data.TensorDataset(X[start : start + 32], Y[start : start + 32])

    def loader(start):
        return {
            "dataset": {"type": "rows", "start": start},
            "batch_size": 8,
            "sampler": {"type": "DefaultSampler"},
            "collate_fn": {"type": "default_collate"},
        }

    config = {
        "model": {"type": "Net"},
        "work_dir": "work",
        "train_dataloader": loader(0),
        "val_dataloader": loader(32),
        "optim_wrapper": {"optimizer": {"type": "Adam", "lr": 0.01}},
        "train_cfg": {"by_epoch": True, "max_epochs": 5},
        "val_cfg": {},
        "val_evaluator": {"type": "Top1"},
        "randomness": {"seed": 3},
        "default_hooks": {"checkpoint": {"type": "CheckpointHook", "interval": 1, "save_best": "auto"}},
        "visualizer": {"type": "Visualizer", "vis_backends": [{"type": "LocalVisBackend"}]},
    }
    Runner.from_cfg(Config(config)).train()
    # It describes the machine.
    next(Path().glob("work/*/*.log")).unlink()


def sb3():
    import gymnasium
    from stable_baselines3 import PPO
    from stable_baselines3.common import callbacks, env_util, logger, monitor

    model = PPO("MlpPolicy", env_util.make_vec_env("CartPole-v1", monitor_dir="ppo"), n_steps=128, seed=0)
    model.set_logger(logger.configure("ppo", ["csv"]))
    judged = monitor.Monitor(gymnasium.make("CartPole-v1"))
    evaluate = callbacks.EvalCallback(judged, eval_freq=256, log_path="ppo", best_model_save_path="ppo")
    model.learn(1024, [evaluate, callbacks.CheckpointCallback(256, "ppo")])


def sacred():
    from sacred import SETTINGS, Experiment, observers

    SETTINGS.HOST_INFO.INCLUDE_CPU_INFO = SETTINGS.HOST_INFO.INCLUDE_GPU_INFO = False
    SETTINGS.DISCOVER_SOURCES = SETTINGS.DISCOVER_DEPENDENCIES = "none"
    SETTINGS.CAPTURE_MODE = "no"
    experiment = Experiment("blobs", save_git_info=False)
    experiment.observers.append(observers.FileStorageObserver(".", copy_sources=False))
    experiment.add_config(lr=0.05, fail=False)

    @experiment.main
    def train(lr, fail, _run):
        for epoch, (loss, val_loss, _) in enumerate(epochs(4, lr)):
            _run.log_scalar("train.loss", loss, epoch)
            _run.log_scalar("val.loss", val_loss, epoch)
        if fail:
            raise ValueError("bad batch")

    experiment.run()
    with contextlib.suppress(ValueError):
        experiment.run(config_updates={"fail": True})


def dvclive():
    from dvclive import Live

    with Live(save_dvc_exp=False, dvcyaml=None) as live:
        live.log_param("lr", 0.05)
        for loss, val_loss, accuracy in epochs(5):
            for name, value in {"train/loss": loss, "val/loss": val_loss, "val/acc": accuracy}.items():
                live.log_metric(name, value)
            live.next_step()


def catboost():
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(12, 0.5, 3, eval_metric="AUC", thread_count=1, verbose=False)
    model.fit(X[:32].numpy(), Y[:32].numpy(), eval_set=(X[32:].numpy(), Y[32:].numpy()))
    print("CatBoost's best iteration:", model.best_iteration_)


def drop_large_records(events):
    """Leaves out the model's graph."""
    content, kept = events.read_bytes(), b""
    while content:
        size = 16 + int.from_bytes(content[:8], "little")
        kept, content = kept + (content[:size] if size < 10_000 else b""), content[size:]
    events.write_bytes(kept)


def keep(scratch, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(scratch, target)
    places = {scratch: "/logs", str(LOGS.parent): "/code", sys.prefix: "/python"}
    for path in filter(Path.is_file, target.rglob("*")):
        if path.suffix in WEIGHTS:
            path.write_text("weights\n")
        elif path.suffix in (".json", ".yaml", ".py", ".txt", ""):
            text = re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], path.read_text())
            text = re.sub(r'"hostname": "[^"]*"', '"hostname": "host"', text)
            path.write_text(re.sub(r'"Linux-[^"]*"', '"Linux"', re.sub(r'"\.\./[^"]*/', '"', text)))


TOOLS = [
    huggingface,
    lightning,
    tensorboard,
    ultralytics,
    keras,
    timm,
    mmengine,
    sb3,
    sacred,
    dvclive,
    catboost,
]

if __name__ == "__main__":
    LOGS.mkdir(exist_ok=True)
    for tool in TOOLS:
        if tool.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                torch.manual_seed(1)
                tool()
                keep(scratch, LOGS / tool.__name__)
    packages = [{huggingface: "transformers", sb3: "stable-baselines3"}.get(t, t.__name__) for t in TOOLS]
    (LOGS / "versions.txt").write_text("".join(f"{p} {importlib.metadata.version(p)}\n" for p in packages))
