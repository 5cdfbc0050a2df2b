"""Locks that the system lifts when their holder dies, so that none is ever left behind."""

import fcntl
import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from runsift.problems import UsageError
from runsift.store.layout import Layout

_POLL_SECONDS = 0.1


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Yields whether the lock was got."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        yield _lock(file, wait)


@contextmanager
def take_turn(layout: Layout, path: Path, minutes: float) -> Iterator[int]:
    """Wait for a lock for as long as its holder makes progress. Yields the descriptor that holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        announced = ""
        while not _lock(file, wait=False):
            time.sleep(_POLL_SECONDS)
            if (holder := check_holder(layout, path, minutes)) != announced:
                logging.getLogger("runsift").info("Waiting for %s to end", announced := holder)
        file.truncate(0)
        file.write(f"process {os.getpid()} on {socket.gethostname()}, there since {time.ctime()}")
        file.flush()
        yield file.fileno()


def check_holder(layout: Layout, path: Path, minutes: float) -> str:
    """Who holds a lock. Raises `UsageError` if nothing has been stored for `minutes` since it was taken."""
    holder = f"the build of {layout.root} by {path.read_text() or 'an unknown process'}"
    progress = path.stat().st_mtime
    with suppress(FileNotFoundError):
        # Every file of the store, and every receipt, passes through this folder.
        progress = max(progress, layout.drafts.stat().st_mtime)
    if (idle := (time.time() - progress) / 60) > minutes:
        raise UsageError(
            f"Gave up waiting for {holder}: it has made no progress for {idle:.3g} minutes. "
            "End that process, or raise `wait_minutes`."
        )
    return holder


def _lock(file: IO[str], wait: bool) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    except OSError:
        # Some cluster file systems are mounted without locks. Writes are still atomic.
        pass
    return True
