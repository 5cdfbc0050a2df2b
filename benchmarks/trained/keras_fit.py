"""Keras with its CSVLogger."""

from pathlib import Path

import keras
from numpy.random import Generator

from benchmarks.trained.data import between, digits, regression

NAME = "keras"
RECIPES = (
    *("plain", "dropout", "batch_norm", "regression", "no_validation"),
    *("regression_high_lr", "rising_lr", "frozen", "scarce", "batch_norm_high_lr", "missing_value"),
)


def train(recipe: str, rng: Generator, folder: Path) -> None:
    keras.utils.set_random_seed(int(rng.integers(10_000)))
    numeric = recipe.startswith("regression")
    (x, y), validation = regression(rng) if numeric else digits(rng, recipe == "scarce")
    if recipe == "missing_value":
        x[rng.integers(len(x)), 5] = float("nan")
    width, epochs = int(between(rng, 48, 128)), int(between(rng, 12, 24))
    layers = [keras.layers.Dense(width, "relu")]
    layers += [keras.layers.BatchNormalization()] * recipe.startswith("batch_norm")
    layers += [keras.layers.Dropout(0.3)] * (recipe == "dropout")
    model = keras.Sequential([*layers, keras.layers.Dense(1 if numeric else 10)])
    rate = between(rng, 0.5, 3) if "high_lr" in recipe else between(rng, 4e-3, 1.2e-2)
    model.compile(
        keras.optimizers.SGD(rate) if numeric else keras.optimizers.Adam(rate * (recipe != "frozen")),
        "mse" if numeric else keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["mae" if numeric else "accuracy"],
    )
    callbacks = [keras.callbacks.CSVLogger(folder / "training.csv")]
    if recipe == "rising_lr":
        callbacks.append(keras.callbacks.LearningRateScheduler(lambda at: rate * 1000 ** (at / epochs)))
    model.fit(
        x,
        y,
        validation_data=None if recipe == "no_validation" else validation,
        validation_batch_size=400,
        batch_size=30 if recipe == "scarce" else 125,
        epochs=epochs * (2 if recipe == "scarce" else 1),
        callbacks=callbacks,
        verbose=0,
    )
