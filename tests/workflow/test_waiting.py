"""A build never hangs: on a closed pipe, after a kill, or behind a build that is stuck."""

import signal
import subprocess
import time

import psutil
import pytest

from tests.workflow.logs import BIN, cli, command, customised, table, write_run

RUN = ("run", "logs", "tables")
# Makes the job that opens a shard sleep, as on a dead mount.
STUCK = """
import sys, time
def stick(event, args):
    if event == "open" and "/metric/" in str(args[0]) and "runsift.jobs." in str(sys.orig_argv):
        open({flag!r}, "w").close()
        time.sleep(600)
sys.addaudithook(stick)
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def without_standby(tmp_path):
    """No socket can have so long a path."""
    folder = tmp_path / ("t" * 110)
    folder.mkdir()
    return {"TMPDIR": str(folder)}


@pytest.fixture(params=["standby"])
def stuck(tmp_path, request):
    """The processes of a build whose job hangs: the command, Snakemake, the job and its worker."""
    write_run(tmp_path / "logs/r")
    (tmp_path / "sitecustomize.py").write_text(STUCK.format(flag=str(tmp_path / "stuck")))
    env = customised(tmp_path, **({} if request.param == "standby" else without_standby(tmp_path)))
    with subprocess.Popen([BIN / "runsift", *RUN, "--cores", "1"], cwd=tmp_path, env=env) as build:
        wait_until((tmp_path / "stuck").exists)
        family = [psutil.Process(build.pid), *psutil.Process(build.pid).children(recursive=True)]
        family.sort(key=lambda process: "runsift.jobs.standby" in process.cmdline())
        assert ("runsift.jobs.standby" in family[-1].cmdline()) == (request.param == "standby")
        yield family
        for process in family:
            if not has_ended(process):
                process.kill()


def test_a_closed_pipe_does_not_stop_the_build(tmp_path):
    for seed in range(3):
        write_run(tmp_path / f"logs/r{seed}", seed)
    script = f'set -o pipefail; "{BIN}/runsift" run logs tables 2>&1 | head -1'
    assert command("bash", "-c", script, cwd=tmp_path, timeout=120).stdout.startswith("Runs with news")
    assert len(table(tmp_path / "results", "ranking")) == 3


@pytest.mark.parametrize(
    ("victim", "how", "stuck"),
    [
        (0, signal.SIGKILL, "standby"),
        (0, signal.SIGTERM, "standby"),
        (1, signal.SIGKILL, "standby"),
        (1, signal.SIGKILL, "forked"),
    ],
    ids=["command killed", "command terminated", "Snakemake killed", "the same with a forked worker"],
    indirect=["stuck"],
)
def test_children_end_with_their_parent(tmp_path, stuck, victim, how):
    assert len(stuck) == 4
    stuck[victim].send_signal(how)
    wait_until(lambda: all(map(has_ended, stuck)))
    if (victim, how) == (0, signal.SIGKILL):
        cli(*RUN, cwd=tmp_path, timeout=120)
        assert len(table(tmp_path / "results", "runs")) == 1


def test_a_standby_worker_ends_with_the_job_it_does(stuck):
    stuck[2].kill()
    wait_until(lambda: has_ended(stuck[3]))


def test_waiting_names_the_holder_and_gives_up_when_it_makes_no_progress(tmp_path, stuck):
    output = cli(*RUN, "--config", "wait_minutes=0.1", cwd=tmp_path, status=2, timeout=120)
    assert f"by process {stuck[0].pid} on " in output
    assert f"Snakemake is process {stuck[1].pid}" in output
    assert "made no progress" in output.splitlines()[-1]
