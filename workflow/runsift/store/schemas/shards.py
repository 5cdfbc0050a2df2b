"""Tables made from per-rank shards."""

import polars as pl

from runsift.store.schemas.columns import BOOL, CHANNEL, EVALUATION, FLOAT, INT, TEXT, Columns

TABLES: dict[str, Columns] = {
    "samples": {
        "metric": TEXT,
        "rank": INT,
        "line": INT,
        "sample": INT,
        "description": TEXT,
        "status": TEXT,
        "values": pl.List(FLOAT),
        "id": TEXT,
    },
    "evaluations": {
        **EVALUATION,
        "world_size": INT,
        "passes": INT,
        "n_samples": INT,
        "n_expected": INT,
        "n_padding": INT,
        "n_superseded": INT,
        "n_duplicate": INT,
        "missing_ranks": pl.List(INT),
        "complete": BOOL,
        "sanity_check": BOOL,
        "purged": BOOL,
        "doubt": TEXT,
        "assumption": TEXT,
    },
    "stats": {
        **CHANNEL,
        "n": INT,
        "n_nonfinite": INT,
        **dict.fromkeys(("mean", "std", "min", "q05", "q25", "median", "q75", "q95", "max"), FLOAT),
        "complete": BOOL,
        "per_batch": BOOL,
        "direction": TEXT,
        "aggregate": TEXT,
    },
    # `counts` are equal-width bins from `low` to `high`.
    "histograms": {**CHANNEL, "low": FLOAT, "high": FLOAT, "counts": pl.List(INT)},
    "worst_samples": {**CHANNEL, "place": INT, "sample": INT, "description": TEXT, "value": FLOAT},
    # Over each rank's finite used values; a list's position is the rank.
    "rank_stats": {**CHANNEL, "n": pl.List(INT), "mean": pl.List(FLOAT)},
}
GATHERED = ("evaluations", "stats", "histograms", "worst_samples")
