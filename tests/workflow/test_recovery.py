"""`runsift run` left to itself: killed, overlapping, out of disk, and on a schedule."""

import os
import random
import shlex
import signal
import subprocess
import time
from contextlib import suppress
from itertools import count

import polars as pl
import pytest

import runsift
from tests.workflow.logs import (
    BIN,
    assert_same_results,
    cli,
    command,
    customised,
    data_files,
    evaluate,
    finish,
    start_run,
    table,
    write_run,
)

RUN = ("run", "logs", "tables")
# Kills the whole build just before a job's n-th file would take its place.
KILLER = """
import os, sys
def count(event, args):
    if event == "os.rename":
        with open({tally!r}, "ab") as tally:
            tally.write(b".")
            if tally.tell() == int(os.environ["KILL_AT"]):
                os.killpg(0, 9)
if any(word.startswith("runsift.jobs.") for word in sys.orig_argv):
    sys.addaudithook(count)
"""
# NFS fails the jobs on one file.
STALE = """
import errno, os, sys
def fail(event, args):
    if event == "open" and "/logs/a/" in str(args[0]) and str(args[0]).endswith({name!r}):
        raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
if any(word.startswith("runsift.jobs.") for word in sys.orig_argv):
    sys.addaudithook(fail)
"""


def grow(run, step):
    evaluate(run, step)
    with (run / "metrics.csv").open("a") as curve:
        curve.write(f"{step},{1 / step}\n")


@pytest.fixture
def run(tmp_path):
    run = start_run(tmp_path / "logs/r")
    (run / "metrics.csv").write_text("step,loss\n1,2.0\n")
    grow(run, 10)
    return run


def assert_whole(results):
    for path in data_files(results, "samples", "curves", "tables", "runs"):
        pl.read_parquet(path)


def assert_recovers(tmp_path):
    cli(*RUN, cwd=tmp_path)
    cli(*RUN, "-o", "clean", cwd=tmp_path)
    assert_same_results(tmp_path / "results", tmp_path / "clean")


def start(tmp_path, *words):
    return subprocess.Popen([BIN / "runsift", *RUN, *words], cwd=tmp_path, start_new_session=True)


def test_killed_between_writes(tmp_path, run):
    cli(*RUN, cwd=tmp_path)
    grow(run, 20)
    evaluate(run, 10, seed=5)
    finish(run)
    (tmp_path / "sitecustomize.py").write_text(KILLER.format(tally=str(tmp_path / "tally")))
    # What is stored is not written again, so each build gets further than the one before.
    for kills in count():
        (tmp_path / "tally").write_text("")
        env = customised(tmp_path, KILL_AT=str(2 + kills))
        done = command(BIN / "runsift", *RUN, cwd=tmp_path, env=env, start_new_session=True, status=None)
        assert_whole(tmp_path / "results")
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, kills >= 10) == (0, True), done.stdout
    assert_recovers(tmp_path)


def test_killed_at_any_moment(tmp_path, run):
    started = time.monotonic()
    cli(*RUN, "-o", "timing", cwd=tmp_path)
    duration = time.monotonic() - started
    moments = random.Random(0)
    for step in range(20, 100, 10):
        grow(run, step)
        with start(tmp_path) as process:
            time.sleep(duration * moments.uniform(0.1, 1))
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        assert_whole(tmp_path / "results")
    assert_recovers(tmp_path)


def test_overlapping_builds(tmp_path, run):
    builds = []
    for step in (20, 30, 40, 50):
        grow(run, step)
        builds.append(start(tmp_path))
    builds.append(
        subprocess.Popen(
            [
                BIN / "snakemake",
                "-s",
                runsift.SNAKEFILE,
                "-c1",
                "-d",
                tmp_path,
                "tables",
                "--config",
                "logs=logs",
            ]
        )
    )
    assert [build.wait() for build in builds] == [0] * 5
    cli(*RUN, "-o", "clean", cwd=tmp_path)
    assert_same_results(tmp_path / "results", tmp_path / "clean")


def test_every_picks_up_new_runs_and_ends_on_a_signal(tmp_path, run):
    def wait_for(runs):
        deadline = time.monotonic() + 120
        while not (
            (tmp_path / "results/tables/runs.parquet").exists()
            and len(table(tmp_path / "results", "runs")) == runs
        ):
            assert time.monotonic() < deadline
            time.sleep(0.2)

    with start(tmp_path, "--every", "1s") as process:
        try:
            wait_for(1)
            write_run(tmp_path / "logs/later", seed=1)
            wait_for(2)
        finally:
            process.terminate()
    assert process.returncode == 130


@pytest.mark.system
def test_a_full_disk(tmp_path, run):
    if subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs a private mount namespace")
    for step in (20, 30, 40):
        grow(run, step)
    build = shlex.join([str(BIN / "runsift"), *RUN, "-o", "disk/results"])
    script = f"""
        mkdir disk && mount -t tmpfs -o size=8k none disk || exit 1
        for size in 16 48 80 112 144 176 208 240; do
            mount -o remount,size=${{size}}k disk
            {build} && exit 1
            cp -r disk/results full-$size
        done
        mount -o remount,size=50m disk && {build} && cp -r disk/results results
    """
    output = command("unshare", "-rm", "bash", "-c", script, cwd=tmp_path).stdout
    assert "No space left on device" in output
    for copy in tmp_path.glob("full-*"):
        assert_whole(copy)
    cli(*RUN, "-o", "clean", cwd=tmp_path)
    assert_same_results(tmp_path / "results", tmp_path / "clean")


@pytest.mark.parametrize("name", ["step_20/ocean/error_rank1.csv", "metrics.csv", "config.yaml"])
def test_a_file_that_the_file_system_failed_to_give_is_read_by_the_next_build(tmp_path, name):
    (write_run(tmp_path / "logs/a") / "metrics.csv").write_text("step,loss\n10,0.5\n20,0.25\n")
    (tmp_path / "sitecustomize.py").write_text(STALE.format(name=name))
    cli(*RUN, cwd=tmp_path, env=customised(tmp_path))
    assert table(tmp_path / "results", "problems")["message"].str.contains("Stale file handle").any()
    cli(*RUN, cwd=tmp_path)
    cli(*RUN, "-o", "unharmed", cwd=tmp_path)
    assert_same_results(tmp_path / "results", tmp_path / "unharmed")
    assert "0 of 1" in cli(*RUN, cwd=tmp_path)
