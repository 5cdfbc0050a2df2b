"""Jobs and their receipts.

Snakemake deletes a job's outputs before it starts, which a store cannot allow. So a job's only declared
output is a receipt, `<rule>/<subject>/<stamp>.done`, and its real products are renamed into place.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from runsift.store.damage import Seal, fault_of, seal_of
from runsift.store.layout import Layout, read_json


@dataclass(frozen=True)
class Receipt:
    # Relative to the results. The job runs again if one is missing or damaged. A run's own files are
    # in its inventory instead.
    products: list[str] = field(default_factory=list)
    valid_until: float | None = None
    # What went wrong without stopping the build; the next build tries again.
    failures: list[str] = field(default_factory=list)
    # The fingerprint of each page that the job has listed or rendered.
    pages: dict[str, str] = field(default_factory=dict)
    # The job found its products up to date.
    unchanged: bool = False
    # As in its order, for as long as the receipt holds.
    inputs: list[str] = field(default_factory=list)
    # Of a run's logs, as the survey listed them, or else the job.
    files_digest: str | None = None
    # Of each product. `Job.write` fills them in.
    seals: dict[str, Seal] = field(default_factory=dict)

    def holds(self, layout: Layout) -> bool:
        expired = self.valid_until is not None and time.time() >= self.valid_until
        return not (self.failures or expired or self._faults(layout))

    def remove_damaged(self, layout: Layout, *, thorough: bool = False) -> bool:
        """Whether any product was damaged or missing."""
        faults = self._faults(layout, thorough)
        for name, fault in faults.items():
            logging.getLogger("runsift").warning("%s is %s. It is made again.", layout.root / name, fault)
            (layout.root / name).unlink(missing_ok=True)
        return bool(faults)

    def _faults(self, layout: Layout, thorough: bool = False) -> dict[str, str]:
        return {
            name: fault
            for name in self.products
            if (fault := fault_of(f"{layout.root}/{name}", self.seals.get(name), thorough=thorough))
        }


@dataclass(frozen=True)
class Job:
    layout: Layout
    # The rule, then its subject if it has one: `gather_tables`, `sift_run/<id>`, `render_page/runs/<id>`.
    key: str
    # That of the job before it, a dot, then its own fingerprint and the id of the build that needed it.
    stamp: str

    @classmethod
    def named(cls, layout: Layout, name: str) -> "Job":
        return cls(layout, *name.rsplit("/", 1))

    @classmethod
    def last(cls, layout: Layout, key: str) -> "Job | None":
        """The job of this rule and subject that has a receipt. There is at most one."""
        return next((cls(layout, key, path.stem) for path in (layout.receipts / key).glob("*.done")), None)

    @classmethod
    def void(cls, layout: Layout, key: str) -> None:
        """Make the job of this rule and subject due."""
        if last := cls.last(layout, key):
            last.file(".done").unlink(missing_ok=True)

    @property
    def name(self) -> str:
        return f"{self.key}/{self.stamp}"

    @property
    def rule(self) -> str:
        return self.key.partition("/")[0]

    @property
    def subject(self) -> str:
        return self.key.partition("/")[2]

    @property
    def is_batch(self) -> bool:
        return "+" in self.subject

    def file(self, suffix: str) -> Path:
        return self.layout.receipts / f"{self.name}{suffix}"

    def receipt(self) -> Receipt | None:
        try:
            return Receipt(**read_json(self.file(".done")))
        except TypeError:
            return None

    def write(self, receipt: Receipt) -> None:
        """It counts once it is signed."""
        root = self.layout.root
        seals = {name: seal_of(f"{root}/{name}", receipt.seals.get(name)) for name in receipt.products}
        self.layout.write_json(self.file(".unsigned"), asdict(receipt) | {"seals": seals})

    def void_earlier(self) -> None:
        """Called before the work: once it has begun, no earlier receipt describes the store."""
        for path in (self.layout.receipts / self.key).iterdir():
            if path.suffix in (".done", ".unsigned") or (path.suffix == ".log" and path.stem != self.stamp):
                path.unlink(missing_ok=True)


def sign(jobs: Sequence[Job]) -> None:
    """Make what these jobs stored durable, and then their receipts count."""
    if jobs:
        jobs[0].layout.sync()
    for job in jobs:
        # A later build may have taken over since.
        with suppress(FileNotFoundError):
            job.file(".unsigned").rename(job.file(".done"))
