"""Stable-Baselines3."""

import re
from collections.abc import Iterator
from pathlib import Path

from runsift.trainers.trainer import Boundary, Sign, Trainer

_OWN_FILES = r"(\d+\.)?monitor\.csv|evaluations\.npz"
_LOGGERS = r"(train|eval|monitor|tb|tensorboard)(_logs?)?"
# `learn` numbers a new folder for its events at each call.
_TRAINING = r"(\w*PPO|A2C|\w*DQN|SAC|TD3|DDPG|TQC|TRPO|ARS)_\d+"


def _has_one_training(folder: Path) -> bool:
    return not any(folder.glob("*.py")) and sum(1 for _ in _trainings(folder)) <= 1


def _trainings(folder: Path) -> Iterator[Path]:
    for child in folder.glob("*/"):
        if re.fullmatch(_TRAINING, child.name):
            yield child
        elif re.fullmatch(_LOGGERS, child.name):
            yield from {file.parent for file in child.glob("**/*tfevents*")}


TRAINER = Trainer(
    name="sb3",
    title="Stable-Baselines3",
    signs=(
        Sign(r".*monitor\.csv|evaluations\.npz"),
        Sign(r"progress\.(csv|json)", contains="time/total_timesteps"),
        Sign(r".*tfevents.*", contains="rollout/ep_rew_mean|time/fps"),
    ),
    boundaries=(
        Boundary("run", holds=(_OWN_FILES,), test=_has_one_training, parts=f"{_LOGGERS}|{_TRAINING}"),
        Boundary(
            "run",
            holds=(f"{_LOGGERS}/{_OWN_FILES}",),
            test=_has_one_training,
            parts=f"{_LOGGERS}|{_TRAINING}",
        ),
    ),
)
