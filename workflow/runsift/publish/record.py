"""A local note of what a service holds, which spares asking it."""

import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from runsift.publish.points import newest
from runsift.store.layout import Layout


@dataclass(frozen=True)
class Record:
    """One Parquet file, with the notes in its metadata so that the two are replaced together."""

    sent: pl.DataFrame = field(default_factory=newest)
    notes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "Record":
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
