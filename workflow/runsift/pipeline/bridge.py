"""All that the Snakefile needs, so that the rules stay free of logic."""

import gc
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from runsift import bundle
from runsift.digest import digest
from runsift.logbook import log, relayed
from runsift.pipeline.plan import Plan
from runsift.pipeline.tickets import Ticket
from runsift.problems import UsageError
from runsift.settings import load

# `runsift run` works in a folder under the results, and says here where relative paths start.
BASE_VARIABLE = "RUNSIFT_BASE"
_MB = 2**20


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        print(relayed(f"Error: {error}"), file=sys.stderr)
        raise SystemExit(2) from None


class Bridge:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        # Spares the collector its walks through Snakemake's modules, during the survey and at exit.
        gc.freeze()
        self._is_main = workflow.is_main_process
        base = Path(os.environ.get(BASE_VARIABLE) or os.getcwd())
        with _without_traceback():
            settings = load.anchored(load.load(_as_typed(workflow, config)), base)
        dry = workflow.output_settings.dryrun or not self._is_main
        self.plan = Plan(settings, base, dry=dry)
        self._workflow = workflow
        jobs = self.plan.layout.state / "jobs"
        # Snakemake reads braces in a path as wildcards, and passes paths to cluster jobs half quoted.
        plain = re.fullmatch(r"[\w/.+@ -]+", str(jobs))
        self.jobs = str(jobs) if plain else str(_link(self.plan.layout.root, "results") / "state" / "jobs")

    def command(self, wildcards: Any) -> str:
        """Runs a job in this Python, or in the conda environment's, with this copy of the package."""
        conda = any(method.name == "CONDA" for method in self._workflow.deployment_settings.deployment_method)
        # Under conda only the package may be on the path, not the others that are installed beside it.
        home = _link(bundle.PACKAGE, "runsift").absolute().parent if conda else bundle.PACKAGE.parent
        path = (
            ""
            if home.name.endswith("-packages")
            else f"PYTHONPATH={shlex.quote(str(home))}${{PYTHONPATH:+:$PYTHONPATH}} "
        )
        python = "python" if conda else sys.executable
        return path + shlex.join([python, "-P", "-m", "runsift.pipeline", str(self.plan.layout.root)])

    def needs(self, job: str) -> Callable[[Any], list[str]]:
        """The input function of a job, whose name may hold wildcards."""
        return lambda wildcards: self._paths(
            self.plan.needs.get(f"{job.format(**wildcards)}/{wildcards.stamp}", [])
        )

    def target(self, tickets: Callable[[Plan], list[Ticket]]) -> list[str]:
        if not self._is_main:
            return []
        if self._workflow.executor_plugin:
            self._fit_to_executor()
        with _without_traceback():
            return self._paths(tickets(self.plan))

    def tables(self, wildcards: Any) -> list[str]:
        return self.target(lambda plan: plan.verdict("tables", [plan.tables]))

    def alerts(self, wildcards: Any) -> list[str]:
        return self.target(lambda plan: [plan.tables, *plan.alerts(after=[])])

    def publications(self, wildcards: Any) -> list[str]:
        return self.target(lambda plan: [plan.tables, *plan.publications()])

    def everything(self, page_list: Any) -> list[str]:
        def tickets(plan: Plan) -> list[Ticket]:
            # Snakemake asks again once this checkpoint has run.
            page_list.get(stamp=plan.page_list.stamp)
            return plan.verdict("all", [plan.page_list, *plan.pages, *plan.alerts(after=plan.pages)])

        return self.target(tickets)

    def run_memory(self, wildcards: Any, attempt: int) -> int:
        return (1000 + min(3 * self._size(wildcards) // _MB, 3000)) << (attempt - 1)

    def run_minutes(self, wildcards: Any, attempt: int) -> int:
        return (10 + self._size(wildcards) // (50 * _MB)) << (attempt - 1)

    def prune_logs(self) -> None:
        """Snakemake writes a log for every invocation and metadata for every output, and removes none."""
        logs = sorted(Path(".snakemake/log").glob("*.snakemake.log"))
        for path in logs[: -self.plan.settings.log_file.keep]:
            with suppress(OSError):
                path.unlink()
                log.debug("Removed %s", path)

    def _fit_to_executor(self) -> None:
        workflow = self._workflow
        self.plan.attempts = workflow.execution_settings.retries + 1
        if workflow.local_exec:
            # The limit is for a cluster's sake, and its timer keeps every build alive for one more second.
            workflow.scheduling_settings.max_jobs_per_timespan = None
            # Only on Linux is it safe to fork once numpy is loaded.
            self.plan.local_cores = (workflow.resource_settings.cores or 0) if sys.platform == "linux" else 0

    def _size(self, wildcards: Any) -> int:
        job = f"run/{wildcards.run}" if wildcards.get("run") else f"batch/{wildcards.core}"
        ticket = Ticket(self.plan.layout, job, wildcards.stamp)
        return int((self.plan.orders.get(ticket.name) or ticket.order()).get("size", 0))

    def _paths(self, tickets: list[Ticket]) -> list[str]:
        return [f"{self.jobs}/{ticket.name}.done" for ticket in tickets]


def _as_typed(workflow: Any, config: Mapping[str, Any]) -> dict[str, Any]:
    """The config with names as the user wrote them, before Snakemake took them for numbers."""
    parsed = workflow.config_settings.overwrite_config
    typed: dict[str, Any] = {}
    for path in workflow.config_settings.configfiles:
        with suppress(UsageError):
            typed = load.merge(typed, load.read_file(Path(path)))
    typed = load.merge(typed, load.read_words(workflow.config_settings.config_args or []))
    return {
        **config,
        **{k: typed[k] for k in typed if k in config and config[k] == parsed.get(k)},
    }


def _link(target: Path, name: str) -> Path:
    link = Path(".snakemake", "runsift", digest(str(target)), name)
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(target)
    return link
