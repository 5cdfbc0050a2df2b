"""Making child processes end with their parent, also when it is killed with no chance to tell them."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 30


def end_with_parent(parent: int, end: Callable[[], object]) -> ExitStack:
    """Call `end` from a thread once `parent` is gone. Closing the result stops the watch."""
    closed = threading.Event()

    def watch() -> None:
        while not closed.wait(_POLL_SECONDS):
            if os.getppid() != parent:
                end()
                return

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    stop = ExitStack()
    stop.callback(thread.join)
    stop.callback(closed.set)
    return stop


def stop_snakemake(pid: int) -> None:
    """On SIGINT it cancels its cluster jobs, but it would wait for the local ones."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        snakemake = psutil.Process(pid)
        jobs = snakemake.children()
        snakemake.send_signal(signal.SIGINT)
        for job in jobs:
            with suppress(psutil.NoSuchProcess):
                job.terminate()
        if psutil.wait_procs([snakemake], _GRACE_SECONDS)[1]:
            snakemake.kill()
