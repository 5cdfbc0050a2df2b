"""The jobs of the `tables` target, called one after another with no Snakemake."""

import time

from runsift.discovery import FoundRun
from runsift.discovery.found import Contents
from runsift.discovery.survey import Survey
from runsift.jobs import in_process
from runsift.jobs.orders import Orders


def build_tables(layout, folders, **config):
    """`folders` gives each run's folder by its id. Returns the settings."""
    orders = Orders(layout, config, ".", 1, surveyed_at=time.time())
    orders.survey = Survey([FoundRun(run, folders[run], Contents("", 0)) for run in sorted(folders)], [], [])
    assert not in_process.build_tables(orders)
    return orders.settings
