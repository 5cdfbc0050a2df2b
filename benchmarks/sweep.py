"""Seeded logs of a sweep in the sharded layout, written fast enough to be made anew for each benchmark."""

import math
import os
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_STEPS_APART = 100
_LINES_A_WRITE = 100_000


@dataclass(frozen=True)
class Sweep:
    """The defaults are the usual sweep: 128,000 shards."""

    runs: int = 20
    steps: int = 50
    datasets: int = 4
    ranks: int = 8
    samples: int = 1021
    # Columns of the widest metric. The other two have one each.
    channels: int = 20
    # Points of a training curve in each run.
    points: int = 0
    seed: int = 0

    def scaled(self, factor: float) -> "Sweep":
        """About `factor` times the input, by fewer or more runs and steps."""
        runs = max(min(self.runs, 2), round(self.runs * math.sqrt(factor)))
        steps = max(2, round(self.steps * self.runs * factor / runs))
        return replace(self, runs=runs, steps=steps, points=round(self.points * factor))

    def __str__(self) -> str:
        text = f"{self.runs} runs x {self.steps} steps x {self.datasets} data sets x {self.ranks} ranks"
        return f"{text}, {self.samples:,} samples, {self.channels} + 1 + 1 columns"

    def write(self, logs: Path) -> None:
        """Every run has just ended normally."""
        for run in range(self.runs):
            folder = run_folder(logs, run)
            (folder / ".hydra").mkdir(parents=True)
            (folder / ".hydra/config.yaml").write_text(
                f"task_name: train\nseed: {run % 2}\nwidth: {run // 2}\n"
            )
            for number in range(1, self.steps + 1):
                self.write_step(logs, run, number)
            if self.points:
                self._write_curve(folder / "metrics.csv", run)
            stamp = f"[{datetime.now(UTC):%Y-%m-%d %H:%M:%S},000][__main__][INFO] - [rank: 0]"
            (folder / "train.log").write_text(f"{stamp} Starting training!\n{stamp} Output dir: {folder}\n")

    def write_step(self, logs: Path, run: int, number: int) -> None:
        """The run's `number`th validation, dealt to the ranks as the distributed sampler does."""
        step = number * _STEPS_APART
        dealt = (
            (np.arange(math.ceil(self.samples / self.ranks) * self.ranks) % self.samples)
            .reshape(-1, self.ranks)
            .T
        )
        level = 1000 * (1 + 1 / math.sqrt(number)) * (1 - 0.05 * (run // 2) / self.runs)
        for dataset in range(self.datasets):
            folder = run_folder(logs, run) / f"metric/valid/step_{step}/set_{dataset}"
            folder.mkdir(parents=True)
            noise = np.random.default_rng([self.seed, run, number, dataset])
            difficulty = _difficulty(self.seed, dataset, self.samples, self.channels + 2)
            errors = difficulty * level * (0.9 + 0.2 * noise.random(difficulty.shape, np.float32))
            cells = _cells()[np.minimum(errors, 9999).astype(np.intp)]
            for rank, samples in enumerate(dealt):
                (folder / f"description_rank{rank}.txt").write_bytes(
                    _descriptions(self.samples)[samples].tobytes().replace(b"\0", b"")
                )
            for metric, columns in {"error": slice(-2), "mae": slice(-2, -1), "mse": slice(-1, None)}.items():
                lines = cells[:, columns].copy().view(np.uint8)
                lines[:, -1] = ord("\n")
                for rank, samples in enumerate(dealt):
                    (folder / f"{metric}_rank{rank}.csv").write_bytes(lines[samples].tobytes())
        checkpoints = run_folder(logs, run) / "checkpoints"
        checkpoints.mkdir(exist_ok=True)
        (checkpoints / f"step_{step}.ckpt").touch()

    def _write_curve(self, path: Path, run: int) -> None:
        random = np.random.default_rng([self.seed, run])
        with path.open("w") as file:
            file.write("step,train/loss\n")
            for start in range(0, self.points, _LINES_A_WRITE):
                steps = np.arange(start, min(start + _LINES_A_WRITE, self.points))
                losses = (0.2 + np.exp(-4 * steps / self.points)) * random.lognormal(0, 0.05, len(steps))
                file.write("".join(map("{},{:.6f}\n".format, steps.tolist(), losses.tolist())))


def run_folder(logs: Path, run: int) -> Path:
    return logs / "train" / "runs" / f"sweep-{run:03}"


def age(logs: Path, days: float) -> None:
    then = time.time() - days * 86_400
    for path in logs.rglob("*"):
        os.utime(path, (then, then))


@cache
def _cells() -> NDArray[np.bytes_]:
    """The text of 0.000 to 9.999, each with its comma, so that formatting is one look-up."""
    return np.array([f"{number / 1000:.3f}," for number in range(10_000)], dtype="S6")


@cache
def _descriptions(samples: int) -> NDArray[np.bytes_]:
    return np.array([f"id={sample}\n" for sample in range(samples)], dtype="S")


@cache
def _difficulty(seed: int, dataset: int, samples: int, columns: int) -> NDArray[np.float32]:
    """A sample is as hard for every run and step, so runs can be compared in pairs."""
    return np.random.default_rng([seed, dataset]).lognormal(0, 0.4, (samples, columns)).astype(np.float32)
