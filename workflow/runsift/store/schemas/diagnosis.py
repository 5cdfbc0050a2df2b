"""What the detectors found."""

from runsift.store.schemas.columns import FLOAT, INT, TEXT, Columns

TABLES: dict[str, Columns] = {
    "flags": {
        "run": TEXT,
        "finding": TEXT,
        "rule": TEXT,
        "severity": TEXT,
        "step": INT,
        "split": TEXT,
        "dataset": TEXT,
        "metric": TEXT,
        "channel": TEXT,
        "key": TEXT,
        "value": FLOAT,
        "threshold": FLOAT,
        "message": TEXT,
    },
    # One row a cause, worst first; the channel or key is the first that broke.
    "findings": {
        "run": TEXT,
        "finding": TEXT,
        "rule": TEXT,
        "severity": TEXT,
        "step": INT,
        "split": TEXT,
        "dataset": TEXT,
        "metric": TEXT,
        "channel": TEXT,
        "key": TEXT,
        "n_flags": INT,
        "message": TEXT,
    },
    # Curves that some rules skip. `checks` is `scale` (NaN, scale and collapse), `nan` or `none`.
    "curve_checks": {"run": TEXT, "key": TEXT, "checks": TEXT},
}
GATHERED = ("flags", "findings")
