"""Which jobs a build consists of. Only the main process plans; a cluster job just reads its order."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, chdir, suppress
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from runsift import bundle, diagnosis, logbook
from runsift.digest import digest
from runsift.discovery.survey import Survey, survey
from runsift.logbook import log
from runsift.pipeline.tickets import Ticket
from runsift.problems import UsageError
from runsift.settings import Settings
from runsift.store import version
from runsift.store.layout import Layout
from runsift.store.locks import locked
from runsift.store.names import find_run

_RUN_SETTINGS = ("shards", "curves", "metadata", "metrics", "diagnosis")
_ABANDONED_DRAFT_SECONDS = 3600


class Plan:
    """Issues each ticket once, when a target first asks for it."""

    def __init__(self, settings: Settings, base: Path, *, dry: bool) -> None:
        self.settings = settings
        self.layout = Layout(Path(settings.results))
        self.orders: dict[str, dict[str, Any]] = {}
        self.needs: dict[str, list[Ticket]] = {}
        self.attempts = 1
        # Zero where runs go to a cluster.
        self.local_cores = 0
        self._surveyed_at = 0.0
        self._base, self._dry = base, dry
        self._tickets: dict[str, Ticket] = {}

    @cached_property
    def survey(self) -> Survey:
        diagnosis.check_settings(self.settings)
        version.check(self.layout)
        logbook.start(None, self.settings.log_file)
        self.layout.refuse_logs_inside(self.settings.logs)
        if not self._dry and self.layout.root.exists():
            _hold(self.layout)
        self._surveyed_at = time.time()
        found = survey(self.layout, self.settings)
        if self.settings.baseline is not None:
            try:
                find_run(self.settings.baseline, {run.id: run.path for run in found.runs})
            except UsageError as error:
                raise UsageError(f"baseline: {error}") from None
        if not self._dry:
            _hold(self.layout)
            version.record(self.layout)
            logbook.start(self.layout, self.settings.log_file)
        for problem in found.problems:
            log.warning("%s: %s", problem.file, problem.message)
        return found

    @cached_property
    def runs(self) -> list[Ticket]:
        shared = (
            _code(),
            self._slice(*_RUN_SETTINGS),
            self._user_files(self.settings.diagnosis.plugin_files),
        )
        tickets = []
        for run in self.survey.runs:
            order = {"path": str(run.path), "archived": run.archived, "owns_folder": run.owns_folder}
            extras = {"size": run.contents.size, "boundaries": self.survey.boundaries}
            depends_on = (shared, order, run.contents.files_digest)
            tickets.append(self._issue(f"run/{run.id}", [], depends_on, **order, **extras))
        news = [ticket.subject for ticket in tickets if not ticket.receipt()]
        listed = f" ({', '.join(news)})" if news and (self._dry or len(news) <= 5) else ""
        log.info("Runs with news: %d of %d%s", len(news), len(tickets), listed)
        return tickets

    @cached_property
    def tables(self) -> Ticket:
        problems = [asdict(problem) for problem in self.survey.problems]
        stamps = {ticket.subject: ticket.stamp for ticket in self.runs}
        ticket = self._issue(
            "tables",
            self.runs,
            (self._slice("baseline", "compare"), problems),
            surveyed_at=self._surveyed_at,
            runs=stamps,
            problems=problems,
        )
        self.needs[ticket.name] = self._batched(self.runs)
        return ticket

    def _batched(self, runs: list[Ticket]) -> list[Ticket]:
        """With more runs to do than local cores, each core takes its share of them as one job."""
        due = [ticket for ticket in runs if not ticket.receipt()]
        if self._dry or not 0 < self.local_cores < len(due):
            return runs
        due.sort(key=lambda ticket: -self.orders[ticket.name]["size"])
        shares = (
            [ticket.name for ticket in due[core :: self.local_cores]] for core in range(self.local_cores)
        )
        batches = [
            self._issue(
                f"batch/{n}", [], self._surveyed_at, tickets=share, size=self.orders[share[0]]["size"]
            )
            for n, share in enumerate(shares)
        ]
        return [*batches, *(ticket for ticket in runs if ticket not in due)]

    @cached_property
    def page_list(self) -> Ticket:
        notebooks = self._user_files(self.settings.reports.notebook_files)
        return self._issue(
            "page_list", [self.tables], (self._slice("reports"), notebooks, _tree(bundle.REPORTS))
        )

    @cached_property
    def pages(self) -> list[Ticket]:
        """Known only once the `page_list` job has run."""
        receipt = self.page_list.receipt()
        assert receipt is not None
        return [self._issue(f"page/{page}", [], (_code(), shows)) for page, shows in receipt.details.items()]

    def alerts(self, after: list[Ticket]) -> list[Ticket]:
        if not self.settings.alerts.enabled:
            return []
        ticket = self._issue("alerts", [self.tables], self._slice("alerts"))
        self.needs[ticket.name] = [self.tables, *after]
        return [ticket]

    def publications(self) -> list[Ticket]:
        if not self.settings.publish.destinations:
            log.warning("Nothing is published until `publish` in the settings names W&B or MLflow.")
        # The service, not the store, knows what it holds, so these jobs run whenever they are asked for.
        return [
            self._issue(f"publish/{name}", [self.tables], time.time())
            for name in self.settings.publish.destinations
        ]

    def verdict(self, target: str, work: list[Ticket]) -> list[Ticket]:
        """`work` and, where the build can still fail after it, the job that decides."""
        pages = [ticket.name for ticket in work if ticket.job.startswith("page/")]
        if not (pages or self.settings.strict):
            return work
        return [*work, self._issue(f"verdict/{target}", work, self.settings.strict, pages=pages)]

    def _issue(self, job: str, needs: list[Ticket], depends_on: object, **order: object) -> Ticket:
        if job not in self._tickets:
            ticket = Ticket.issue(self.layout, job, depends_on, needs)
            self._tickets[job] = ticket
            self.needs[ticket.name] = needs
            self.orders[ticket.name] = {**self._common_order, **order}
            if not self._dry:
                ticket.place(self.orders[ticket.name])
        return self._tickets[job]

    @cached_property
    def _common_order(self) -> dict[str, object]:
        settings = self.settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
        return {"settings": settings, "base": str(self._base), "attempts": self.attempts}

    def _slice(self, *sections: str) -> dict[str, Any]:
        return self.settings.model_dump(mode="json", include=set(sections))

    def _user_files(self, find: Callable[[], list[Path]]) -> list[str]:
        with chdir(self._base):
            try:
                return [digest(path.read_bytes()) for path in find()]
            except OSError as error:
                raise UsageError(f"The settings name {error.filename}: {error.strerror}.") from None


_held = ExitStack()


@cache
def _hold(layout: Layout) -> None:
    """Keep other builds out of these results until this process ends."""
    try:
        waiting = f"Waiting for another build of {layout.root} to end"
        _held.enter_context(locked(layout.state / "build.lock", lambda: log.info(waiting)))
    except OSError as error:
        raise UsageError(f"Cannot write to the results folder {layout.root}: {error.strerror}.") from None
    for draft in layout.drafts.glob("*"):
        with suppress(OSError):
            # A younger one may belong to a cluster job that has outlived its build.
            if time.time() - draft.stat().st_mtime > _ABANDONED_DRAFT_SECONDS:
                draft.unlink()


@cache
def _code() -> str:
    """Snakemake does not notice that imported code has changed."""
    return _digest_files(bundle.PACKAGE.rglob("*.py"))


def _tree(folder: Path) -> str:
    return _digest_files(
        Path(top, name) for top, _, names in os.walk(folder) for name in names if name[-4:] != ".pyc"
    )


def _digest_files(paths: Iterable[Path]) -> str:
    return digest([path.read_bytes() for path in sorted(paths)])
