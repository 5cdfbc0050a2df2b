import re
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

import runsift
from tests.workflow.logs import BIN, assert_same_results, cli, command, customised, table, write_run

RUN = ("run", "logs", "tables", "--cores", "1")
# The standby worker dies when it comes to the second run's shards.
DYING = """
import os, sys
def die(event, args):
    if event == "open" and "/b/metric/" in str(args[0]) and "runsift.jobs.standby" in sys.orig_argv:
        os.kill(os.getpid(), 9)
sys.addaudithook(die)
"""
# Tells of the process that writes the ranking.
TELLING = """
import os, sys, tempfile
def tell(event, args):
    if event == "os.rename" and str(args[1]).endswith("ranking.parquet"):
        with open({told!r}, "a") as told:
            is_standby = "runsift.jobs.standby" in sys.orig_argv
            print(os.path.basename(tempfile.gettempdir()), os.environ.get("SITE"), is_standby, file=told)
sys.addaudithook(tell)
"""
# Tells of each piece of work that a borrowed worker is sent.
HELPING = """
import os, socket, sys
if "runsift.jobs.standby" in sys.orig_argv:
    # However busy the machine is, no worker tires of waiting.
    socket.socket.settimeout = lambda *_: None
def tell(event, args):
    if event == "pickle.find_class" and args[1] in ("_p_value", "_weigh"):
        with open({told!r}, "a") as told:
            print(os.getpid(), file=told)
        {fault}
sys.addaudithook(tell)
"""
NO_FLOCK = """
import errno, fcntl
def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
"""


@pytest.fixture
def logs(tmp_path):
    for seed, name in enumerate("abc"):
        write_run(tmp_path / "logs" / name, seed)


def workers(results):
    """The process that started each job."""
    started = re.findall(r"\[(\d+)\] Starting (\w+(?:/[a-c])?)/", (results / "runsift.log").read_text())
    return {job: int(process) for process, job in started if job not in ("sift_run", "flag_anomalies")}


def test_one_worker_does_every_rule_and_nothing_is_left_of_it(tmp_path, logs):
    with TemporaryDirectory() as temporary:
        cli(*RUN, cwd=tmp_path, env=customised(tmp_path, TMPDIR=temporary))
        assert not list(Path(temporary).glob("runsift-*"))
    done = workers(tmp_path / "results")
    assert len(done) == 8
    (worker,) = set(done.values())
    assert not psutil.pid_exists(worker)


def test_its_death_costs_no_run(tmp_path, logs):
    (tmp_path / "sitecustomize.py").write_text(DYING)
    assert "died" not in cli(*RUN, cwd=tmp_path, env=customised(tmp_path))
    assert len(set(workers(tmp_path / "results").values())) >= 4
    cli(*RUN, "-o", "unharmed", cwd=tmp_path)
    assert_same_results(tmp_path / "results", tmp_path / "unharmed")


def test_a_job_has_its_tmpdir_and_what_a_shell_prefix_sets(tmp_path):
    write_run(tmp_path / "logs/a")
    (tmp_path / "sitecustomize.py").write_text(TELLING.format(told=str(tmp_path / "told")))
    for results, prefix in (("plain", ""), ("prefixed", 'shell.prefix("export SITE=north; ")')):
        (tmp_path / "Snakefile").write_text(f"{prefix}\ninclude: {str(runsift.SNAKEFILE)!r}\n")
        command(
            *(BIN / "snakemake", "-c1", "tables", "--default-resources", f"tmpdir='{tmp_path}/scratch'"),
            *("--config", "logs=logs", f"results={results}"),
            cwd=tmp_path,
            env=customised(tmp_path),
        )
    assert (tmp_path / "told").read_text().splitlines() == ["scratch None True", "scratch north False"]


@pytest.mark.parametrize("fault", ["", "os.kill(os.getpid(), 9)", "raise MemoryError"])
def test_an_idle_worker_shares_the_comparing_and_its_failure_changes_nothing(tmp_path, logs, fault):
    (tmp_path / "sitecustomize.py").write_text(HELPING.format(told=str(tmp_path / "told"), fault=fault))
    said = cli("run", "logs", "tables", "--cores", "2", cwd=tmp_path, env=customised(tmp_path))
    assert "Traceback" not in said
    helpers = (tmp_path / "told").read_text().split()
    assert (len(helpers) == 1) == bool(fault)
    assert str(workers(tmp_path / "results")["compare_runs"]) not in helpers
    cli(*RUN, "-o", "alone", cwd=tmp_path)
    assert_same_results(tmp_path / "results", tmp_path / "alone")


def test_a_worker_does_not_wait_for_its_own_help_where_there_are_no_locks(tmp_path, logs):
    (tmp_path / "sitecustomize.py").write_text(NO_FLOCK)
    cli(*RUN, cwd=tmp_path, env=customised(tmp_path), timeout=120)
    assert len(table(tmp_path / "results", "pairs")) == 2
