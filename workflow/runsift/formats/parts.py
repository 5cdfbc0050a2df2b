"""One of the runs in a file that holds several."""

import importlib
import re
from collections.abc import Collection, Iterable
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from runsift import limits
from runsift.formats.tabular import names
from runsift.logfiles.files import read_start
from runsift.logfiles.text import decode
from runsift.problems import InputError

# The readers that also define `parts(path) -> list[RunPart]`, and read `reading.options.part`.
MANY_RUNS = ("mlflow_db", "wandb_export", "runs_csv", "runs_json", "runs_jsonl")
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


def named_parts(runs: Iterable[str]) -> list[RunPart]:
    """Runs of which a file holds no more than a name and curves."""
    return [
        RunPart(id=run, name=run, deleted=False, artifacts=None, written_ns=0, checksum=0) for run in runs
    ]


def run_column(header: Collection[str]) -> str | None:
    """The column that may name the runs of a table of curves. runsift's own exports are read whole."""
    has_curves = any(map(names.is_axis, header)) and "step_unit" not in header
    return next((name for name in names.RUNS if name in header), None) if has_curves else None


def runs_among(column: str, cells: list[str]) -> list[str]:
    """The names in that column, if every row has one and they are not new in most rows."""
    runs = list(dict.fromkeys(cells))
    # Models that take turns, such as a teacher and its student, are trained together.
    take_turns = column.startswith("model") and len(list(groupby(cells))) > 2 * len(runs)
    return [] if take_turns or "" in runs or len(cells) < 2 * len(runs) else runs


def small_text(path: Path) -> str:
    """Empty for a file that is too large to be searched for runs."""
    content = read_start(path, limits.CONFIG_BYTES + 1)
    return decode(content) if len(content) <= limits.CONFIG_BYTES else ""


def chosen(wanted: str | None, ids: list[str]) -> str:
    """The part to read. With none wanted, the file must hold just one."""
    if wanted is None and len(ids) != 1:
        raise InputError(f"It holds {len(ids)} runs, and which of them is this one is not known.")
    if wanted is not None and wanted not in ids:
        raise InputError(f"The run {wanted} is no longer in it.")
    return wanted or ids[0]
