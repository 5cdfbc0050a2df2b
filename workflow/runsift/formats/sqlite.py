"""Querying an SQLite database without writing to it or beside it, also while a trainer has it open."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from runsift.logfiles.files import open_log, read_start
from runsift.problems import InputError

Result = TypeVar("Result")

MAGIC = b"SQLite format 3\0"
_WAL_VERSION_AT = 18
_WAL_HEADER_BYTES = 32
_ATTEMPTS = 5
_BUSY_SECONDS = 20


def query(path: Path, ask: Callable[[sqlite3.Connection], Result]) -> Result:
    """What `ask` gets from the database. It may be called again if a writer got in the way."""
    try:
        if read_start(path, _WAL_VERSION_AT + 1)[_WAL_VERSION_AT:] != b"\2":
            # With a rollback journal, a reader takes a lock for each statement and creates nothing.
            try:
                return _ask(path, "mode=ro", ask)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_READONLY_ROLLBACK":
                    raise
        return _ask_without_locks(path, ask)
    except sqlite3.Error as error:
        raise InputError(f"The database cannot be read: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}.") from None


def _ask_without_locks(path: Path, ask: Callable[[sqlite3.Connection], Result]) -> Result:
    """Even read-only, SQLite creates and writes a `-shm` file for a database with a write-ahead log."""
    real = Path(os.path.realpath(path))
    for attempts_left in reversed(range(_ATTEMPTS)):
        before = _generation(real)
        try:
            with tempfile.TemporaryDirectory() as folder:
                if not any(os.path.exists(f"{real}{suffix}") for suffix in ("-wal", "-journal")):
                    result = _ask(real, "immutable=1", ask)
                    if _generation(real) == before:
                        return result
                else:
                    _copy(real, Path(folder, "copy"))
                    if _generation(real) == before:
                        return _ask(Path(folder, "copy"), "mode=rw", ask)
        except sqlite3.DatabaseError:
            if not attempts_left or _generation(real) == before:
                raise
    raise InputError("The database changed during each attempt to read it. The next build tries again.")


def _generation(path: Path) -> object:
    """While the log's header stays the same, the log holds every page that has changed in the database."""
    with suppress(FileNotFoundError):
        if header := read_start(f"{path}-wal", _WAL_HEADER_BYTES):
            return header
    state = path.stat()
    return state.st_size, state.st_mtime_ns


def _copy(path: Path, target: Path) -> None:
    for suffix in ("", "-wal", "-journal"):
        with (
            suppress(FileNotFoundError),
            open_log(f"{path}{suffix}") as file,
            open(f"{target}{suffix}", "wb") as copy,
        ):
            shutil.copyfileobj(file, copy)


def _ask(path: Path, options: str, ask: Callable[[sqlite3.Connection], Result]) -> Result:
    address = f"{path.absolute().as_uri()}?{options}"
    with closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS)) as database:
        database.row_factory = sqlite3.Row
        database.text_factory = lambda content: content.decode(errors="replace")
        database.execute("PRAGMA trusted_schema = OFF")
        return ask(database)
