"""runsift's own log: INFO on the terminal, every level in a rotating file that all jobs share."""

import logging
import os
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.masking import mask_message
from runsift.store.layout import Layout
from runsift.store.locks import locked

if TYPE_CHECKING:
    from runsift.settings import LogFileSettings

log = logging.getLogger("runsift")


class _SharedFile(RotatingFileHandler):
    """Opens the file for each record, under a lock, since another process may have rotated it."""

    def __init__(self, layout: Layout, settings: "LogFileSettings") -> None:
        size = int(settings.max_mb * 2**20)
        super().__init__(
            layout.root / "runsift.log", "a", size, settings.keep, "utf-8", True, "backslashreplace"
        )
        self._lock_path = layout.state / "log.lock"

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError), locked(self._lock_path):
            super().emit(record)
            stream, self.stream = self.stream, None
            if stream:
                stream.close()


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask_message(super().format(record))


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        say(level + mask_message(record.getMessage()) if level else record.getMessage())


def say(text: str) -> None:
    """Write a line to the terminal, over the progress bar, which draws itself again below."""
    try:
        sys.stderr.write(("\r\x1b[K" if sys.stderr.isatty() else "") + for_terminal(text) + "\n")
        sys.stderr.flush()
    except OSError:
        # Nobody is reading, as after `| head`. The build goes on.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def for_terminal(text: str) -> str:
    """Text from logs with its control characters, which could drive a terminal, made harmless."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def start(layout: Layout | None, settings: "LogFileSettings", job_log: Path | None = None) -> None:
    """Without a layout, as in a dry run, only the terminal is written to."""
    files: list[logging.Handler] = [_SharedFile(layout, settings)] if layout else []
    if job_log:
        files.append(logging.FileHandler(job_log, encoding="utf-8", errors="backslashreplace", delay=True))
    for file in files:
        file.setFormatter(_Masking("%(asctime)s %(levelname)s [%(process)d] %(message)s"))
    log.handlers = [_Terminal(logging.INFO), *files]
    log.setLevel(logging.DEBUG)
    log.propagate = False
    # A full disk must be reported by the write that matters, not by the log of it.
    logging.raiseExceptions = False
