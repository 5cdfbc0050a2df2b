"""The script that runsift replaces: merge, Parquet for each evaluation and statistics, on two processes.

It does less than runsift: padding is known by a repeated description, and there are no second passes,
histograms, flags or comparisons.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

QUANTILES = {"min": 0, "q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "max": 1}


def merge(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row a line, in the data set's order: where it came from, and its values."""
    ranks = range(len(list(folder.glob("description_rank*.txt"))))
    texts = [(folder / f"description_rank{rank}.txt").read_text().splitlines() for rank in ranks]
    rows = pd.DataFrame(
        {
            "rank": np.repeat(ranks, [len(lines) for lines in texts]),
            "line": np.concatenate([np.arange(len(lines)) for lines in texts]),
            "description": [line for lines in texts for line in lines],
        }
    )
    rows = rows.assign(sample=rows["rank"] + rows["line"] * len(ranks)).sort_values("sample")
    rows["status"] = np.where(rows["description"].duplicated(), "padding", "used")
    metrics = {}
    for metric in sorted(path.name.removesuffix("_rank0.csv") for path in folder.glob("*_rank0.csv")):
        shards = [
            pd.read_csv(folder / f"{metric}_rank{rank}.csv", header=None, dtype=float) for rank in ranks
        ]
        metrics[metric] = pd.concat(shards, ignore_index=True)
    return rows, pd.concat(metrics, axis=1).loc[rows.index]


def describe(values: pd.DataFrame) -> dict[str, object]:
    array = values.to_numpy()
    finite = np.isfinite(array)
    # The functions that skip NaN are much slower, so they are used only where needed.
    mean, std, quantile = (
        (np.mean, np.std, np.quantile) if finite.all() else (np.nanmean, np.nanstd, np.nanquantile)
    )
    array = np.where(finite, array, np.nan)
    return {
        "metric": values.columns.get_level_values(0),
        "channel_index": values.columns.get_level_values(1),
        "n": len(array),
        "n_nonfinite": (~finite).sum(axis=0),
        "mean": mean(array, axis=0),
        "std": std(array, axis=0, ddof=1),
        **dict(zip(QUANTILES, quantile(array, list(QUANTILES.values()), axis=0), strict=True)),
    }


def process_run(results: Path, run: Path) -> pd.DataFrame:
    stats = []
    for folder in sorted(run.glob("metric/*/step_*/*")):
        split, step, dataset = folder.parts[-3:]
        keys = {"run": run.name, "split": split, "dataset": dataset, "step": int(step.removeprefix("step_"))}
        rows, values = merge(folder)
        stats.append(pd.DataFrame(keys | describe(values[rows["status"] == "used"])))
        values.columns = [f"{metric}_{channel}" for metric, channel in values.columns]
        target = results.joinpath("samples", *(f"{key}={value}" for key, value in keys.items()))
        target.mkdir(parents=True)
        pd.concat([rows, values], axis=1).to_parquet(target / "data.parquet", index=False)
    return pd.concat(stats)


if __name__ == "__main__":
    logs, results = map(Path, sys.argv[1:])
    with ProcessPoolExecutor(2) as pool:
        parts = pool.map(partial(process_run, results), sorted(logs.glob("*/runs/*")))
        pd.concat(parts).to_parquet(results / "stats.parquet", index=False)
