"""TensorBoard event files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

# A short record's length and checksum, then an event's wall time and its step, version or summary.
_FIRST_RECORD = re.compile(rb"..\0{6}....\x09.{7}\x41[\x10\x1a\x2a]", re.DOTALL)


def recognise(head: Head) -> bool:
    # The name counts too, since a writer leaves its file empty until it first flushes.
    named = "tfevents" in head.path.name and not head.path.name.endswith(
        (".profile-empty", ".sagemaker-uploaded")
    )
    return bool(_FIRST_RECORD.match(head.data)) or (named and (len(head.data) < 24 or not head.text))


def read(path: Path, reading: Reading) -> None:
    from runsift.formats.tfevents.file import read_events

    read_events(path, reading)
