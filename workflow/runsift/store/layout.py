"""Paths under `results`, and atomic writes to them. Light enough for the Snakefile to import."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from runsift.problems import UsageError

# In a run's folder: the second copy of its records.
SPARE = "spare.json"
_PARTITION = "data.parquet"


@dataclass(frozen=True)
class Layout:
    root: Path

    @cached_property
    def state(self) -> Path:
        """Bookkeeping of builds. Nothing in it is the only copy of a log."""
        return self.root / "state"

    @cached_property
    def receipts(self) -> Path:
        return self.state / "receipts"

    @property
    def build_lock(self) -> Path:
        return self.state / "build.lock"

    @property
    def gathered_problems(self) -> Path:
        """The rows of `problems` but for those that comparing adds."""
        return self.state / "problems.parquet"

    @cached_property
    def drafts(self) -> Path:
        """Files being written stay out of the data folders, where a reader's glob would find them."""
        return self.state / "drafts"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @cached_property
    def runs(self) -> Path:
        return self.root / "runs"

    def refuse_logs_inside(self, roots: list[str]) -> None:
        ours = [self.root / name for name in ("samples", "curves", "runs", "tables", "reports", "state")]
        for root in map(Path, roots):
            if root == self.root or any(map(root.is_relative_to, ours)):
                raise UsageError(
                    f"The results would be written into the logs in {root}. Set `results` elsewhere."
                )

    def table(self, name: str) -> Path:
        return self.root / "tables" / f"{name}.parquet"

    def run_folder(self, run: str) -> Path:
        """A run's parts of the tables, and the records of what was read."""
        return self.runs / run

    def curves(self, run: str) -> Path:
        return self.root / "curves" / f"run={run}"

    def samples(self, run: str) -> Path:
        return self.root / "samples" / f"run={run}"

    def partition(self, run: str, split: str, dataset: str, step: int) -> Path:
        keys = f"split={quote(split, safe='')}/dataset={quote(dataset, safe='')}/step={step}"
        return self.root / f"samples/run={run}/{keys}/{_PARTITION}"

    @contextmanager
    def replacing(self, path: Path) -> Iterator[Path]:
        """Yield a scratch file that becomes `path` if the block ends well."""
        if not self.drafts.is_dir():
            self.drafts.mkdir(parents=True, exist_ok=True)
        draft = self.drafts / os.urandom(16).hex()
        try:
            yield draft
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
            elif path.name in (_PARTITION, SPARE):
                # A new file can wait for `sync`, but this one takes the place of what may be the only copy.
                with open(draft, "rb+") as file:
                    os.fsync(file)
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

    def sync(self) -> None:
        """Make all that has been written outlast a power cut, in one call."""
        if sys.platform != "linux":
            return os.sync()
        import ctypes

        folder = os.open(self.root, os.O_RDONLY)
        try:
            if ctypes.CDLL(None, use_errno=True).syncfs(folder):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(self.root))
        finally:
            os.close(folder)


def read_json(path: Path, default: Any = None) -> Any:
    """A damaged file is named, and then counts as a missing one."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default
    except ValueError:
        _name_once(path, path.stat().st_ctime_ns)
        return default


@cache
def _name_once(path: Path, changed: int) -> None:
    logging.getLogger("runsift").warning("%s is damaged. A build makes it again.", path)
