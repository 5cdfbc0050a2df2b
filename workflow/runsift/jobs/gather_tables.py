"""Put the runs' parts together into `tables/`."""

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt


def gather_tables(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
    from runsift.gather.tables import gather, gather_skipped
    from runsift.problems import Problem
    from runsift.store.schemas import GATHERED

    problems: list[tuple[str | None, Problem]] = [(None, problem) for problem in orders.survey.problems]
    problems += [
        (run, Problem(None, failure, "error"))
        for run in orders.runs
        for rule in ("sift_run", "flag_anomalies")
        for failure in orders.failures(f"{rule}/{run}")
    ]
    # When the logs were looked at: hours in a cluster's queue since then are not a run's silence.
    valid_until = gather(job.layout, list(orders.runs), problems, orders.surveyed_at, orders.settings)
    gather_skipped(job.layout, list(orders.runs), orders.survey.skipped)
    tables = [
        *(job.layout.table(name) for name in (*GATHERED, "runs", "skipped")),
        job.layout.gathered_problems,
    ]
    return Receipt([str(path.relative_to(job.layout.root)) for path in tables], valid_until)


if __name__ == "__main__":
    main(gather_tables)
