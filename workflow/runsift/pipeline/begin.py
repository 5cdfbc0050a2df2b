"""What a build does before any job: check the settings, take the lock, and survey the logs."""

import atexit
import os
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from runsift import bundle, diagnosis, logbook
from runsift.discovery.found import listing_of
from runsift.discovery.probe import Probe
from runsift.discovery.survey import Survey, survey
from runsift.jobs.orders import Orders
from runsift.logbook import log
from runsift.pipeline import PARENT_VARIABLE
from runsift.pipeline.audit import audit
from runsift.pipeline.plan import STAGES, Plan
from runsift.pipeline.request import Request
from runsift.problems import UsageError
from runsift.processes import end_with_parent, stop_snakemake
from runsift.settings import Settings
from runsift.store import freshness, version
from runsift.store.layout import Layout
from runsift.store.locks import take_turn
from runsift.store.names import UnknownRunError, find_run
from runsift.trainers import load_trainers, recognise

_ABANDONED_DRAFT_SECONDS = 3600
_held = ExitStack()
atexit.register(_held.close)


def begin(request: Request, layout: Layout, settings: Settings, base: Path) -> Plan:
    """A dry run takes no lock and writes nothing."""
    diagnosis.check_settings(settings)
    logbook.start(None, settings.log_file)
    version.check(layout)
    layout.refuse_logs_inside(settings.logs)
    if not request.is_dry and layout.root.exists():
        with writing(layout):
            _hold(layout, settings.wait_minutes)
    surveyed_at, forced = time.time(), request.forced
    looking = settings.model_copy(update={"full_check": True}) if forced else settings
    probe = Probe.load(layout, looking)
    found = survey(layout, looking, probe)
    _check_baseline(layout, settings, found)
    if not request.is_dry:
        with writing(layout):
            _hold(layout, settings.wait_minutes)
            version.record(layout)
            probe.save(layout)
            freshness.expire(layout, {stage for rule in forced for stage in STAGES[rule]})
            logbook.start(layout, settings.log_file)
            audit(layout, found, thorough=looking.full_check)
    for problem in found.problems:
        log.warning("%s", ": ".join(filter(None, (problem.file, problem.message))))

    config = settings.model_dump(mode="json", exclude_unset=True, by_alias=True)
    orders = Orders(layout, config, str(base), request.attempts, surveyed_at=surveyed_at)
    if request.is_graph:
        # A graph shows every job, each by itself.
        return Plan(orders, found, 0, STAGES)
    if request.executor == "slurm":
        # The plugin misreads some states of a job: see states.sh in this folder.
        os.environ["PATH"] = f"{bundle.PROFILES / 'slurm' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return Plan(orders, found, request.local_cores, forced)


@contextmanager
def writing(layout: Layout) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write to the results in {layout.root}: {error.strerror}.") from None


def _check_baseline(layout: Layout, settings: Settings, found: Survey) -> None:
    if settings.baseline is None:
        return
    try:
        find_run(settings.baseline, {run.id: run.path for run in found.runs}, layout)
    except UsageError as error:
        # A tracker's name is known only once its run has been read. `compare_runs` checks again.
        if not (isinstance(error, UnknownRunError) and _has_unread_names(layout, settings, found)):
            raise UsageError(f"baseline: {error}") from None


def _has_unread_names(layout: Layout, settings: Settings, found: Survey) -> bool:
    trackers = [trainer for trainer in load_trainers(settings.trainers.plugins) if trainer.names_runs]
    unread = (run for run in found.runs if not (layout.run_folder(run.id) / "info.json").exists())
    listings = (listing_of(run, found.boundaries) for run in unread)
    return any(recognise(listing.folder, listing.files, trackers)[0]["file"] for listing in listings)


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
