"""How bad input and bad usage are reported."""

import errno
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from runsift.masking import mask_message

Severity = Literal["info", "warning", "error", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error", "critical")
_PASSING = (
    errno.EIO,
    errno.ESTALE,
    errno.ETIMEDOUT,
    errno.ENOTCONN,
    errno.EAGAIN,
    errno.EMFILE,
    errno.ENFILE,
)


@dataclass(frozen=True)
class Problem:
    """Input that could not be used as it stands. `file` is relative to the run's folder.

    Secrets in the message are masked, also when it comes back from the store.
    """

    file: str | None
    message: str
    severity: Severity = "warning"
    line: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", mask_message(self.message))

    @property
    def may_pass(self) -> bool:
        """Whether it is the file system's fault, which can end with no change to the file."""
        return self.message.endswith(tuple(f": {os.strerror(number)}." for number in _PASSING))


# Each with the run that it is about, if it is about one.
RunProblems = Sequence[tuple[str | None, Problem]]


class InputError(Exception):
    """A log file cannot be read at all. The message is the cause; the caller adds the file's name."""


class UsageError(Exception):
    """Something only the user can put right. The message is shown as it is, without a traceback."""
