"""How far a run got, and how far it was meant to get."""

import math
import re
from typing import NamedTuple

import polars as pl

from runsift.diagnosis.run import Run


class TrainingProgress(NamedTuple):
    last_step: int | None
    # Whether it reached the length in its config; None if that is unknown.
    reached: bool | None
    # Such as `step 160 of 300`.
    position: str | None


def measure(run: Run) -> TrainingProgress:
    curves = [row for key, row in run.curves.rows.items() if not key.startswith("system/")]
    curves = [row for row in curves if row["last_step"] is not None]
    stepped = [row for row in curves if row["step_unit"] == "step"]
    validations = sorted(set(run.evaluations.filter(pl.col("split") != "test")["step"]))
    saved = run.store.read("checkpoint_files")["step"].drop_nulls()
    steps = [*(row["last_step"] for row in stepped), *run.evaluations["step"], *saved]
    if not steps:
        return (
            _by_epochs(run, max((row["last_step"] for row in curves), default=None)) if curves else _UNKNOWN
        )
    last = max(steps)
    done = last
    if any(row["last_step"] + 1 in validations for row in stepped):
        # Lightning's curves count from 0, while its folders and checkpoints count the steps done.
        trained = [row for row in stepped if run.curves.roles[row["key"]].split == "train"]
        done = max([last, *(row["last_step"] + 1 for row in trained)])
    by_epochs = _by_epochs(run, done)
    target = _limit(run, "max_steps")
    if target is None or by_epochs.reached or run.params.get("train") == "false":
        return by_epochs
    if _says_it_did_all_steps(run, target):
        return TrainingProgress(max(done, target), True, f"step {target} of {target}")
    # The last point may be short of the end by up to one interval of the most often logged curve.
    # Curves count steps from 0, and the very last step's row is not always written.
    intervals = [
        _interval(row) for row in stepped if row["n"] > 2 and row["last_step"] + _interval(row) > last
    ]
    if len(validations) > 1:
        intervals.append(validations[-1] - validations[-2])
    reached = last + 2 >= target or (last + 1 + min(intervals) > target if intervals else None)
    return TrainingProgress(done, reached, f"step {done} of {target}")


def _says_it_did_all_steps(run: Run, target: int) -> bool:
    """Lightning's last line and Hugging Face's `global_step` count the steps that were not logged too."""
    if any((logger.get("ending") or {}).get("step") == target for logger in run.loggers.values()):
        return True
    said = pl.col("message").str.contains(f"`max_steps={target}` reached", literal=True)
    return not run.store.scan("events").filter(said).head(1).collect().is_empty()


def _by_epochs(run: Run, last_step: int | None) -> TrainingProgress:
    target = _limit(run, "max_epochs")
    epoch = None if target is None else run.store.scan_curves().select(pl.col("epoch").max()).collect().item()
    if target is None or epoch is None or not math.isfinite(epoch):
        return TrainingProgress(last_step, None, None)
    every = _number(run.params.get("trainer.check_val_every_n_epoch")) or 1
    return TrainingProgress(last_step, epoch + every >= target, f"epoch {epoch:g} of {target}")


def _interval(row: dict[str, int]) -> int:
    return math.ceil((row["last_step"] - row["first_step"]) / (row["n"] - 1))


def _limit(run: Run, name: str) -> int | None:
    """Only Lightning's and Hugging Face's are known to count what their curves count."""
    stated = [logger["ending"].get(name) for logger in run.loggers.values() if logger.get("ending")]
    text = run.params.get(f"trainer.{name}")
    if text and (reference := re.fullmatch(r"\$\{([\w.]+)\}", text)):
        text = run.params.get(reference[1])
    return _number(text) or max(filter(None, map(_number, stated)), default=None)


def _number(value: object) -> int | None:
    try:
        return max(0, int(float(str(value)))) or None
    except (ValueError, OverflowError):
        return None


_UNKNOWN = TrainingProgress(None, None, None)
