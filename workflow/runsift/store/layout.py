"""Paths under `results`, and atomic writes to them. Light enough for the Snakefile to import."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def state(self) -> Path:
        """Bookkeeping of builds. Nothing in it is the only copy of a log."""
        return self.root / "state"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    def table(self, name: str) -> Path:
        return self.root / "tables" / f"{name}.parquet"

    def run_folder(self, run: str) -> Path:
        """A run's parts of the tables, and the records of what was read."""
        return self.root / "runs" / run

    def curves(self, run: str) -> Path:
        return self.root / "curves" / f"run={run}"

    def samples(self, run: str) -> Path:
        return self.root / "samples" / f"run={run}"

    def partition(self, run: str, split: str, dataset: str, step: int) -> Path:
        keys = f"split={quote(split, safe='')}/dataset={quote(dataset, safe='')}/step={step}"
        return self.samples(run) / keys / "data.parquet"

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """Yield a scratch file that becomes `path` if the block ends well."""
        # Drafts stay out of the data folders, where a reader's glob would find them.
        drafts = self.state / "drafts"
        drafts.mkdir(parents=True, exist_ok=True)
        draft = drafts / uuid.uuid4().hex
        try:
            yield draft
            path.parent.mkdir(parents=True, exist_ok=True)
            os.replace(draft, path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise

    def write_bytes(self, path: Path, content: bytes) -> None:
        """Write atomically; a file that already has this content is left untouched."""
        try:
            if path.stat().st_size == len(content) and path.read_bytes() == content:
                return
        except FileNotFoundError:
            pass
        with self.replacing(path) as draft:
            draft.write_bytes(content)

    def write_json(self, path: Path, value: object) -> None:
        self.write_bytes(path, json.dumps(value, sort_keys=True).encode())


def read_json(path: Path, default: Any = None) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default
