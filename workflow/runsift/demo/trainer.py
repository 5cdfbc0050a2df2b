"""A training loop that logs as Lightning does on several ranks, faults included."""

import math
from pathlib import Path

import numpy as np

from runsift.demo.model import Model, neighbourhoods
from runsift.demo.story import DEFAULTS, Scenario
from runsift.demo.weather import CHANNELS, LEAD_TIMES, SPLITS, STATIONS, Array, dataset
from runsift.demo.writer import RunWriter

# (split, data set, step, metric) -> each channel's mean over the data set, for every whole evaluation.
Truth = dict[tuple[str, str, int, str], Array]

_COLUMNS = {"rmse": CHANNELS, "temperature_rollout_error": LEAD_TIMES}
_SECONDS_A_STEP = 6
_STEP_WITH_MISSING_READING = 330
_STEPS_BETWEEN_IMAGES = 150


class DemoTrainer:
    def __init__(self, scenario: Scenario, folder: Path, now: float) -> None:
        self.scenario = scenario
        self.config = DEFAULTS | scenario.overrides
        self.writer = RunWriter(folder, now - 3600 * scenario.hours_ago)
        self.random = np.random.default_rng(self.config["seed"])
        self.model = Model(self.config["model.radius"], self.config["model.hidden"], self.random)
        self.ranks: int = self.config["trainer.devices"]
        self.batch_size: int = self.config["data.batch_size_per_device"]
        self.truth: Truth = {}

    def run(self) -> Truth:
        scenario, writer = self.scenario, self.writer
        last_step = self.config["trainer.max_steps"]
        writer.start(self.config, scenario.overrides, [scenario.tag], checkpoint=None)
        for name in SPLITS["valid"]:
            self._evaluate("valid", name, 0, batches=[2] * self.ranks)
        self._fit(0, scenario.killed_at)
        if scenario.killed_at and scenario.resumed:
            step = scenario.killed_at - self.config["trainer.val_check_interval"]
            writer.clock += 1200
            writer.start(self.config, scenario.overrides, [scenario.tag], checkpoint=step)
            self.model.state = writer.load_checkpoint(step)
            self._fit(step, None)
        if scenario.resumed or not scenario.killed_at:
            writer.log("Starting testing!")
            writer.scalars(last_step, self._evaluate("test", SPLITS["test"][0], last_step))
            writer.log(f"Output dir: {writer.folder}")
        writer.flush()
        return self.truth

    def _fit(self, start: int, killed_at: int | None) -> None:
        config, archive = self.config, dataset("archive")
        inputs = neighbourhoods(archive.now, self.model.radius)
        for step in range(start + 1, config["trainer.max_steps"] + 1):
            batch = tuple(
                self.random.integers((len(inputs), STATIONS), size=(self.ranks * self.batch_size, 2)).T
            )
            targets = archive.future[batch]
            if step == _STEP_WITH_MISSING_READING and not config["data.mask_missing"]:
                targets[0, CHANNELS.index("humidity"), 0] = np.nan
            lr = self._learning_rate(step)
            loss, norm = self.model.learn(inputs[batch], targets, step, lr, config["optimizer.weight_decay"])
            self.writer.clock += _SECONDS_A_STEP
            # Lightning logs a step under its number counted from 0, and names folders by steps done.
            if step % config["trainer.log_every_n_steps"] == 0:
                self.writer.scalars(step - 1, {"lr-AdamW": lr, "train/grad_norm": norm, "train/loss": loss})
            if step == killed_at:
                first, second = SPLITS["valid"]
                self._evaluate("valid", first, step)
                self._evaluate("valid", second, step, batches=[1 + rank % 2 for rank in range(self.ranks)])
                return
            if step % config["trainer.val_check_interval"] == 0:
                means = [self._evaluate("valid", name, step) for name in SPLITS["valid"]]
                self.writer.scalars(step - 1, {key: mean for part in means for key, mean in part.items()})
                self.writer.save_checkpoint(step, self.model.state)

    def _learning_rate(self, step: int) -> float:
        warmup, total = self.config["optimizer.warmup_steps"], self.config["trainer.max_steps"]
        if step <= warmup:
            factor = (step / warmup) ** 3
        else:
            factor = 0.55 + 0.45 * math.cos(math.pi * (step - warmup) / (total - warmup))
        return float(self.config["optimizer.lr"] * factor)

    def _evaluate(
        self, split: str, name: str, step: int, batches: list[int] | None = None
    ) -> dict[str, float]:
        """`batches` stops each rank early. Returns the means as Lightning logs them, padding included."""
        data, writer = dataset(name), self.writer
        forecast = self.model.forecast(data.now)
        squares = ((forecast - data.future) ** 2).mean(axis=1)
        errors = dict(zip(_COLUMNS, (np.sqrt(squares.mean(axis=2)), np.sqrt(squares[:, 0])), strict=True))
        size = len(data.descriptions)
        padded = np.arange(math.ceil(size / self.ranks) * self.ranks) % size
        place = f"{split}/step_{step}/{name}"
        writer.clock += 10
        for rank in range(self.ranks):
            samples = padded[rank :: self.ranks][: batches[rank] * self.batch_size if batches else None]
            writer.descriptions(place, rank, [data.descriptions[sample] for sample in samples])
            first_batch = samples[: self.batch_size]
            writer.batch_info(place, rank, {"data": data.now[first_batch], "label": data.future[first_batch]})
            for metric, values in errors.items():
                writer.shard(place, rank, metric, _COLUMNS[metric], values[samples])
        if not batches:
            self.truth |= {
                (split, name, step, metric): values.mean(axis=0) for metric, values in errors.items()
            }
        if name == SPLITS["valid"][0] and step % _STEPS_BETWEEN_IMAGES == 0:
            writer.image(place, forecast[0, :, 0, -1], data.future[0, :, 0, -1])
        return {f"{name}/{metric}": float(values[padded].mean()) for metric, values in errors.items()}
