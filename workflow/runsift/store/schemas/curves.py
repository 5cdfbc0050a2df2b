"""Tables made from training curves and text logs. Times are seconds since 1970, UTC."""

from runsift.store.schemas.columns import FLOAT, INT, TEXT, Columns

TABLES: dict[str, Columns] = {
    "curves": {
        "source": TEXT,
        "key": TEXT,
        "stream": TEXT,
        "channel": TEXT,
        "step": INT,
        "step_unit": TEXT,
        "epoch": FLOAT,
        "samples": INT,
        "wall_time": FLOAT,
        "value": FLOAT,
        "status": TEXT,
    },
    # One row a key, over its used points.
    "series": {
        "run": TEXT,
        "key": TEXT,
        "stream": TEXT,
        "channel": TEXT,
        "step_unit": TEXT,
        # The stage that its rows or its file's path name, also when the key does not.
        "stage": TEXT,
        "n": INT,
        "n_nonfinite": INT,
        "first_step": INT,
        "last_step": INT,
        "last_wall_time": FLOAT,
        "last": FLOAT,
        "min": FLOAT,
        "max": FLOAT,
    },
    # Training went back to `step` after it had reached `previous_step`.
    "restarts": {"run": TEXT, "source": TEXT, "step": INT, "previous_step": INT, "step_unit": TEXT},
    # Rows are in the order in which each log was written, rotated files included.
    "events": {
        "run": TEXT,
        "source": TEXT,
        "line": INT,
        "time": FLOAT,
        "level": TEXT,
        "rank": INT,
        "logger": TEXT,
        "message": TEXT,
    },
}
GATHERED = ("series", "restarts", "events")
