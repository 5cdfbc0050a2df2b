"""Opening log files. A function that reads one file raises `OSError` if it cannot be read."""

import errno
import hashlib
import io
import os
import stat
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_END_BYTES = 2**16
# Well within any limit on open files.
_OPEN_AT_ONCE = 32
# No log ends in so many NULs of its own accord.
_NULS = 16
WIPED = "It now holds NUL bytes, as after a crash. What the store has of it is kept."


class NotAFileError(OSError):
    """The path is a pipe or a device, which could block for ever."""


def open_log(path: Path | str) -> io.BufferedReader:
    """A regular file, opened for reading bytes."""
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise NotAFileError(errno.EINVAL, "Not a regular file", str(path))
    return file


def read_start(path: Path | str, size: int) -> bytes:
    """The first `size` bytes of a file, or all of a shorter one."""
    with open_log(path) as file:
        return file.read(size)


def read_listed(files: Sequence[tuple[str, int]], limit: int) -> list[bytes | OSError]:
    """Small files by their paths and listed sizes, each with up to `limit` bytes that it has gained since.

    Several are asked for before the first is read, so that the waits for a disk or a server overlap.
    """
    contents: list[bytes | OSError] = []
    for start in range(0, len(files), _OPEN_AT_ONCE):
        opened = [(_open(path), size) for path, size in files[start : start + _OPEN_AT_ONCE]]
        if sys.platform == "linux":
            with suppress(OSError):
                for file, size in opened:
                    if isinstance(file, int):
                        os.posix_fadvise(file, 0, size + 1, os.POSIX_FADV_WILLNEED)
        contents += [
            _read_once(file, size, limit) if isinstance(file, int) else file for file, size in opened
        ]
    return contents


def _open(path: str) -> int | OSError:
    # Four system calls in all for a file that is still as listed, against eight through `open_log`.
    try:
        return os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        return error


def _read_once(descriptor: int, listed_size: int, limit: int) -> bytes | OSError:
    try:
        content = os.read(descriptor, listed_size + 1)
        if len(content) != listed_size:
            with open(descriptor, "rb", closefd=False) as rest:
                content += rest.read(limit)
    except OSError as error:
        return error
    finally:
        os.close(descriptor)
    return content


def ends_digest(path: Path, size: int) -> str:
    """A digest of both ends of a file's first `size` bytes, which appending leaves as it is."""
    length = min(size, _END_BYTES)
    with open_log(path) as file:
        head = file.read(length)
        file.seek(size - length)
        return hashlib.sha256(head + file.read(length)).hexdigest()[:16]


def is_wiped(content: bytes) -> bool:
    """Whether it ends in the NULs that a crash leaves where data never reached the disk."""
    return bool(content) and not any(content[-_NULS:])


def is_wiped_at(path: Path, size: int) -> bool:
    """The same of a file's first `size` bytes; false if they cannot be read."""
    with suppress(OSError), open_log(path) as file:
        file.seek(max(size - _NULS, 0))
        return is_wiped(file.read(min(size, _NULS)))
    return False


def is_blank(path: Path) -> bool:
    """Whether a file is empty, or wiped at its end."""
    with suppress(OSError):
        return not (size := path.stat().st_size) or is_wiped_at(path, size)
    return False
