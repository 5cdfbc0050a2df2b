"""The process that does jobs in turn and writes their receipts, which its supervisor signs."""

import gc
import os
import resource
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from runsift import logbook
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt
from runsift.logbook import log
from runsift.problems import UsageError
from runsift.store.locks import take_turn

# Takes the job, the build's orders, and the receipt that the same rule last signed for this subject.
Work = Callable[[Job, Orders, Receipt | None], Receipt]

# What a worker reports for each job that it has done.
DONE = b"."
# The job has said why it failed.
EXPLAINED = 3
# A worker whose peak has passed 400 MB makes way for a fresh one. macOS counts bytes, and Linux kilobytes.
_WORN_OUT = 400 * (10**6 if sys.platform == "darwin" else 10**3)
# What the jobs of one worker share, such as a kernel. It is closed after the last of them.
shared = ExitStack()


def tune_for_a_short_life() -> None:
    """Called before polars and numpy are imported."""
    os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
    # polars' allocator would hold on to what one stage has freed while the next one fills up.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:1000,muzzy_decay_ms:0")
    gc.set_threshold(200_000)
    # The matrices are small, so BLAS' threads would only spin. Ours hand over after every short read.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    sys.setswitchinterval(0.0002)


def is_worn_out() -> bool:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _WORN_OUT


def start_log(job: Job, orders: Orders) -> None:
    logbook.start(job.layout, orders.settings.log_file, job.file(".log"))


def work_through(work: Work, jobs: list[Job], orders: Orders, reporter: int) -> int:
    """Do the jobs until one fails or the process is worn out. Returns the exit status."""
    try:
        with shared:
            for job in jobs:
                if status := do((lambda *_: Receipt()) if job.is_batch else work, job, orders):
                    return status
                os.write(reporter, DONE)
                if is_worn_out():
                    break
    except BaseException:
        log.error("%s", traceback.format_exc())
        return 1
    return 0


def do(work: Work, job: Job, orders: Orders) -> int:
    """Do the work and write its receipt, which is yet to be signed. Returns the exit status."""
    try:
        # A cluster job can outlive the build that submitted it.
        with take_turn(job.layout, job.layout.receipts / job.key / "lock", orders.settings.wait_minutes):
            last = Job.last(job.layout, job.key)
            previous = last.receipt() if last else None
            if previous and previous.remove_damaged(job.layout):
                previous = None
            job.void_earlier()
            log.debug("Starting %s", job.name)
            order = orders.jobs.get(job.key)
            job.write(replace(work(job, orders, previous), inputs=order.inputs if order else []))
    except (UsageError, OSError) as error:
        log.error("%s", error if isinstance(error, UsageError) else f"{job.key}: {error}")
        log.debug("The error in full", exc_info=True)
        return EXPLAINED
    return 0
