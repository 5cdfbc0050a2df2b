"""What the main process leaves for the jobs of a build, so that none of them surveys the logs again."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runsift.jobs.receipts import Job
from runsift.store.layout import Layout, read_json

if TYPE_CHECKING:
    from runsift.discovery import FoundRun
    from runsift.discovery.survey import Survey
    from runsift.settings import Settings


@dataclass(frozen=True)
class Order:
    stamp: str
    due: bool
    # Of a batch: the names of the jobs that it does in turn.
    members: list[str] = field(default_factory=list)
    # Of a job that waits for many: their names.
    inputs: list[str] = field(default_factory=list)
    # Bytes of logs, of a batch's largest run.
    size: int = 0


@dataclass
class Orders:
    layout: Layout
    config: dict[str, Any]
    # Where relative paths in the settings start.
    base: str
    attempts: int
    # By the job's key.
    jobs: dict[str, Order] = field(default_factory=dict)
    surveyed_at: float = 0.0
    # The socket of each standby worker.
    standby: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, layout: Layout) -> Orders:
        saved = read_json(layout.state / "orders.json")
        return cls(layout, **saved | {"jobs": {key: Order(**order) for key, order in saved["jobs"].items()}})

    def save(self, survey: Survey) -> None:
        found = json.dumps(asdict(survey) | {"boundaries": sorted(survey.boundaries)}, default=str)
        self.layout.write_bytes(self.layout.state / "survey.json", found.encode())
        own = {name: getattr(self, name) for name in ("config", "base", "attempts", "surveyed_at", "standby")}
        jobs = {key: vars(order) for key, order in self.jobs.items()}
        self.layout.write_json(self.layout.state / "orders.json", own | {"jobs": jobs})

    def parts(self, job: Job) -> list[Job]:
        """What has to be done for a job: a batch's members and last the batch, which stores nothing."""
        members = self.jobs[job.key].members if job.is_batch else []
        return [*(Job.named(self.layout, name) for name in members), job]

    def failures(self, key: str) -> list[str]:
        receipt = Job(self.layout, key, self.jobs[key].stamp).receipt()
        return receipt.failures if receipt else []

    @cached_property
    def settings(self) -> Settings:
        from runsift.settings import Settings

        return Settings.model_validate(self.config)

    @cached_property
    def survey(self) -> Survey:
        from pydantic import TypeAdapter

        from runsift.discovery.survey import Survey

        return TypeAdapter(Survey).validate_python(read_json(self.layout.state / "survey.json"))

    @cached_property
    def runs(self) -> dict[str, FoundRun]:
        return {run.id: run for run in self.survey.runs}
