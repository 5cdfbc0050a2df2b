"""Tables about runs as a whole. Times are seconds since 1970, UTC."""

import polars as pl

from runsift.store.schemas.columns import BOOL, FLOAT, INT, TEXT, Columns

TABLES: dict[str, Columns] = {
    "runs": {
        "run": TEXT,
        "path": TEXT,
        "status": TEXT,
        "cause": TEXT,
        "early_terminated": BOOL,
        "archived": BOOL,
        "last_step": INT,
        "last_activity": FLOAT,
        "world_size": INT,
        "task": TEXT,
        "tags": pl.List(TEXT),
        "overrides": pl.List(TEXT),
        "git_commit": TEXT,
        "host": TEXT,
        "gpu": TEXT,
        "gpu_count": INT,
        "parent": TEXT,
        "parent_step": INT,
        "trainer": TEXT,
        "name": TEXT,
    },
    "problems": {"run": TEXT, "file": TEXT, "line": INT, "severity": TEXT, "message": TEXT},
    "skipped": {"run": TEXT, "path": TEXT, "files": INT, "reason": TEXT},
}
GATHERED: tuple[str, ...] = ()
