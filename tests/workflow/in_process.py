"""The jobs of the `tables` target, called one after another with no Snakemake."""

import time

from runsift.discovery import FoundRun
from runsift.discovery.found import Contents
from runsift.discovery.survey import Survey
from runsift.jobs.compare_runs import compare_runs
from runsift.jobs.flag_anomalies import flag_anomalies
from runsift.jobs.gather_tables import gather_tables
from runsift.jobs.orders import Order, Orders
from runsift.jobs.receipts import Job
from runsift.jobs.sift_run import sift_run


def build_tables(layout, folders, **config):
    """`folders` gives each run's folder by its id. Returns the settings."""
    orders = Orders(layout, config, ".", 1, surveyed_at=time.time())
    orders.survey = Survey([FoundRun(run, folders[run], Contents("", 0)) for run in sorted(folders)], [], [])
    work = [(rule, f"{rule.__name__}/{run}") for run in orders.runs for rule in (sift_run, flag_anomalies)]
    for rule, key in [*work, (gather_tables, "gather_tables"), (compare_runs, "compare_runs")]:
        orders.jobs[key] = Order("0", due=True)
        assert not rule(Job(layout, key, "0"), orders, None).failures
    return orders.settings
