"""How a job is ordered and found to be done, from state under `results` alone.

A job's folder holds `<stamp>.json`, its order, and once it has run `<stamp>.done`, its receipt, which is
Snakemake's output. The stamp is a digest of all that the job depends on, so new inputs ask for a new file.
The real products are published by rename and never declared, since Snakemake deletes outputs before a job.
"""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from runsift.digest import digest
from runsift.store.layout import Layout, read_json


@dataclass(frozen=True)
class Receipt:
    # Relative to the results. The job runs again if one of them is missing.
    products: list[str] = field(default_factory=list)
    valid_until: float | None = None
    # What went wrong without stopping the build; the next build tries again.
    failure: str | None = None
    details: dict[str, Any] = field(default_factory=dict)

    def holds(self, layout: Layout) -> bool:
        expired = self.valid_until is not None and time.time() >= self.valid_until
        return not (self.failure or expired) and all((layout.root / name).exists() for name in self.products)


@dataclass(frozen=True)
class Ticket:
    layout: Layout
    # Its kind, then its subject if it has one: `tables`, `run/<id>`, `page/runs/<id>`.
    job: str
    stamp: str

    @classmethod
    def issue(cls, layout: Layout, job: str, depends_on: object, needs: list["Ticket"]) -> "Ticket":
        """The ticket that was last done for these inputs if its receipt still holds, else a new one."""
        ticket = cls(layout, job, digest(depends_on, [need.name for need in needs]))
        for path in ticket.folder.glob(f"{ticket.stamp}*.done"):
            done = cls(layout, job, path.stem)
            if (
                (receipt := done.receipt())
                and receipt.holds(layout)
                and all(need.receipt() for need in needs)
            ):
                return done
            return cls(layout, job, ticket.stamp + digest(done.stamp)[:6])
        return ticket

    @property
    def folder(self) -> Path:
        return self.layout.state / "jobs" / self.job

    @property
    def subject(self) -> str:
        return self.job.partition("/")[2]

    @property
    def name(self) -> str:
        return f"{self.job}/{self.stamp}"

    def order(self) -> dict[str, Any]:
        order: dict[str, Any] = read_json(self.folder / f"{self.stamp}.json", {})
        return order

    def place(self, order: dict[str, Any]) -> None:
        self.layout.write_json(self.folder / f"{self.stamp}.json", order)

    def receipt(self) -> Receipt | None:
        try:
            return Receipt(**read_json(self.folder / f"{self.stamp}.done"))
        except (TypeError, ValueError):
            return None

    def sign(self, receipt: Receipt) -> None:
        self.layout.write_json(self.folder / f"{self.stamp}.done", asdict(receipt))

    def void_others(self) -> None:
        """Called before the work: once it has begun, no earlier receipt describes the store."""
        placed = (self.folder / f"{self.stamp}.json").stat().st_mtime_ns
        for path in self.folder.iterdir():
            if path.suffix == ".done" or (
                path.suffix in (".json", ".log")
                and path.stem != self.stamp
                and path.stat().st_mtime_ns <= placed
            ):
                path.unlink(missing_ok=True)
