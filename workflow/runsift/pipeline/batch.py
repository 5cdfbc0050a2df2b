"""Several runs' jobs behind one start of Python, which is a third of a usual job's time."""

import gc
import importlib
import os
import sys
import traceback
from pathlib import Path

from runsift.logbook import log
from runsift.pipeline.execute import SIGNALLED, execute
from runsift.pipeline.tickets import Receipt
from runsift.problems import UsageError
from runsift.store.layout import Layout

# Importing these must run no query: polars' threads would not exist in a forked process.
_STAGES = ("pipeline.sift_run", "metadata.stage", "diagnosis.stage", "formats.readers.text")


def run_batch(layout: Layout, tickets: list[str]) -> Receipt:
    """Each run still has a process of its own, so that its memory and its death are its own."""
    for stage in _STAGES:
        importlib.import_module(f"runsift.{stage}")
    gc.freeze()
    for name in tickets:
        run = Path(name).parent.name
        job = (str(layout.root), f"{layout.state}/jobs/{name}.done", str(sys.maxsize))
        status = _in_child(*job)
        if status < 0:
            status = _in_child(*job, str(SIGNALLED - status))
        if status:
            raise UsageError(f"The job of {run} failed, so the build stops.")
        log.info("Read %s", run)
    return Receipt()


def _in_child(*arguments: str) -> int:
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 1
    try:
        status = execute(*arguments)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
