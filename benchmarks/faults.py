"""Seeded faults to plant in healthy curves and shards."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from runsift.diagnosis.trend import Floats


class Planted(NamedTuple):
    """Columns to log; the fault is in the last. It is found by one of `rules`, between two points."""

    columns: dict[str, Floats]
    rules: tuple[str, ...]
    window: tuple[int, int]


def _between(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _ramp(size: int, onset: int) -> Floats:
    return np.clip((np.arange(size) - onset) / (size - 1 - onset), 0, None)


def _regain(values: Floats, onset: int) -> float:
    """The factor that undoes what the healthy curve gains after `onset`."""
    return max(1.0, float(np.median(values[onset - 3 : onset + 4]) / np.median(values[-7:])))


def _replaced(values: Floats, onset: int, value: float, rule: str) -> Planted:
    changed = np.where(np.arange(len(values)) >= onset, value, values)
    return Planted({"loss": changed}, (rule,), (onset - 1, onset + 1))


def _spike(values: Floats, onset: int, rng: Generator) -> Planted:
    changed, width = values.copy(), int(rng.integers(1, 4))
    changed[onset : onset + width] = np.median(values[onset - 5 : onset + 5]) * _between(rng, 3, 100)
    return Planted({"loss": changed}, ("spike",), (onset - 1, onset + width))


def _jump(values: Floats, onset: int, rng: Generator) -> Planted:
    changed = values.copy()
    changed[onset:] *= _regain(values, onset) * _between(rng, 2, 50)
    return Planted({"loss": changed}, ("divergence",), (onset - len(values) // 10, onset + len(values) // 10))


def _drift(values: Floats, onset: int, rng: Generator) -> Planted:
    changed = values * (_regain(values, onset) * _between(rng, 1.5, 10)) ** _ramp(len(values), onset)
    return Planted({"loss": changed}, ("divergence",), (onset - len(values) // 10, len(values)))


def _overfit(values: Floats, onset: int, rng: Generator) -> Planted:
    onset //= 3
    changed = values * (_regain(values, onset) * _between(rng, 1.3, 4)) ** _ramp(len(values), onset)
    return Planted({"loss": values, "val_loss": changed}, ("overfit",), (0, len(values)))


def _never_learns(values: Floats, onset: int, rng: Generator) -> Planted:
    noise = rng.permutation(np.diff(np.log(values))) / np.sqrt(2)
    # A model that has learnt nothing finds all batches about equally hard.
    noise *= min(1.0, 0.05 / noise.std())
    return Planted({"loss": values[0] * np.exp(noise)}, ("plateau",), (0, len(values)))


def _gradient(low: float, high: float, rule: str) -> Callable[[Floats, int, Generator], Planted]:
    def plant(values: Floats, onset: int, rng: Generator) -> Planted:
        changed = values * _between(rng, low, high) ** np.minimum(1, 2 * _ramp(len(values), onset))
        return Planted({"grad_norm": changed}, (rule,), (onset, len(values)))

    return plant


IN_LOSSES: dict[str, Callable[[Floats, int, Generator], Planted]] = {
    "NaN to the end": lambda values, onset, _: _replaced(values, onset, np.nan, "non_finite"),
    "Falls to zero": lambda values, onset, _: _replaced(values, onset, 0.0, "collapse"),
    "Freezes": lambda values, onset, _: _replaced(values, onset, values[onset], "collapse"),
    "Spike of 3-100x, 1-3 points": _spike,
    "Jump of 2-50x that stays": _jump,
    "Slow rise to 1.5-10x": _drift,
    "Validation rises to 1.3-4x": _overfit,
    "Never learns": _never_learns,
}
IN_GRADIENTS = {
    "Gradient grows 300-1e6x": _gradient(300, 1e6, "gradient_exploding"),
    "Gradient shrinks 1e5-1e10x": _gradient(1e-10, 1e-5, "gradient_vanishing"),
}
IN_SHARDS = {
    "A channel has NaN samples": "non_finite",
    "A channel falls to zero": "collapse",
    "A channel is 30-1000x": "channel_scale",
    "Two samples are 100-1000x": "outlier_samples",
    "A rank is 3-10x": "rank_skew",
    "A rank is missing": "incomplete",
}


def plant_in_shards(run: Path, rule: str, rng: Generator) -> None:
    """Change a copy of a run with `ks_short/rollout_error` shards on two ranks."""
    channel, onset = int(rng.integers(2, 10)), int(rng.choice([80, 120]))
    factor = _between(rng, *{"outlier_samples": (100, 1000), "rank_skew": (3, 10)}.get(rule, (30, 1000)))
    for path in sorted(run.glob("metric/valid/step_*/ks_short/rollout_error_rank*.csv")):
        step, second = int(path.parts[-3].removeprefix("step_")), path.stem.endswith("rank1")
        if step < onset and rule != "channel_scale":
            continue
        table = np.loadtxt(path, delimiter=",")
        if rule == "non_finite":
            table[3:6, channel] = np.nan
        elif rule in ("collapse", "channel_scale"):
            table[:, channel] *= 0 if rule == "collapse" else factor
        elif rule == "outlier_samples":
            table[5] *= factor
        elif rule == "rank_skew" and second:
            table *= factor
        np.savetxt(path, table, delimiter=",")
    if rule == "incomplete":
        for path in run.glob(f"metric/valid/step_{onset}/ks_short/*rank1.*"):
            path.unlink()
