"""One of the runs in a file that holds several."""

import importlib
import re
from pathlib import Path
from typing import TypedDict

from runsift.problems import InputError

# The readers that also define `parts(path) -> list[RunPart]`, and read `reading.options.part`.
MANY_RUNS = ("mlflow_db", "wandb_export")
DATABASE = re.compile(r"\.(db|sqlite3?)$", re.IGNORECASE)


class RunPart(TypedDict):
    id: str
    name: str
    deleted: bool
    # The folder of its other files, from the file's own folder.
    artifacts: str | None
    # For a database, whose own times say nothing about one run. Otherwise both are 0.
    written_ns: int
    checksum: int


def parts_of(path: Path, format: str) -> list[RunPart]:
    """The runs in a file of one of the `MANY_RUNS` formats. Raises `InputError` if it is damaged."""
    parts: list[RunPart] = importlib.import_module(f"runsift.formats.readers.{format}").parts(path)
    return parts


def chosen(wanted: str | None, ids: list[str]) -> str:
    """The part to read. With none wanted, the file must hold just one."""
    if wanted is None and len(ids) != 1:
        raise InputError(f"It holds {len(ids)} runs, and which of them is this one is not known.")
    if wanted is not None and wanted not in ids:
        raise InputError(f"The run {wanted} is no longer in it.")
    return wanted or ids[0]
