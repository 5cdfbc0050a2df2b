"""Data that comes with scikit-learn, split at random."""

import numpy as np
from numpy.random import Generator
from sklearn.datasets import load_digits, make_friedman1

Split = tuple[np.ndarray, np.ndarray]


def between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def digits(rng: Generator, scarce: bool = False) -> tuple[Split, Split]:
    """Training and validation images. Scarce training data is 120 images, a quarter labelled wrongly."""
    x, y = load_digits(return_X_y=True)
    order = rng.permutation(len(y))
    x, y = (x[order] / 16).astype("float32"), y[order]
    if scarce:
        y[400:430] = rng.integers(0, 10, 30)
    end = 520 if scarce else 1400
    return (x[400:end], y[400:end]), (x[:400], y[:400])


def regression(rng: Generator, scarce: bool = False) -> tuple[Split, Split]:
    x, y = make_friedman1(1400, noise=4 if scarce else 1, random_state=int(rng.integers(10_000)))
    x, y, end = x.astype("float32"), y.astype("float32"), 480 if scarce else 1400
    return (x[400:end], y[400:end]), (x[:400], y[:400])
