"""The jobs of the `tables` target, called one after another with no Snakemake and no receipts."""

from runsift.jobs.compare_runs import compare_runs
from runsift.jobs.flag_anomalies import flag_anomalies
from runsift.jobs.gather_tables import gather_tables
from runsift.jobs.orders import Order, Orders
from runsift.jobs.receipts import Job
from runsift.jobs.sift_run import sift_run


def build_tables(orders: Orders) -> list[str]:
    """Returns the stages' failures."""
    work = [(rule, f"{rule.__name__}/{run}") for run in orders.runs for rule in (sift_run, flag_anomalies)]
    failures = []
    for rule, key in [*work, (gather_tables, "gather_tables"), (compare_runs, "compare_runs")]:
        orders.jobs[key] = Order("0", due=True)
        failures += rule(Job(orders.layout, key, "0"), orders, None).failures
    return failures
