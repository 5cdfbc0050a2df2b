"""Kill the command, its Snakemake or a job at a seeded write, and hold the results against unharmed ones."""

import argparse
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.measure import BenchmarkError, module
from benchmarks.report import print_table
from benchmarks.sweep import Sweep, run_folder
from runsift.discovery.survey import survey
from runsift.jobs.in_process import build_tables
from runsift.jobs.orders import Orders
from runsift.store.layout import Layout

VICTIMS = ("command", "Snakemake", "job", "worker", "all")
SWEEP = Sweep(runs=3, steps=2, datasets=1, ranks=2, samples=21, channels=2, points=50)
_KILLS_IN_A_ROW = 4
# About as many files as a build with one new step renames into place.
_WRITES = 45
_DAMAGE = re.compile(r".* is (?:empty|missing|cut short|damaged).*")
# Every Python of the build starts with this. The command leads the session.
_KILLER = """
import os, sys
def count(event, args):
    if event == "os.rename" and args[0] and "/results/" in str(args[0]):
        with open(os.environ["KILL_TALLY"], "ab", buffering=0) as tally:
            tally.write(b".")
            if tally.tell() != int(os.environ["KILL_AT"]):
                return
        import psutil
        command = psutil.Process(os.getsid(0))
        snakemake = command.children()[:1]
        jobs = [job for one in snakemake for job in one.children() if "standby" not in str(job.cmdline())]
        workers = {psutil.Process()} - {command, *snakemake, *jobs}
        victim = int(os.environ["KILL_VICTIM"])
        for process in [[command], snakemake, jobs[:1], workers, [command]][victim]:
            open(os.environ["KILL_TALLY"] + ".killed", "w").close()
            os.kill(-process.pid if victim == 4 else process.pid, 9)
sys.addaudithook(count)
"""


class Trial:
    def __init__(self, folder: Path) -> None:
        self.folder, self.logs = folder, folder / "logs"
        self.results, self.unharmed = folder / "results", folder / "unharmed"
        self.steps = [SWEEP.steps] * SWEEP.runs
        SWEEP.write(self.logs)
        (folder / "hook").mkdir()
        (folder / "hook/sitecustomize.py").write_text(_KILLER)

    def grow(self, run: int) -> None:
        """A new evaluation, the last one again with other values, and more of the curve."""
        steps = self.steps[run] = self.steps[run] + 1
        folder = run_folder(self.logs, run)
        shutil.rmtree(folder / f"metric/valid/step_{100 * (steps - 1)}")
        replace(SWEEP, seed=steps).write_step(self.logs, run, steps - 1)
        SWEEP.write_step(self.logs, run, steps)
        with (folder / "metrics.csv").open("a") as curve:
            curve.write(f"{SWEEP.points + steps},0.21\n")

    def purge(self) -> None:
        """From here on the store has the only copy of all but each run's last evaluation."""
        for run, steps in enumerate(self.steps):
            for folder in run_folder(self.logs, run).glob("metric/valid/*"):
                if folder.name != f"step_{100 * steps}":
                    shutil.rmtree(folder)

    def kill(self, victim: str, write: int) -> bool:
        """Whether the victim was there at that write. Readers must find whole files either way."""
        tally, killed = self.folder / "tally", self.folder / "tally.killed"
        tally.write_text("")
        killed.unlink(missing_ok=True)
        path = os.pathsep.join(filter(None, [str(self.folder / "hook"), os.environ.get("PYTHONPATH")]))
        aim = {"KILL_TALLY": str(tally), "KILL_AT": str(write), "KILL_VICTIM": str(VICTIMS.index(victim))}
        self._build(PYTHONPATH=path, **aim)
        _contents(self.results)
        return killed.exists()

    def recover(self) -> None:
        if (done := self._build()).returncode:
            raise BenchmarkError(f"The build after a kill failed:\n{done.stderr}")
        orders = Orders(Layout(self.unharmed), {"logs": [str(self.logs)]}, ".", 1, surveyed_at=time.time())
        orders.survey = survey(orders.layout, orders.settings)
        shutil.rmtree(self.unharmed / "tables", ignore_errors=True)
        build_tables(orders)
        ours, right = _contents(self.results), _contents(self.unharmed)
        if wrong := sorted(name for name in {*ours, *right} if ours.get(name) != right.get(name)):
            raise BenchmarkError(f"After a kill these differ from the unharmed results: {wrong}")

    def _build(self, **variables: str) -> subprocess.CompletedProcess[str]:
        # The output ends only when the last process of the build has.
        done = subprocess.run(
            module("runsift", "run", self.logs, "tables", "-o", self.results, "--cores", "2"),
            env=os.environ | variables,
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=600,
        )
        if alarm := _DAMAGE.search(done.stderr):
            raise BenchmarkError(f"A kill was taken for damage: {alarm[0]}")
        return done


def _contents(results: Path) -> dict[str, str]:
    files = (path for name in ("tables", "curves", "samples") for path in (results / name).rglob("*.parquet"))
    return {str(path.relative_to(results)): str(pl.read_parquet(path.read_bytes()).rows()) for path in files}


def kills(count: int, folder: Path, seed: int = 0) -> Counter[str]:
    """Raises `BenchmarkError` at the first fault."""
    trial, moments, done = Trial(folder), random.Random(seed), Counter[str]()
    while done.total() < count:
        trial.grow(moments.randrange(SWEEP.runs))
        victim = VICTIMS[done.total() % len(VICTIMS)]
        if trial.kill(victim, moments.randint(1, _WRITES)):
            done[victim] += 1
            if done.total() % _KILLS_IN_A_ROW == 0 or done.total() == count:
                trial.recover()
                trial.purge()
    return done


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kills", description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="runsift-kills-") as folder:
        done = kills(arguments.kills, Path(folder).resolve(), arguments.seed)
    print_table(("Killed", "Times"), ((victim, str(times)) for victim, times in done.items()))
    print(
        f"Every file was whole after each kill. After every {_KILLS_IN_A_ROW}, one build made the tables, "
        "curves and samples equal to those of a store that was never harmed."
    )


if __name__ == "__main__":
    main()
