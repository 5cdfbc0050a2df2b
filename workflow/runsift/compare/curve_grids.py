"""Reading the curves that score a run into its grid."""

from typing import Any

import numpy as np
import polars as pl

from runsift.compare.grid import Channel, Grid
from runsift.compare.inference import Bools, Floats, Ints
from runsift.compare.logged import is_validation, judged_keys, role_of
from runsift.compare.memo import Memo
from runsift.compare.runs import CURVES, StoredRun
from runsift.roles import Direction
from runsift.settings import Settings
from runsift.store.frames import conform

# A training curve longer than this is per-batch noise: its lowest point is a lucky batch.
SMOOTH_FROM = 200
SMOOTH_OVER = 20
# Noise bends a curve as much between neighbours as over half a window. A mean bends at most this share.
_SMOOTH_BEND = 0.5
_MOST_BENDS = 100_000
_MOST_WINDOWS = 512
_MOST_KEYS = 64


def needs_smoothing(run: StoredRun, key: str, settings: Settings, memo: Memo) -> bool:
    """Whether a training curve is long, and not a running mean already."""
    if run.series[key]["n"] <= SMOOTH_FROM:
        return False
    sign = 1 if role_of(run, key, settings).kind == "loss" else -1

    def is_noisy() -> bool:
        curve = _curves(_used_points(run).filter(key=key), [key]).get(key)
        return curve is None or not _is_smooth(sign * curve[1][np.isfinite(curve[1])])

    return bool(memo.get([], ("noisy", run.version, key, sign), is_noisy))


