"""The tables that alerts read, written directly."""

import time

from runsift.store.frames import RunStore, from_rows, write_table

DAY = 86400
NOW = time.time()


def run(name, status="running", age=0, starts=1, **columns):
    return {
        "run": name,
        "status": status,
        "last_step": 100,
        "last_activity": NOW - age,
        "starts": starts,
        **columns,
    }


def finding(run, severity="critical", name="non_finite-1", message="humidity is NaN from step 80"):
    return {"run": run, "finding": name, "rule": name.split("-")[0], "severity": severity, "message": message}


def write(layout, runs, findings=()):
    write_table(layout, "runs", from_rows("runs", runs))
    write_table(layout, "findings", from_rows("findings", findings))
    for row in runs:
        RunStore(layout, row["run"]).save("outcome", {"starts": row["starts"]})
    return layout
