"""Which jobs of a build are due. Only the main process plans; the jobs read its orders."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import chdir
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from runsift import bundle
from runsift.digest import digest
from runsift.discovery.found import Contents
from runsift.discovery.survey import Survey
from runsift.jobs.orders import Order, Orders
from runsift.jobs.receipts import Job
from runsift.logbook import log
from runsift.pages.site import page_ids
from runsift.problems import UsageError
from runsift.store.freshness import Stage, fingerprint

# The code that each rule runs, beside its entry point.
STAGES: dict[str, tuple[Stage, ...]] = {
    "sift_run": ("discovery", "shards", "curves", "metadata"),
    "flag_anomalies": ("diagnosis",),
    "gather_tables": ("gather",),
    "compare_runs": ("compare",),
    "list_pages": ("pages",),
    "render_page": ("pages",),
    "send_alerts": (),
    "publish_to": (),
    "judge_build": (),
}
# The stamp that stands for a batch of `sift_run` where none of its runs is due.
NOTHING_DUE = "0"
# Any other setting can change what is read from the logs.
_LATER_SETTINGS = {
    *("logs", "results", "include", "exclude", "settled_after_days", "full_check", "wait_minutes"),
    *("discovery", "diagnosis", "baseline", "compare", "reports", "alerts", "publish", "strict", "log_file"),
}
_PAGES_A_CLUSTER_JOB = 50


class Plan:
    """Issues each job once, when a target first asks for it."""

    def __init__(self, orders: Orders, survey: Survey, local_cores: int, forced: Collection[str]) -> None:
        """`local_cores` is zero where jobs go to a cluster. `forced` names the rules to run in any case."""
        self.orders, self.survey = orders, survey
        self._layout, self._settings = orders.layout, orders.settings
        self._cores, self._forced = local_cores, forced
        self._build_id = os.urandom(3).hex()
        self._code = {rule: self._code_of(rule) for rule in STAGES}

    @cached_property
    def runs(self) -> dict[str, tuple[Job, Job]]:
        """Each run's `sift_run` and `flag_anomalies`."""
        settings = self._settings
        own_trainers = self._user_files(settings.trainers.plugin_files)
        reading = digest(settings.model_dump(mode="json", exclude=_LATER_SETTINGS), own_trainers)
        judging = digest(self._slice("diagnosis"), self._user_files(settings.diagnosis.plugin_files))
        jobs = {}
        for run in self.survey.runs:
            # A new run's contents are known only after its job, so they are in the receipt and not the stamp.
            found = asdict(run) | {"contents": None}
            sift = self._issue(f"sift_run/{run.id}", None, (reading, found), logs=run.contents)
            jobs[run.id] = sift, self._issue(f"flag_anomalies/{run.id}", sift, judging)
        news = [run for run, (_, flag) in jobs.items() if self._is_due(flag)]
        listed = f" ({', '.join(news)})" if 0 < len(news) <= 5 else ""
        log.info("Runs with news: %d of %d%s", len(news), len(jobs), listed)
        return jobs

    @cached_property
    def gathered(self) -> Job:
        flags = [flag.name for _, flag in self.runs.values()]
        found = self.survey.problems, self.survey.skipped
        return self._issue("gather_tables", None, (flags, *found), inputs=self._due_runs)

    @cached_property
    def tables(self) -> Job:
        return self._issue("compare_runs", self.gathered, self._slice("baseline", "compare"))

    @cached_property
    def page_list(self) -> Job:
        return self._issue("list_pages", self.tables, self._page_sources)

    def pages(self, only: str | None = None) -> Job:
        """The job that waits for the pages. A page's own job finds out whether what it shows has changed."""
        ids = page_ids(self.runs, self._settings)
        if only and only not in ids:
            raise UsageError(f"There is no page {only}.html in {self._layout.reports}.")
        likely = {page for page in ids if self._is_likely_to_change(page)}
        jobs = [self._issue(f"render_page/{page}", self.page_list, ()) for page in ([only] if only else ids)]

        def due_pages() -> list[Job]:
            due = sorted(filter(self._is_due, jobs), key=lambda job: job.subject not in likely)
            if self._cores:
                shares = _shares(due, self._cores)
            else:
                others = [job for job in due if job.subject not in likely]
                shares = [[job] for job in due if job.subject in likely]
                shares += _shares(others, -(-len(others) // _PAGES_A_CLUSTER_JOB))
            return [self._batch(n, share, self.page_list.stamp) for n, share in enumerate(shares)]

        return self._verdict(f"pages/{only or 'all'}", jobs, due_pages)

    def checked_tables(self) -> Job:
        if not self._settings.strict:
            return self.tables
        return self._verdict("tables", [self.tables], list)

    def alerts(self, pages: Job | None = None) -> list[Job]:
        """They link to the pages, so they wait for any that are due."""
        if not self._settings.alerts.enabled:
            return []
        names = self.orders.jobs[pages.key].inputs if pages and self._is_due(pages) else []
        waits = [Job.named(self._layout, name) for name in names]
        return [self._issue("send_alerts", self.tables, self._slice("alerts"), inputs=waits.copy)]

    def publications(self) -> list[Job]:
        if not (destinations := self._settings.publish.destinations):
            log.warning("Nothing is published until `publish` in the settings names W&B or MLflow.")
        # The service, not the store, knows what it holds, so these jobs run whenever they are asked for.
        return [self._issue(f"publish_to/{name}", self.tables, self._build_id) for name in destinations]

    def _verdict(self, subject: str, work: list[Job], inputs: Callable[[], list[Job]]) -> Job:
        depends_on = [job.name for job in work], self._settings.strict
        return self._issue(f"judge_build/{subject}", self.tables, depends_on, inputs=inputs)

    def _due_runs(self) -> list[Job]:
        """With more runs to do than local cores, each core takes its share of them as one job a rule."""
        due = [flag for _, flag in self.runs.values() if self._is_due(flag)]
        due.sort(key=lambda flag: -self.orders.jobs[f"sift_run/{flag.subject}"].size)
        batches = []
        for number, flags in enumerate(_shares(due, self._cores or len(due))):
            sifts = [sift for flag in flags if self._is_due(sift := self.runs[flag.subject][0])]
            if len(flags) == 1:
                batches += flags
            else:
                after = self._batch(number, sifts, None, alone=False).stamp if sifts else NOTHING_DUE
                batches.append(self._batch(number, flags, after))
        return batches

    def _batch(self, number: int, members: list[Job], after: str | None, alone: bool = True) -> Job:
        """One job that does its members in turn, which saves starting Python for each."""
        if alone and len(members) == 1:
            return members[0]
        stamp = f"{after}.{self._build_id}" if after else self._build_id
        job = Job(self._layout, f"{members[0].rule}/batch+{number}", stamp)
        size = max(self.orders.jobs[member.key].size for member in members)
        self.orders.jobs[job.key] = Order(stamp, True, [member.name for member in members], size=size)
        return job

    def _issue(
        self,
        key: str,
        after: Job | None,
        depends_on: object,
        inputs: Callable[[], list[Job]] = list,
        logs: Contents | None = None,
    ) -> Job:
        """The job that was last done with this fingerprint if its receipt still holds, else a new one."""
        if key not in self.orders.jobs:
            rule = key.partition("/")[0]
            stamp = (f"{after.stamp}." if after else "") + digest(self._code[rule], depends_on)[:12]
            last = Job.last(self._layout, key)
            receipt = last.receipt() if last and last.stamp.startswith(stamp) else None
            files_digest, size = (logs.files_digest, logs.size) if logs else (None, 0)
            has_same_logs = receipt and receipt.files_digest == files_digest
            if (
                last
                and receipt
                and has_same_logs
                and receipt.holds(self._layout)
                and rule not in self._forced
            ):
                order = Order(last.stamp, False, inputs=receipt.inputs, size=size)
            else:
                order = Order(stamp + self._build_id, True, inputs=[job.name for job in inputs()], size=size)
            self.orders.jobs[key] = order
        return Job(self._layout, key, self.orders.jobs[key].stamp)

    def _is_due(self, job: Job) -> bool:
        return self.orders.jobs[job.key].due

    def _is_likely_to_change(self, page: str) -> bool:
        kind, _, run = page.partition("/")
        is_new = not (self._layout.reports / f"{page}.html").exists()
        return kind != "runs" or is_new or self._is_due(self.runs[run][1])

    @property
    def _page_sources(self) -> object:
        bundled = sorted(path for path in bundle.REPORTS.rglob("*.*") if path.suffix != ".pyc")
        notebooks = self._user_files(self._settings.reports.notebook_files)
        return self._slice("reports"), notebooks, _contents(bundled)

    def _code_of(self, rule: str) -> str:
        entry_point = _contents([bundle.PACKAGE / "jobs" / f"{rule}.py"])
        return digest(entry_point, [fingerprint(self._layout, stage) for stage in STAGES[rule]])

    def _slice(self, *sections: str) -> object:
        return self._settings.model_dump(mode="json", include=set(sections))

    def _user_files(self, find: Callable[[], list[Path]]) -> list[str]:
        with chdir(self.orders.base):
            try:
                return _contents(find())
            except OSError as error:
                raise UsageError(f"The settings name {error.filename}: {error.strerror}.") from None


def _shares(jobs: Sequence[Job], count: int) -> list[list[Job]]:
    return [list(jobs[first::count]) for first in range(min(count, len(jobs)))]


def _contents(files: Iterable[Path]) -> list[str]:
    return [digest(path.read_bytes()) for path in files]