def _is_smooth(losses: Floats) -> bool:
    # The first points of a running mean average few values, so a best among them may be luck.
    if len(losses) <= SMOOTH_FROM or losses.argmin() < SMOOTH_OVER:
        return False
    # The steep start of a curve would hide its noise.
    late = losses[len(losses) // 2 :][-_MOST_BENDS:]
    near, far = (np.abs(late[2 * k :] - 2 * late[k:-k] + late[: -2 * k]) for k in (1, SMOOTH_OVER // 2))
    # The mean sees a rare lucky batch, and the median is not misled by a jump.
    return bool(near.mean() < _SMOOTH_BEND * far.mean() and np.median(near) < _SMOOTH_BEND * np.median(far))


def attach_curves(run: StoredRun, primary: list[str], smooth: bool, settings: Settings, memo: Memo) -> None:
    """Give the run a grid of its primary curves, and of its other validation curves at the same steps."""
    if not primary or not all(key in run.series for key in primary):
        return
    run.step_unit = run.series[primary[0]]["step_unit"] or "step"
    others = [
        key
        for key in judged_keys(run, settings)
        if key not in primary
        and is_validation(run, key, settings)
        and run.series[key]["step_unit"] == run.step_unit
    ]
    keys = primary + others[: 0 if smooth else _MOST_KEYS]
    run.grids[CURVES] = _grid(run, keys, len(primary), smooth, settings, memo)


def validation_curves(run: StoredRun, settings: Settings, memo: Memo) -> Grid:
    """Those of a run that its samples score, as far as they count the same steps."""
    keys = [
        key
        for key in judged_keys(run, settings)
        if is_validation(run, key, settings) and run.series[key]["step_unit"] == "step"
    ][:_MOST_KEYS]
    return _grid(run, keys, len(keys), False, settings, memo) if keys else Grid()


def _grid(
    run: StoredRun, keys: list[str], n_primary: int, smooth: bool, settings: Settings, memo: Memo
) -> Grid:
    """Its steps are those of the first `n_primary` keys."""
    found = memo.get(
        [], ("curves", run.version, keys, n_primary, smooth), lambda: _read(run, keys, n_primary, smooth)
    )
    steps = np.array(found["steps"], np.int64)
    means = np.array(found["means"], float).reshape(len(steps), len(keys))
    present = np.array(found["present"], bool).reshape(means.shape)
    # Loggers hide a broken model behind zeros and dropped NaNs, so nothing counts from then on.
    for flag in run.flags:
        same_axis = run.series.get(flag["key"], {}).get("step_unit") == run.step_unit
        lasting = flag["rule"] == "non_finite" and flag["severity"] != "warning" and same_axis
        if flag["step"] is not None and lasting:
            means[steps >= flag["step"]] = np.nan
    channels = [Channel("", key, "") for key in keys]
    directions: dict[str, Direction] = {
        key: "lower" if role_of(run, key, settings).kind == "loss" else "higher"
        for key in keys
        if key in run.conventions.roles
    }
    complete = np.asarray(present[:, :n_primary].all(axis=1))
    averaged = {
        ("", step): f"Its score is the mean of {count:,} values logged at that {run.step_unit}, which differ."
        for step, count in found["averaged"]
    }
    ways = frozenset(directions.items())
    return Grid(channels, steps, means, present, complete, directions=ways, assumptions=averaged)


def _used_points(run: StoredRun) -> pl.LazyFrame:
    return run.store.scan_curves().filter(pl.col("status") == "used", pl.col("step").is_not_null())


def _read(run: StoredRun, keys: list[str], n_primary: int, smooth: bool) -> dict[str, Any]:
    used = _used_points(run)
    saved = conform("checkpoint_files", run.store.read("checkpoint_files"))
    wanted = saved["epoch"] if run.step_unit == "epoch" else saved["logged_steps"].explode()

    # Few keys at a time, as one curve can hold ten million points.
    curves: dict[str, tuple[Ints, Floats]] = {}
    steps = np.zeros(0, np.int64)
    averaged: dict[int, int] = {}
    for batch in _batches(run, keys[:n_primary]):
        points = used.filter(pl.col("key").is_in(batch))
        for key, (own, values, counts) in _curves(points, batch).items():
            if smooth:
                own, values = _running_mean(own, values)
            keep = _landmarks(own, values)
            # The point at each checkpoint, or else the last before it.
            keep[(np.searchsorted(own, wanted.drop_nulls().to_numpy(), "right") - 1).clip(0)] = True
            steps = np.union1d(steps, own[keep])
            if counts is not None and not smooth:
                mixed = keep & (counts > 1)
                averaged.update(zip(own[mixed].tolist(), counts[mixed].tolist(), strict=True))
            curves[key] = (own[keep], values[keep]) if n_primary == 1 else (own, values)
    if others := keys[n_primary:]:
        at_steps = pl.col("step").is_in(pl.Series(steps).implode())
        found = _curves(used.filter(pl.col("key").is_in(others), at_steps), others)
        curves |= {key: curve[:2] for key, curve in found.items()}
    means = np.full((len(steps), len(keys)), np.nan)
    present = np.zeros(means.shape, bool)
    for column, key in enumerate(keys):
        if key in curves:
            own, values = curves[key]
            present[:, column] = np.isin(steps, own)
            means[present[:, column], column] = values[np.searchsorted(own, steps[present[:, column]])]
    means[~np.isfinite(means)] = np.nan
    return {
        "steps": steps.tolist(),
        "means": means.tolist(),
        "present": present.tolist(),
        "averaged": [[step, count] for step, count in averaged.items()],
    }


def _running_mean(steps: Ints, values: Floats) -> tuple[Ints, Floats]:
    """Whole windows only, or a lucky first point would be the best. A shorter curve is one window."""
    width = min(SMOOTH_OVER, len(values))
    return steps[width - 1 :], pl.Series(values).rolling_mean(width).to_numpy()[width - 1 :]


def _batches(run: StoredRun, keys: list[str]) -> list[list[str]]:
    size = max(1, 1_000_000 // max(run.series[key]["n"] or 1 for key in keys))
    return [keys[start : start + size] for start in range(0, len(keys), size)]


def _curves(points: pl.LazyFrame, keys: list[str]) -> dict[str, tuple[Ints, Floats, Ints | None]]:
    """Ascending steps and their values; those logged at one step, as by several ranks, are averaged.

    If any step repeats, the third array counts the values behind each mean, or is 1 where they are equal.
    """
    frame = points.select(pl.col("key").cast(pl.Enum(keys)), "step", "value").collect(engine="streaming")
    curves = {}
    for (key,), part in frame.partition_by("key", as_dict=True).items():
        steps, values = part["step"].to_numpy(), part["value"].to_numpy()
        counts = None
        if not (steps[1:] > steps[:-1]).all():
            steps, firsts, where = np.unique(steps, return_index=True, return_inverse=True)
            counts, differ = np.bincount(where), np.bincount(where, values != values[firsts][where]) > 0
            values = np.where(differ, np.bincount(where, values) / counts, values[firsts])
            counts[~differ] = 1
        curves[key] = (steps, values, counts)
    return curves


def _landmarks(steps: Ints, values: Floats) -> Bools:
    """Every point of a short curve; of a long one its extremes, and ends of windows that runs share."""
    if len(steps) <= 2 * _MOST_WINDOWS:
        return np.ones(len(steps), bool)
    windows = steps >> (int(steps[-1] - steps[0]) // _MOST_WINDOWS).bit_length()
    keep: Bools = np.r_[windows[1:] != windows[:-1], True]
    finite = np.isfinite(values)
    lowest, highest = values.min(where=finite, initial=np.inf), values.max(where=finite, initial=-np.inf)
    keep[np.array([0, finite.argmin(), (values == lowest).argmax(), (values == highest).argmax()])] = True
    return keep
