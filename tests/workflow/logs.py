"""Small runs in the sharded layout, and the two commands as users run them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import runsift

BIN = Path(sys.executable).parent
SAMPLES = 7


def start_run(folder, seed=0, config=""):
    (folder / ".hydra").mkdir(parents=True)
    (folder / ".hydra/config.yaml").write_text(f"seed: {seed}\n{config}")
    (folder / "train.log").write_text(
        f"[2025-03-01 10:00:{seed:02},000][__main__][INFO] - Starting training!\n"
    )
    return folder


def evaluate(folder, step, seed=0, dataset="ocean", ranks=2):
    """Write one evaluation as the sampler deals it, and return its true channel means."""
    values = np.random.default_rng([seed, step]).uniform(1, 2, (SAMPLES, 2)) / step
    target = folder / f"metric/valid/step_{step}/{dataset}"
    target.mkdir(parents=True, exist_ok=True)
    order = np.arange(-(-SAMPLES // ranks) * ranks) % SAMPLES
    for rank in range(ranks):
        (target / f"description_rank{rank}.txt").write_text(
            "".join(f"idx: {i}\n" for i in order[rank::ranks])
        )
        np.savetxt(target / f"error_rank{rank}.csv", values[order[rank::ranks]], delimiter=",")
    return values.mean(axis=0).tolist()


def finish(folder):
    with (folder / "train.log").open("a") as log:
        log.write(f"[2025-03-01 11:00:00,000][src.utils.utils][INFO] - Output dir: {folder.name}\n")


def write_run(folder, seed=0, steps=(10, 20)):
    start_run(folder, seed)
    for step in steps:
        evaluate(folder, step, seed)
    finish(folder)
    return folder


def command(*words, cwd, status=0, **options):
    Path(cwd).mkdir(parents=True, exist_ok=True)
    done = subprocess.run(
        list(map(str, words)), cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
    assert status is None or done.returncode == status, done.stdout
    return done


def customised(folder, **variables):
    """An environment in which every Python starts with this folder's `sitecustomize.py`."""
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "PYTHONPATH": path, **variables}


def snakemake(*words, cwd, **options):
    return command(BIN / "snakemake", "-s", runsift.SNAKEFILE, "-c2", *words, cwd=cwd, **options).stdout


def cli(*words, cwd, **options):
    return command(BIN / "runsift", *words, cwd=cwd, **options).stdout


def table(results, name):
    return pl.read_parquet(results / "tables" / f"{name}.parquet", glob=False)


def data_files(results, *folders):
    return sorted(path for folder in folders for path in (results / folder).rglob("*.parquet"))


def written(results, *folders):
    """Changes for a file if it is replaced, even by equal content."""
    return {
        path.relative_to(results): (os.stat(path).st_ino, os.stat(path).st_mtime_ns)
        for path in data_files(results, *folders)
    }


def assert_same_results(results, expected):
    folders = ("samples", "curves", "tables")
    names = [path.relative_to(expected) for path in data_files(expected, *folders)]
    assert names
    assert [path.relative_to(results) for path in data_files(results, *folders)] == names
    for name in names:
        frames = (pl.read_parquet(root / name, glob=False) for root in (results, expected))
        assert_frame_equal(*frames, check_exact=True)
