"""Handing a job to a standby worker. It is only a short cut: a job that finds none free forks its own."""

import json
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job
from runsift.store.locks import locked

_RULES = ("sift_run", "flag_anomalies", "gather_tables", "compare_runs", "list_pages")
# What Snakemake sets for each job, from its threads and its `tmpdir`.
_JOB_VARIABLES = ("OMP_NUM_THREADS", "TMPDIR", "TMP", "TEMPDIR", "TEMP")


def dispatch(job: Job, orders: Orders) -> Iterator[bytes]:
    """The reports of the first free worker: `DONE` for each part, and last a byte for the exit status."""
    variables = {name: os.environ[name] for name in _JOB_VARIABLES if name in os.environ}
    request = json.dumps([str(job.layout.root), job.name, variables])
    # The last worker gets ready to compare while the first one gathers.
    addresses = orders.standby[::-1] if job.rule == "compare_runs" else orders.standby
    with free_worker(addresses if job.rule in _RULES else (), f"{request}\n".encode()) as worker:
        if worker:
            with suppress(OSError):
                yield from iter(lambda: worker.recv(4096), b"")


@contextmanager
def free_worker(addresses: Sequence[str], request: bytes) -> Iterator[socket.socket | None]:
    """The first that nobody else holds, which has been sent the request."""
    for address in addresses:
        with ExitStack() as held:
            try:
                if not held.enter_context(locked(Path(f"{address}.lock"), wait=False)):
                    continue
                worker = held.enter_context(socket.socket(socket.AF_UNIX))
                worker.connect(address)
                worker.sendall(request)
            except OSError:
                continue
            yield worker
            return
    yield None
