"""All that the Snakefile needs, so that the rules stay free of logic."""

import gc
import os
import re
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from runsift import bundle, diagnosis, logbook
from runsift.digest import digest
from runsift.discovery.found import listing_of
from runsift.discovery.probe import Probe
from runsift.discovery.survey import Survey, survey
from runsift.jobs.orders import Order, Orders
from runsift.jobs.receipts import Job
from runsift.logbook import log
from runsift.pipeline import BASE_VARIABLE, PARENT_VARIABLE
from runsift.pipeline.plan import NOTHING_DUE, STAGES, Plan
from runsift.pipeline.progress import Progress
from runsift.problems import UsageError
from runsift.processes import end_with_parent, stop_snakemake
from runsift.settings import load
from runsift.store import freshness, version
from runsift.store.layout import Layout
from runsift.store.locks import take_turn
from runsift.store.names import UnknownRunError, find_run
from runsift.trainers import load_trainers, recognise

_MB = 2**20
_ABANDONED_DRAFT_SECONDS = 3600
_held = ExitStack()


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        logbook.say(f"Error: {error}")
        raise SystemExit(2) from None


class Build:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        # Spares the collector its walks through every imported module, during the survey and at exit.
        gc.freeze()
        self._workflow = workflow
        self._base = Path(os.environ.get(BASE_VARIABLE) or os.getcwd())
        with _without_traceback():
            typed = load.load(_as_typed(workflow, config))
            self._settings = load.anchored(typed, self._base)
        self._layout = Layout(Path(self._settings.results))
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
        conda = any(method.name == "CONDA" for method in self._workflow.deployment_settings.deployment_method)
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
        if not self._workflow.is_main_process:
            return []
        with _without_traceback():
            names = [job.name for job in jobs(self._plan)]
            if not self._is_dry:
                with self._writing():
                    self._plan.orders.save(self._plan.survey)
                Progress.orders = self._plan.orders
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
        return "run" if self._is_on_cluster else None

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

    def prune_logs(self) -> None:
        """Snakemake writes a log for every invocation, and removes none."""
        for path in sorted(Path(".snakemake/log").glob("*.snakemake.log"))[: -self._settings.log_file.keep]:
            with suppress(OSError):
                path.unlink()

    @property
    def _is_dry(self) -> bool:
        # Options such as --rulegraph have no executor.
        return bool(self._workflow.dryrun or not self._workflow.executor_plugin)

    @property
    def _is_on_cluster(self) -> bool:
        # A dry run hides which executor was asked for, but only a cluster's comes with a number of nodes.
        workflow = self._workflow
        return bool(workflow.resource_settings.nodes if workflow.dryrun else not workflow.local_exec)

    @cached_property
    def _plan(self) -> Plan:
        workflow, layout, settings = self._workflow, self._layout, self._settings
        diagnosis.check_settings(settings)
        version.check(layout)
        logbook.start(None, settings.log_file)
        layout.refuse_logs_inside(settings.logs)
        if not self._is_dry and layout.root.exists():
            self._take_over()
        surveyed_at = time.time()
        found, probe = self._survey()
        if not self._is_dry:
            self._take_over()
            with self._writing():
                version.record(layout)
                probe.save(layout)
                if self._forced:
                    freshness.expire(layout, {stage for rule in self._forced for stage in STAGES[rule]})
            logbook.start(layout, settings.log_file)
        for problem in found.problems:
            log.warning("%s", ": ".join(filter(None, (problem.file, problem.message))))

        config = settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
        attempts = 1 if self._is_dry else workflow.execution_settings.retries + 1
        orders = Orders(layout, config, str(self._base), attempts, surveyed_at=surveyed_at)
        if not workflow.executor_plugin:
            # A graph shows every job, each by itself.
            return Plan(orders, found, 0, STAGES)
        cores = 0 if self._is_on_cluster else workflow.resource_settings.cores
        return Plan(orders, found, cores, self._forced)

    @cached_property
    def _forced(self) -> list[str]:
        """The rules named by -F or -R. A module's user may have put a prefix before their names."""
        asked = self._workflow.dag_settings
        return [r for r in STAGES if asked.forceall or any(str(name).endswith(r) for name in asked.forcerun)]

    def _survey(self) -> tuple[Survey, Probe]:
        settings = self._settings.model_copy(update={"full_check": True}) if self._forced else self._settings
        probe = Probe.load(self._layout, settings)
        found = survey(self._layout, settings, probe)
        if settings.baseline is not None:
            try:
                find_run(settings.baseline, {run.id: run.path for run in found.runs}, self._layout)
            except UsageError as error:
                # A tracker's name is known only once its run has been read. `compare_runs` checks again.
                if not (isinstance(error, UnknownRunError) and self._has_unread_names(found)):
                    raise UsageError(f"baseline: {error}") from None
        return found, probe

    def _has_unread_names(self, found: Survey) -> bool:
        trackers = [t for t in load_trainers(self._settings.trainers.plugins) if t.names_runs]
        unread = (run for run in found.runs if not (self._layout.run_folder(run.id) / "info.json").exists())
        listings = (listing_of(run, found.boundaries) for run in unread)
        return any(recognise(listing.folder, listing.files, trackers)[0]["file"] for listing in listings)

    def _take_over(self) -> None:
        with self._writing():
            _hold(self._layout, self._settings.wait_minutes)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(
                f"Cannot write to the results in {self._layout.root}: {error.strerror}."
            ) from None

    @cached_property
    def _orders(self) -> Orders:
        return self._plan.orders if self._workflow.is_main_process else Orders.load(self._layout)

    def _order(self, key: str) -> Order:
        return self._orders.jobs.get(key) or Order("", due=False)

    def _paths(self, names: list[str]) -> list[str]:
        return [f"{self.receipts}/{name}.done" for name in names]


@cache
def _hold(layout: Layout, minutes: float) -> None:
    """Keep other builds out of these results until this process ends, and clear up after earlier ones."""
    if parent := os.environ.get(PARENT_VARIABLE):
        # `runsift run` has taken the lock. A shell starts a background command with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        end_with_parent(int(parent), lambda: stop_snakemake(os.getpid()))
    else:
        _held.enter_context(take_turn(layout, layout.build_lock, minutes))
    # Format 1 kept its receipts here.
    shutil.rmtree(layout.state / "jobs", ignore_errors=True)
    for draft in layout.drafts.glob("*"):
        with suppress(OSError):
            # A younger one may belong to a cluster job that has outlived its build.
            if time.time() - draft.stat().st_mtime > _ABANDONED_DRAFT_SECONDS:
                draft.unlink()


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
