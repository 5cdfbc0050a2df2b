"""A local record of what was sent to a service, so that the service need not be asked."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import polars as pl

from runsift.publish.points import newest
from runsift.store.layout import Layout


class Notes(TypedDict, total=False):
    # Digests of all that was published, and of its flags alone.
    fingerprint: str
    flags: str
    # For W&B: the rows of its history, the publications so far, and the first step that was corrected.
    rows: int
    part: int
    revised: int | None


@dataclass(frozen=True)
class SentRecord:
    """One Parquet file, with the notes in its metadata so that the two are replaced together."""

    sent: pl.DataFrame = field(default_factory=newest)
    notes: Notes = field(default_factory=lambda: Notes())

    @classmethod
    def load(cls, path: Path) -> "SentRecord":
        try:
            content = path.read_bytes()
            notes = json.loads(pl.read_parquet_metadata(io.BytesIO(content))["runsift"])
            return cls(pl.read_parquet(content), notes)
        except (FileNotFoundError, pl.exceptions.PolarsError):
            return cls()

    def save(self, layout: Layout, path: Path) -> None:
        buffer = io.BytesIO()
        self.sent.write_parquet(buffer, metadata={"runsift": json.dumps(self.notes)})
        layout.write_bytes(path, buffer.getvalue())


def earliest(*steps: int | None) -> int | None:
    return min((step for step in steps if step is not None), default=None)
