"""Builds of `tables` as Snakemake would plan and run them, with receipts, but in this process."""

import importlib
import io
from contextlib import redirect_stderr
from types import SimpleNamespace
from unittest.mock import patch

from runsift.jobs.receipts import Job
from runsift.jobs.worker import do
from runsift.logbook import log
from runsift.pipeline.begin import begin
from runsift.settings import Settings
from runsift.store.layout import Layout

REQUEST = {"is_dry": False, "is_graph": False, "attempts": 1, "local_cores": 0, "executor": "local"}


def build(folder, forced=(), **config):
    """Of `folder/logs` into `folder/results`. Returns the jobs that were due, and what was said."""
    layout = Layout(folder / "results")
    settings = Settings.model_validate({"logs": [str(folder / "logs")], "results": str(layout.root)} | config)
    with (
        patch.multiple(log, handlers=[], propagate=True, level=log.level),
        # The lock would be held until the process ends.
        patch("runsift.pipeline.begin._hold"),
        redirect_stderr(io.StringIO()) as said,
    ):
        plan = begin(SimpleNamespace(forced=forced, **REQUEST), layout, settings, folder)
        plan.checked_tables()
        plan.orders.save(plan.survey)
        due = [Job(layout, key, order.stamp) for key, order in plan.orders.jobs.items() if order.due]
        for job in due:
            work = getattr(importlib.import_module(f"runsift.jobs.{job.rule}"), job.rule)
            assert not do(work, job, plan.orders), said.getvalue()
            job.file(".unsigned").rename(job.file(".done"))
    return SimpleNamespace(due=[job.key for job in due], said=said.getvalue())
