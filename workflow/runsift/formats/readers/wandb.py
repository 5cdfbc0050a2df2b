"""The transaction log `run-<id>.wandb` that every W&B client writes, online or not."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from runsift.formats.head import Head

if TYPE_CHECKING:
    from runsift.formats.reading import Reading


def recognise(head: Head) -> bool:
    return head.data.startswith(b":W&B\xe1\xbe") or (head.path.suffix == ".wandb" and not head.text)


def read(path: Path, reading: Reading) -> None:
    from runsift.formats.wandb_log.run import read_run

    read_run(path, reading)
