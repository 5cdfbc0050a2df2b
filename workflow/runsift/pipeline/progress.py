"""A build's progress: a bar on a terminal, and a line for each job anywhere else.

Snakemake says when a batch starts and ends. In between, the receipts of its members are watched.
"""

import sys
import threading
from typing import Any

from runsift import logbook
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job
from runsift.logbook import log

_POLL_SECONDS = 0.2


class Progress:
    # Set by the Snakefile once the build is planned.
    orders: Orders | None = None

    def __init__(self) -> None:
        # For each of Snakemake's running jobs, by its receipt: the jobs in it that are not done yet.
        self._running: dict[str, list[Job]] = {}
        self._done = 0
        self._bar: Any = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def start(self, receipt: str) -> None:
        name = receipt.rpartition("/state/receipts/")[2].removesuffix(".done")
        if self.orders and (order := self.orders.jobs.get(name.rpartition("/")[0])) and order.due:
            with self._lock:
                self._running[receipt] = [
                    Job.named(self.orders.layout, job) for job in order.members or [name]
                ]
                self._draw()

    def finish(self, receipt: str) -> None:
        with self._lock:
            for job in self._running.pop(receipt, []):
                self._count(job)
            self._draw()

    def fail(self, receipt: str) -> None:
        with self._lock:
            if (jobs := self._running.pop(receipt, None)) and jobs[0].rule != "judge_build":
                log.warning("The job %s failed. See %s", _title(jobs[0]), jobs[0].layout.root / "runsift.log")

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            if self._bar is not None:
                self._bar.close()

    def _watch(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            with self._lock:
                for jobs in self._running.values():
                    while len(jobs) > 1 and jobs[0].file(".done").exists():
                        self._count(jobs.pop(0))
                if self._running:
                    self._draw()

    @property
    def _total(self) -> int:
        orders = self.orders.jobs.values() if self.orders else ()
        return sum(order.due and not order.members for order in orders)

    def _count(self, job: Job) -> None:
        self._done += 1
        if self._bar is None and not ((receipt := job.receipt()) and receipt.unchanged):
            log.info("[%d/%d] %s", self._done, self._total, _title(job))

    def _draw(self) -> None:
        if self._bar is None and self._running and sys.stderr.isatty():
            from tqdm import tqdm

            layout = "{percentage:3.0f}%|{bar:20}| {n_fmt}/{total_fmt} {elapsed} {desc}"
            self._bar = tqdm(total=self._total, bar_format=layout, dynamic_ncols=True)
        if self._bar is not None:
            self._bar.n = self._done
            titles = ", ".join(_title(jobs[0]) for jobs in self._running.values())
            self._bar.set_description_str(logbook.for_terminal(titles))


def _title(job: Job) -> str:
    return f"{job.rule} {job.subject}".strip()
