"""scikit-learn's networks and boosted trees, whose curves users save themselves, and CatBoost."""

from pathlib import Path

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from numpy.random import Generator
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from benchmarks.trained.data import between, digits, regression

NAME = "classic"
RECIPES = (
    *("mlp", "mlp", "mlp_sgd", "mlp_sgd", "trees", "trees", "catboost", "catboost_classes"),
    *("mlp_high_lr", "mlp_high_lr", "mlp_zero_lr", "mlp_scarce", "trees_scarce", "trees_high_lr"),
    "catboost_scarce",
)


def train(recipe: str, rng: Generator, folder: Path) -> None:
    {"mlp": _network, "trees": _trees, "catboost": _catboost}[recipe.split("_")[0]](recipe, rng, folder)


def _network(recipe: str, rng: Generator, folder: Path) -> None:
    training, validation = digits(rng, "scarce" in recipe)
    rates = {"mlp_high_lr": (0.3, 3), "mlp_zero_lr": (1e-9, 1e-8), "mlp_sgd": (0.02, 0.1)}
    model = MLPClassifier(
        (int(between(rng, 32, 128)),) * 2,
        solver="sgd" if "sgd" in recipe else "adam",
        learning_rate_init=between(rng, *rates.get(recipe, (1e-3, 4e-3))),
        batch_size=32 if "scarce" in recipe else 100,
        random_state=int(rng.integers(10_000)),
    )
    rows = []
    for epoch in range(int(between(rng, 15, 50)) * (2 if "scarce" in recipe else 1)):
        model.partial_fit(*training, classes=range(10))
        loss = log_loss(validation[1], model.predict_proba(validation[0]))
        rows.append((epoch, model.loss_, loss, model.score(*validation)))
    _save(pd.DataFrame(rows, columns=["epoch", "train_loss", "val_loss", "val_accuracy"]), folder)


def _trees(recipe: str, rng: Generator, folder: Path) -> None:
    training, validation = regression(rng, "scarce" in recipe)
    rates = {"trees_high_lr": (2.05, 2.4), "trees_scarce": (0.2, 0.5)}
    model = HistGradientBoostingRegressor(
        learning_rate=between(rng, *rates.get(recipe, (0.04, 0.15))),
        max_iter=int(between(rng, 40, 120)),
        min_samples_leaf=3 if "scarce" in recipe else 20,
        max_depth=4,
        early_stopping=True,
        n_iter_no_change=1000,
    ).fit(*training, X_val=validation[0], y_val=validation[1])
    losses = pd.DataFrame({"train_loss": -model.train_score_, "val_loss": -model.validation_score_})
    _save(losses.rename_axis("iteration").reset_index(), folder)


def _catboost(recipe: str, rng: Generator, folder: Path) -> None:
    scarce = "scarce" in recipe
    training, validation = regression(rng) if recipe == "catboost" else digits(rng, scarce)
    (CatBoostRegressor if recipe == "catboost" else CatBoostClassifier)(
        iterations=int(between(rng, 80, 200)),
        learning_rate=between(rng, 0.5, 1) if scarce else between(rng, 0.05, 0.2),
        l2_leaf_reg=0.01 if scarce else 3,
        depth=3,
        thread_count=1,
        train_dir=str(folder),
    ).fit(*training, eval_set=validation, verbose=False)


def _save(table: pd.DataFrame, folder: Path) -> None:
    table.to_csv(folder / "metrics.csv", index=False)
