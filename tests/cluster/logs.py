"""The smallest logs that have shards, padding and a curve."""

import numpy as np


def evaluate(run, step):
    """One validation of seven samples on two ranks, and a row of the curve. Returns the true errors."""
    folder = run / "metric" / "valid" / f"step_{step}" / "sea"
    folder.mkdir(parents=True)
    errors = np.random.default_rng(step).uniform(1, 2, (7, 2)) / step**0.5
    for rank in range(2):
        samples = [(rank + 2 * line) % 7 for line in range(4)]
        (folder / f"description_rank{rank}.txt").write_text("".join(f"day: {n}\n" for n in samples))
        np.savetxt(folder / f"error_rank{rank}.csv", errors[samples], delimiter=",")
    with (run / "metrics.csv").open("a") as curve:
        curve.write(("" if curve.tell() else "step,train_loss\n") + f"{step},{step**-0.5}\n")
    return errors


def make_runs(folder, *names, steps=(10, 20)):
    runs = [folder / "logs" / "train" / "runs" / name for name in names]
    for run in runs:
        for step in steps:
            evaluate(run, step)
    return runs
