"""Stable-Baselines3 with its CSV logger, on CartPole."""

from pathlib import Path

from numpy.random import Generator
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import configure

from benchmarks.trained.data import between

NAME = "sb3"
RECIPES = ("ppo", "ppo", "a2c", "dqn", "ppo_rising_lr", "ppo_zero_lr", "dqn_high_lr")


def train(recipe: str, rng: Generator, folder: Path) -> None:
    rate, steps = between(rng, 1e-3, 3e-3), int(between(rng, 6000, 8000))
    rates = {
        "ppo_rising_lr": lambda remaining: rate if remaining > 0.5 else 300 * rate,
        "ppo_zero_lr": 0.0,
        "dqn_high_lr": 300 * rate,
    }
    algorithm, options, every = {
        "ppo": (PPO, {"n_steps": 256, "batch_size": 128, "n_epochs": 5, "stats_window_size": 10}, 1),
        "a2c": (A2C, {"n_steps": 16}, 15),
        "dqn": (DQN, {"train_freq": 16, "target_update_interval": 100}, 8),
    }[recipe[:3]]
    seed = int(rng.integers(10_000))
    model = algorithm("MlpPolicy", "CartPole-v1", rates.get(recipe, rate), seed=seed, **options)
    model.set_logger(configure(str(folder), ["csv"]))
    model.learn(steps, log_interval=every)
