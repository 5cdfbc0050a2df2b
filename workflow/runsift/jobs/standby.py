"""Workers that a local build starts ahead, and that do one rule's job after another's.

Importing takes longer than a few runs' work, and a standby worker does it once.
"""

import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from runsift.jobs.helper import HELP, give_help
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job
from runsift.jobs.worker import is_worn_out, start_log, tune_for_a_short_life, work_through
from runsift.processes import end_with_parent
from runsift.store.layout import Layout

_IMPORTED_AHEAD = ("settings", "discovery.survey", "curves", "metadata", "shards")
_FOR_COMPARING = ("runsift.compare", "scipy.special")
# After so long without its first job, or its next, it leaves its memory to others.
_FIRST_SECONDS, _NEXT_SECONDS = 60, 5


def _serve(listener: socket.socket, snakemake: int) -> None:
    folder = os.path.dirname(listener.getsockname())

    def abandon(*_: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    for number in (signal.SIGINT, signal.SIGHUP):
        # `nohup` has asked to go on.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, abandon)
    end_with_parent(snakemake, abandon)
    tune_for_a_short_life()
    for name in _IMPORTED_AHEAD:
        import_module(f"runsift.{name}")
    listener.set_inheritable(False)
    listener.settimeout(_FIRST_SECONDS)
    with suppress(TimeoutError):
        while not _take(listener.accept()[0]) and not is_worn_out():
            listener.settimeout(_NEXT_SECONDS)


def _take(supervisor: socket.socket) -> int:
    """Do the job that the supervisor names. Returns the exit status."""
    with supervisor, supervisor.makefile("rb") as lines:
        if not (request := lines.readline()):
            return 0
        if request == HELP:
            give_help(supervisor, lines)
            return 0
        results, name, variables = json.loads(request)
        os.environ.update(variables)
        tempfile.tempdir = None
        (orders, is_last), finished = _orders(results, supervisor.getsockname()), threading.Event()
        job = Job.named(orders.layout, name)

        def end_with_supervisor() -> None:
            with suppress(OSError):
                supervisor.recv(1)
            if not finished.is_set():
                os._exit(1)

        threading.Thread(target=end_with_supervisor, daemon=True).start()
        os.chdir(orders.base)
        start_log(job, orders)
        work = getattr(import_module(f"runsift.jobs.{job.rule}"), job.rule)
        status = work_through(work, orders.parts(job), orders, supervisor.fileno())
        finished.set()
        supervisor.sendall(bytes([status]))
        supervisor.shutdown(socket.SHUT_RDWR)
    # Two share the comparing: the last worker, and the one that gathers meanwhile.
    will_compare = job.rule == ("flag_anomalies" if is_last else "gather_tables")
    if will_compare and orders.standby and not (status or is_worn_out()):
        for module in _FOR_COMPARING:
            import_module(module)
    return status


@cache
def _orders(results: str, address: str) -> tuple[Orders, bool]:
    """The orders with the other workers alone, so that none borrows itself, and whether this is the last."""
    orders = Orders.load(Layout(Path(results)))
    is_last = address == orders.standby[-1]
    orders.standby.remove(address)
    return orders, is_last


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
    os._exit(0)
