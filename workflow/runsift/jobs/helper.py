"""Borrowing an idle standby worker, since threads that do small sums only wait for each other."""

import pickle
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from runsift.jobs.dispatch import free_worker

# In place of a job's request.
HELP = b"help\n"


class Helper:
    def __init__(self, worker: socket.socket, answers: BinaryIO) -> None:
        self._worker, self._answers, self._idle = worker, answers, threading.Lock()

    def __call__(self, work: Callable[[], object]) -> object:
        """The result of `work`, from the worker if it is idle."""
        if self._idle.acquire(blocking=False):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                self._worker.sendall(pickle.dumps(work))
                result = pickle.load(self._answers)
                # Only on success, so that a worker which has failed is not asked again.
                self._idle.release()
                return result
        return work()


@contextmanager
def borrowed(addresses: Sequence[str]) -> Iterator[Helper | None]:
    with free_worker(addresses, HELP) as worker:
        if not worker:
            yield None
            return
        with worker.makefile("rb") as answers:
            yield Helper(worker, answers)


def give_help(borrower: socket.socket, requests: BinaryIO) -> None:
    """Until the borrower has done. Work that fails here it does again itself, and reports."""
    with suppress(Exception):
        while True:
            borrower.sendall(pickle.dumps(pickle.load(requests)()))
