"""Rank the runs and compare them."""

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt


def compare_runs(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
    from runsift import compare
    from runsift.jobs.helper import borrowed
    from runsift.store.frames import complete_problems
    from runsift.store.schemas.compare import TABLES

    with borrowed(orders.standby) as helper:
        complete_problems(job.layout, compare.build(job.layout, orders.settings, helper))
    return Receipt([*(f"tables/{name}.parquet" for name in (*TABLES, "problems")), "state/compare.parquet"])


if __name__ == "__main__":
    main(compare_runs)
