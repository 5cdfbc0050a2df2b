"""Executing a notebook in a private kernel of this very Python."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

# A Unix socket's path holds about 100 bytes, and a scheduler's TMPDIR can be longer than that.
LONGEST_TEMP_PATH = 60
START_SECONDS = 300


def execute(
    notebook: NotebookNode, parameters: dict[str, Any], cwd: Path | None, timeout: int
) -> NotebookNode:
    """Run every cell. Kernels talk through sockets in a folder of their own, so they never collide."""
    base = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(
        prefix="runsift-", dir=base if len(os.fsencode(base)) <= LONGEST_TEMP_PATH else "/tmp"
    ) as scratch:
        notebook.metadata["kernelspec"] = {
            "name": "python3",
            "display_name": "Python 3",
            "language": "python",
        }
        executed: NotebookNode = papermill.execute_notebook(
            notebook,
            None,
            parameters=parameters,
            progress_bar=False,
            request_save_on_cell_execute=False,
            autosave_cell_every=0,
            start_timeout=START_SECONDS,
            execution_timeout=timeout,
            kernel_manager_class=_manager(scratch),
            resources={"metadata": {"path": str(cwd or scratch)}},
            shutdown_kernel="immediate",
        )
    return executed


def _manager(scratch: str) -> type[AsyncKernelManager]:
    spec = KernelSpec(
        argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        language="python",
        # The user's start-up files and history database stay out of it, and so does their choice of backend.
        env={"IPYTHONDIR": scratch, "MPLBACKEND": "module://matplotlib_inline.backend_inline"},
    )

    class PrivateKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            connection = {
                "transport": "ipc",
                "ip": f"{scratch}/ipc",
                "connection_file": f"{scratch}/kernel.json",
            }
            super().__init__(**options, **connection)

        @property
        def kernel_spec(self) -> KernelSpec:
            return spec

    return PrivateKernel
