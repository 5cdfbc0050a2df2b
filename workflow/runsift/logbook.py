"""runsift's own log: INFO on the terminal, every level in a rotating file that all jobs share."""

import logging
import os
import sys
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from runsift.settings import LogFileSettings
from runsift.store.layout import Layout
from runsift.store.locks import locked

log = logging.getLogger("runsift")
# Under `runsift run`, jobs mark their lines so that it can tell them from Snakemake's.
RELAYED_VARIABLE = "RUNSIFT_RELAYED"
RELAY_MARK = "runsift| "


class _SharedFile(RotatingFileHandler):
    """Opens the file for each record, under a lock, since another process may have rotated it."""

    def __init__(self, layout: Layout, settings: LogFileSettings) -> None:
        size = int(settings.max_mb * 2**20)
        super().__init__(
            layout.root / "runsift.log", "a", size, settings.keep, "utf-8", True, "backslashreplace"
        )
        self._lock_path = layout.state / "log.lock"

    def emit(self, record: logging.LogRecord) -> None:
        # A full disk must be reported by the write that matters, not by the log of it.
        with suppress(OSError), locked(self._lock_path):
            super().emit(record)
            stream, self.stream = self.stream, None
            if stream:
                stream.close()

    def handleError(self, record: logging.LogRecord) -> None:
        pass


class _Terminal(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        return relayed(level + for_terminal(record.getMessage()))


def relayed(text: str) -> str:
    if RELAYED_VARIABLE not in os.environ:
        return text
    return "\n".join(RELAY_MARK + line for line in text.splitlines())


def for_terminal(text: str) -> str:
    """Text from logs with its control characters, which could drive a terminal, made harmless."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def start(layout: Layout | None, settings: LogFileSettings) -> None:
    """Without a layout, as in a dry run, only the terminal is written to."""
    terminal = logging.StreamHandler(sys.stderr)
    terminal.setLevel(logging.INFO)
    terminal.setFormatter(_Terminal())
    log.handlers = [terminal]
    log.setLevel(logging.DEBUG)
    log.propagate = False
    if layout:
        file = _SharedFile(layout, settings)
        file.setFormatter(logging.Formatter("%(asctime)s %(levelname)s [%(process)d] %(message)s"))
        log.addHandler(file)
