import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from runsift import bundle
from tests.cluster.logs import evaluate, make_runs

pytestmark = pytest.mark.system

RUNSIFT = Path(sys.executable).with_name("runsift")
GENERIC = bundle.PROFILES / "generic"


@contextmanager
def building(cluster, folder, *words):
    """A build on the cluster, which has to end well."""
    output = folder / "output.txt"
    with output.open("w") as file:
        build = cluster.start(
            RUNSIFT, "run", "logs", *words, "-o", "my results", cwd=folder, stdout=file, stderr=file
        )
    try:
        yield build
        cluster.wait_for(lambda: build.poll() is not None, output.read_text)
        assert build.returncode == 0, output.read_text()
    finally:
        build.send_signal(signal.SIGINT)
        build.wait()


def first_running(cluster, build):
    def running():
        assert build.poll() is None, "the build ended before a job ran"
        return next((job for job, (state, *_) in cluster.jobs().items() if state == "RUNNING"), None)

    return cluster.wait_for(running)


def assert_equal_to_a_local_build(folder):
    subprocess.run([RUNSIFT, "run", "logs", "tables", "-o", "local"], cwd=folder, check=True)
    local, remote = folder / "local", folder / "my results"
    for part in ("tables", "samples", "curves"):
        files = {path.relative_to(local) for path in (local / part).rglob("*.parquet")}
        assert files == {path.relative_to(remote) for path in (remote / part).rglob("*.parquet")} != set()
        for file in files:
            assert_frame_equal(
                pl.read_parquet(remote / file), pl.read_parquet(local / file), check_exact=True
            )
    assert pl.read_parquet(remote / "tables" / "stats.parquet")["n"].unique().to_list() == [7]


def test_a_cancelled_job_is_retried_with_more_while_a_run_grows(cluster, tmp_path):
    growing, _ = make_runs(tmp_path, "growing", "still")
    options = ("tables", "--profile", "slurm", "--slurm-init-seconds-before-status-checks", "3")
    earlier = cluster.jobs()
    with building(cluster, tmp_path, *options) as build:
        cancelled = first_running(cluster, build)
        cluster.ask("scancel", cancelled)
        evaluate(make_runs(tmp_path, "late")[0], 30)
        for step in range(30, 3000, 10):
            evaluate(growing, step)
            with suppress(subprocess.TimeoutExpired):
                if build.wait(2) is not None:
                    break
    jobs = {job: facts for job, facts in cluster.jobs().items() if job not in earlier}
    # Two runs and a retry: the tables are gathered on the submitting host.
    assert len(jobs) == 3
    assert (jobs[cancelled], jobs[max(jobs)]) == (
        ("CANCELLED", "1000M", "10:00"),
        ("COMPLETED", "2000M", "20:00"),
    )
    assert pl.read_parquet(tmp_path / "my results" / "tables" / "runs.parquet").height == 2

    evaluate(growing, step + 10)
    with building(cluster, tmp_path, *options):
        pass
    assert len(cluster.jobs()) - len(earlier) == 5
    assert_equal_to_a_local_build(tmp_path)


def test_pages_are_rendered_by_cluster_jobs(cluster, tmp_path):
    make_runs(tmp_path, "only")
    earlier = cluster.jobs()
    with building(cluster, tmp_path, "--profile", "slurm"):
        pass
    reports = tmp_path / "my results" / "reports"
    pages = list(reports.rglob("*.html"))
    assert reports / "index.html" in pages
    assert all(page.with_suffix(".ipynb").exists() for page in pages)
    states = [state for job, (state, *_) in cluster.jobs().items() if job not in earlier]
    assert states == ["COMPLETED"] * (1 + len(pages))


def test_the_generic_profile_outlives_a_killed_job(cluster, tmp_path):
    make_runs(tmp_path, "a", "b")
    earlier = cluster.jobs()
    with building(
        cluster, tmp_path, "tables", "--profile", "generic", "--seconds-between-status-checks", "2"
    ) as build:
        killed = first_running(cluster, build)
        cluster.ask("scancel", "--signal=KILL", "--full", killed)
    jobs = {job: facts for job, facts in cluster.jobs().items() if job not in earlier}
    assert len(jobs) == 3
    assert jobs[killed][0] != "COMPLETED"
    assert jobs[max(jobs)] == ("COMPLETED", "2000M", "20:00")
    assert_equal_to_a_local_build(tmp_path)


def test_an_interrupted_generic_build_cancels_its_jobs(cluster, tmp_path):
    make_runs(tmp_path, "a")
    held = {"RUNSIFT_SUBMIT_OPTIONS": "--hold --comment=x"}
    build = cluster.start(RUNSIFT, "run", "logs", "tables", "--profile", "generic", cwd=tmp_path, env=held)
    try:
        job = int(cluster.wait_for(lambda: cluster.ask("squeue", "--noheader", "--format=%i")))
        assert cluster.ask(GENERIC / "status", job) == "running"
        cluster.wait_for(lambda: "external jobid" in (tmp_path / "results" / "runsift.log").read_text())
    finally:
        build.send_signal(signal.SIGINT)
        build.wait()
    assert cluster.jobs()[job][0] == "CANCELLED"
    assert cluster.ask(GENERIC / "status", job) == "failed"
    assert cluster.ask(GENERIC / "status", 999_999) == "success"
