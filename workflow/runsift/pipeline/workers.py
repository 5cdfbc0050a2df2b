"""Starting and ending a build's standby workers."""

import atexit
import os
import socket
import subprocess
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory


class StandbyWorkers:
    def __init__(self) -> None:
        # The socket of each, in a folder that only this user can enter.
        self.addresses: list[str] = []
        self._started = ExitStack()
        atexit.register(self.end)

    def start(self, count: int, python: str) -> None:
        """Start workers with the jobs' command until there are so many. Jobs can do without them."""
        with suppress(OSError):
            while len(self.addresses) < count:
                self.addresses.append(self._start_one(python))

    def end(self) -> None:
        self._started.close()

    def _start_one(self, python: str) -> str:
        address = os.path.join(self._started.enter_context(TemporaryDirectory(prefix="runsift-")), "socket")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            worker = subprocess.Popen(
                f"OMP_NUM_THREADS=1 {python} -m runsift.jobs.standby {listener.fileno()} {os.getpid()}",
                shell=True,
                stdin=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
            )
        self._started.enter_context(worker)
        self._started.callback(worker.kill)
        return address
