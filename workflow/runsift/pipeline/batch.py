"""Several runs' jobs in one process, since starting and warming one is much of a usual job's time."""

import os
import resource
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from runsift.logbook import log
from runsift.pipeline.execute import SIGNALLED, execute
from runsift.pipeline.tickets import Receipt
from runsift.problems import UsageError
from runsift.store.layout import Layout

# A worker whose peak has passed 300 MB makes way for a fresh one. macOS counts bytes, and Linux kilobytes.
_WORN_OUT = 300 * (10**6 if sys.platform == "darwin" else 10**3)


def run_batch(layout: Layout, tickets: list[str]) -> Receipt:
    """The work is done in a child, so that a run that kills its process holds up no other."""
    while tickets:
        progress, reporter = os.pipe()
        worker = _fork(partial(_work, layout, tickets, reporter))
        os.close(reporter)
        with open(progress, "rb") as pipe:
            done = len(pipe.read())
        status = _wait(worker)
        # A run is blamed only for the death of a worker that did nothing before it.
        if status < 0 and not done:
            status = _wait(_fork(partial(_do, layout, tickets[0], str(SIGNALLED - status))))
            done = 0 if status else 1
        if status > 0 or not done:
            raise UsageError(f"The job of {_run_of(tickets[done])} failed, so the build stops.")
        tickets = tickets[done:]
    return Receipt()


def _work(layout: Layout, tickets: list[str], reporter: int) -> int:
    """Writes a byte to `reporter` for each ticket that is done."""
    for ticket in tickets:
        if status := _do(layout, ticket):
            return status
        log.info("Read %s", _run_of(ticket))
        os.write(reporter, b".")
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _WORN_OUT:
            break
    return 0


def _do(layout: Layout, ticket: str, death: str | None = None) -> int:
    return execute(str(layout.root), f"{layout.state}/jobs/{ticket}.done", str(sys.maxsize), death)


def _run_of(ticket: str) -> str:
    return Path(ticket).parent.name


def _fork(work: Callable[[], int]) -> int:
    if child := os.fork():
        return child
    status = 1
    try:
        status = work()
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def _wait(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
