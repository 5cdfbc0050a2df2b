"""Running one job, or a batch of them, and signing the receipts.

The work is done in another process, so that a run or page that kills it holds up no other.
"""

import os
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from runsift.jobs.dispatch import dispatch
from runsift.jobs.orders import Order, Orders
from runsift.jobs.receipts import Job, Receipt, sign
from runsift.jobs.worker import DONE, EXPLAINED, Work, do, start_log, tune_for_a_short_life, work_through
from runsift.logbook import log
from runsift.processes import end_with_parent
from runsift.store.layout import Layout

# A batch is synced and signed this often, while its worker goes on.
_SIGNING_SECONDS = 1


def main(work: Work, *, survivable: bool = False) -> NoReturn:
    """With `survivable`, a death on the last attempt becomes the job's result, and the build goes on."""
    parent = os.getppid()
    tune_for_a_short_life()
    results, receipt, attempt = sys.argv[1:]
    layout = Layout(Path(results))
    name = Path(receipt).resolve().relative_to(layout.receipts.resolve()).with_suffix("")
    job, orders = Job.named(layout, str(name)), Orders.load(layout)
    if orders.jobs.get(job.key, Order(job.stamp, due=False)).stamp != job.stamp:
        start_log(job, orders)
        log.error("A later build has taken over %s.", job.key)
        sys.exit(EXPLAINED)
    os.chdir(orders.base)
    may_die = survivable and (job.is_batch or int(attempt) >= orders.attempts)
    try:
        status = _Supervisor(work, orders, parent).run(job, may_die)
    except OSError as error:
        start_log(job, orders)
        log.error("%s: %s", job.key, error)
        status = EXPLAINED
    os._exit(status)


@dataclass
class _Supervisor:
    work: Work
    orders: Orders
    parent: int

    def run(self, job: Job, may_die: bool) -> int:
        jobs = self.orders.parts(job)
        # Forked workers do whatever a standby worker leaves, also if it dies.
        done, status = self._follow(jobs, dispatch(job, self.orders))
        if (jobs := jobs[done:]) and not status:
            start_log(job, self.orders)
            log.debug("Forking a worker for %s", jobs[0].key)
        while jobs and status <= 0:
            done, status = self._in_fork(jobs)
            # A job is blamed only for the death of a worker that did nothing before it.
            if status < 0 and not done:
                failure = f"Its job died with exit status {128 - status} (137 often means out of memory)."
                log.error("%s: %s", jobs[0].key, failure)
                if not may_die or do(lambda *_: Receipt(failures=[failure]), jobs[0], self.orders):  # noqa: B023
                    return 128 - status
                sign(jobs[:1])
                done = 1
            jobs = jobs[done:]
        return max(status, 0)

    def _in_fork(self, jobs: list[Job]) -> tuple[int, int]:
        """How many of the jobs a new process got done, and its exit code."""
        tally, reporter = os.pipe()
        supervisor = os.getpid()
        if not (worker := os.fork()):
            end_with_parent(supervisor, lambda: os._exit(1))
            os._exit(work_through(self.work, jobs, self.orders, reporter))
        os.close(reporter)
        with open(tally, "rb", buffering=0) as pipe:
            done, _ = self._follow(jobs, iter(lambda: pipe.read(len(jobs)), b""))
        return done, os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])

    def _follow(self, jobs: list[Job], reports: Iterable[bytes]) -> tuple[int, int]:
        """Sign the jobs as they get done. Returns their number, and the status of a reported failure."""
        # The watcher is a thread, and must be gone before the next fork.
        with end_with_parent(self.parent, lambda: os._exit(1)):
            done = signed = status = 0
            signed_at = time.monotonic()
            for news in reports:
                done, status = done + news.count(DONE), sum(news.lstrip(DONE))
                if time.monotonic() > signed_at + _SIGNING_SECONDS:
                    sign(jobs[signed:done])
                    signed, signed_at = done, time.monotonic()
            sign(jobs[signed:done])
        return done, status
