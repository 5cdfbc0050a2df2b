"""All that the Snakefile needs, so that the rules stay free of logic."""

import os
import re
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from runsift import bundle, logbook
from runsift.digest import digest
from runsift.jobs.orders import Order, Orders
from runsift.jobs.receipts import Job
from runsift.pipeline import BASE_VARIABLE
from runsift.pipeline.begin import begin, writing
from runsift.pipeline.plan import NOTHING_DUE, Plan
from runsift.pipeline.progress import Progress
from runsift.pipeline.request import Request
from runsift.pipeline.workers import StandbyWorkers
from runsift.problems import UsageError
from runsift.settings import load
from runsift.store.layout import Layout

_MB = 2**20


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        logbook.say(f"Error: {error}")
        raise SystemExit(2) from None


class Build:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._request = Request(workflow)
        self._base = Path(os.environ.get(BASE_VARIABLE) or os.getcwd())
        with _without_traceback():
            typed = load.load(self._request.as_typed(config))
            self._settings = load.anchored(typed, self._base)
        self._layout = Layout(Path(self._settings.results))
        self._workers = StandbyWorkers()
        spellings = {
            self._settings.results,
            os.path.relpath(self._layout.root),
            os.path.normpath(typed.results),
        }
        # A pattern for the results folder in a target's path.
        self.results = "|".join(
            re.sub(r"[{}]", ".", re.sub(r"[^\w/{}]", r"[\g<0>]", s)) for s in sorted(spellings)
        )
        # Snakemake reads braces in a path as wildcards, and passes paths to cluster jobs half quoted.
        plain = re.fullmatch(r"[\w/.+@ -]+", self._settings.results)
        self.receipts = str(
            Layout(self._layout.root if plain else _link(self._layout.root, "results")).receipts
        )

    def python(self, wildcards: Any) -> str:
        """This Python, or the conda environment's, with this copy of the package."""
        conda = self._request.uses_conda
        # Under conda only the package may be on the path, not the others that are installed beside it.
        home = _link(bundle.PACKAGE, "runsift").absolute().parent if conda else bundle.PACKAGE.parent
        path = f"PYTHONPATH={shlex.quote(str(home))}${{PYTHONPATH:+:$PYTHONPATH}} "
        # With `exec` the job is Snakemake's own child, and ends with it.
        command = "PYDANTIC_DISABLE_PLUGINS=1 " + shlex.join(
            ["exec", "python" if conda else sys.executable, "-P"]
        )
        return command if home.name.endswith("-packages") else path + command

    def folder(self, wildcards: Any) -> str:
        return self._settings.results

    def target(self, jobs: Callable[[Plan], list[Job]]) -> list[str]:
        if not self._request.is_main_process:
            return []
        with _without_traceback():
            names = [job.name for job in jobs(self._plan)]
            if not self._request.is_dry:
                orders = Progress.orders = self._plan.orders
                if (gathering := orders.jobs["gather_tables"]).due:
                    self._start_workers(len(gathering.inputs) or 1)
                orders.standby = self._workers.addresses
                with writing(self._layout):
                    orders.save(self._plan.survey)
        return self._paths(names)

    def everything(self, wildcards: Any) -> list[str]:
        return self.target(lambda plan: [pages := plan.pages(), *plan.alerts(pages)])

    def tables(self, wildcards: Any) -> list[str]:
        return self.target(lambda plan: [plan.checked_tables()])

    def table_file(self, wildcards: Any) -> list[str]:
        return _outdating(self.tables(wildcards))

    def page_file(self, wildcards: Any) -> list[str]:
        return _outdating(self.target(lambda plan: [plan.pages(wildcards.page)]))

    def alerts(self, wildcards: Any) -> list[str]:
        return self.target(lambda plan: [plan.tables, *plan.alerts()])

    def publications(self, wildcards: Any) -> list[str]:
        return self.target(lambda plan: [plan.tables, *plan.publications()])

    def each_due(self, rule: str, *, before: str) -> Callable[[Any], list[str]]:
        """The input function of a job that waits for all the due jobs of a rule."""

        def receipts(wildcards: Any) -> list[str]:
            inputs = self._order(before.format(**wildcards)).inputs
            return self._paths([name for name in inputs if name.startswith(f"{rule}/")])

        return receipts

    def submission(self, wildcards: Any) -> str | None:
        """The group that makes a run's rules one job of the cluster."""
        return "run" if self._request.is_on_cluster else None

    def has_news(self, wildcards: Any) -> bool:
        """False for a batch of runs whose logs need no reading."""
        return bool(wildcards.after != NOTHING_DUE)

    def run_memory(self, wildcards: Any, attempt: int) -> int:
        size = self._order(f"sift_run/{wildcards.run}").size
        return (1000 + min(3 * size // _MB, 3000)) << (attempt - 1)

    def run_minutes(self, wildcards: Any, attempt: int) -> int:
        return (10 + self._order(f"sift_run/{wildcards.run}").size // (50 * _MB)) << (attempt - 1)

    def page_minutes(self, wildcards: Any, attempt: int) -> int:
        return (15 + len(self._order(f"render_page/{wildcards.page}").members)) * attempt

    def finish(self) -> None:
        self._workers.end()
        # No job is left to start, yet a timer for the next would keep this process a second longer.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
        # Snakemake writes a log for every invocation, and removes none.
        for path in sorted(Path(".snakemake/log").glob("*.snakemake.log"))[: -self._settings.log_file.keep]:
            with suppress(OSError):
                path.unlink()

    @cached_property
    def _plan(self) -> Plan:
        if not self._layout.table("runs").exists():
            # Work is sure to come, so they import while the logs are surveyed.
            self._start_workers(2)
        return begin(self._request, self._layout, self._settings, self._base)

    @cached_property
    def _orders(self) -> Orders:
        return self._plan.orders if self._request.is_main_process else Orders.load(self._layout)

    def _start_workers(self, count: int) -> None:
        if self._request.runs_jobs_here:
            self._workers.start(min(count, self._request.local_cores), self.python(None))

    def _order(self, key: str) -> Order:
        return self._orders.jobs.get(key) or Order("", due=False)

    def _paths(self, names: list[str]) -> list[str]:
        return [f"{self.receipts}/{name}.done" for name in names]


def _outdating(receipts: list[str]) -> list[str]:
    """Snakemake keeps an output whose inputs are merely missing, so a newer file goes with them."""
    if all(map(os.path.exists, receipts)):
        return receipts
    news = Path(".snakemake", "runsift", "news")
    news.parent.mkdir(parents=True, exist_ok=True)
    news.write_text("\n".join(receipts))
    return [*receipts, str(news)]


def _link(target: Path, name: str) -> Path:
    link = Path(".snakemake", "runsift", digest(str(target)), name)
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(target)
    return link
