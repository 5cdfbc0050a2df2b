"""Starting and ending a build's standby workers."""

import atexit
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

from runsift import bundle

_COMMAND = (sys.executable, "-P", "-m", "runsift.jobs.standby")


class StandbyWorkers:
    def __init__(self) -> None:
        # The socket of each, in a folder that only this user can enter.
        self.addresses: list[str] = []
        self._started = ExitStack()
        atexit.register(self.end)

    def start(self, count: int) -> None:
        """Start workers until there are so many. Jobs do without those that cannot be had."""
        with suppress(OSError):
            while len(self.addresses) < count:
                self.addresses.append(self._start_one())

    def end(self) -> None:
        self._started.close()

    def _start_one(self) -> str:
        address = os.path.join(self._started.enter_context(TemporaryDirectory(prefix="runsift-")), "socket")
        variables = {"PYDANTIC_DISABLE_PLUGINS": "1", "OMP_NUM_THREADS": "1"}
        if not (home := bundle.PACKAGE.parent).name.endswith("-packages"):
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            worker = subprocess.Popen(
                [*_COMMAND, str(listener.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                env=os.environ | variables,
            )
        self._started.enter_context(worker)
        self._started.callback(worker.kill)
        return address
