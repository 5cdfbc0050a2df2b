"""Logs that make each kind of page, and their tables built in this process."""

import json

import numpy as np
from PIL import Image

from runsift.pages.plan import plan
from runsift.pages.render import render
from runsift.store.layout import Layout
from tests.workflow.in_process import build_tables

# Markup, mathtext and plotly's template syntax: all of it must show as it is.
ODD = "<img src=x onerror=alert(1)> $a_{$ %{y} &amp;"
ODD_CHANNEL = "<b>$t_{2$"
SAMPLES = 24


def write_run(
    folder,
    *,
    seed=0,
    skill=1.0,
    config=None,
    steps=(0, 10, 20, 30),
    datasets=("ocean",),
    channels=None,
    broken=(),
):
    """A finished run whose errors fall. The first channel and the loss are NaN at the steps in `broken`."""
    channels = channels or ["sst", "ssh", "salt", "ice", ODD_CHANNEL]
    (folder / ".hydra").mkdir(parents=True, exist_ok=True)
    (folder / ".hydra/config.yaml").write_text(json.dumps({"seed": seed, "tags": [ODD], **(config or {})}))
    (folder / "train.log").write_text(
        "[2025-03-01 10:00:00,000][__main__][INFO] - Starting training!\n"
        f"[2025-03-01 10:00:01,000][__main__][WARNING] - careful: {ODD}\n"
        f"[2025-03-01 11:00:00,000][src.utils.utils][INFO] - Output dir: {folder.name}\n"
    )
    noise = np.random.default_rng([seed, round(skill * 1000)])
    difficulty = np.random.default_rng(0).uniform(1, 2, (SAMPLES, len(channels))) * np.linspace(
        1, 3, len(channels)
    )
    for step in steps:
        for dataset in datasets:
            values = difficulty * noise.normal(1, 0.02, difficulty.shape) * skill / (1 + step / 20)
            if step in broken:
                values[:, 0] = np.nan
            target = folder / f"metric/valid/step_{step}/{dataset}"
            target.mkdir(parents=True, exist_ok=True)
            descriptions = (f"idx: {i}, basin: {'ab'[i % 2]}, note: {ODD}\n" for i in range(SAMPLES))
            (target / "description_rank0.txt").write_text("".join(descriptions))
            np.savetxt(
                target / "error_rank0.csv", values, "%.6g", ",", header=",".join(channels), comments=""
            )
        (folder / "checkpoints").mkdir(exist_ok=True)
        (folder / f"checkpoints/step_{step}.ckpt").touch()
    losses = [np.nan if step in broken else skill / (1 + step / 20) for step in range(max(steps, default=0))]
    write_curve(folder, losses)
    return folder


def write_curve(folder, losses):
    folder.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{step},{step // 5},{loss}\n" for step, loss in enumerate(losses))
    if rows:
        (folder / "metrics.csv").write_text(f"step,epoch,train/loss\n{rows}")
    return folder


def write_sweep(logs):
    """Two recipes with two seeds each, a run that turns NaN, and one with markup in its config."""
    for seed in (1, 2):
        write_run(logs / f"base{seed}", seed=seed, config={"lr": 0.1})
        write_run(logs / f"good{seed}", seed=seed, skill=0.8, config={"lr": 0.2})
    write_run(logs / "broken", skill=1.1, config={"lr": 9}, broken=(20, 21, 22, 30))
    write_run(logs / "odd", skill=1.2, config={"lr": 0.1, "mode": "<b>$_$%{x}"})
    picture = logs / "broken/viz/valid/step_10/ocean/0_rank0.png"
    picture.parent.mkdir(parents=True)
    Image.new("RGB", (64, 48), "teal").save(picture)
    return logs


def sift(logs, results, **settings):
    """Build the tables of the runs in `logs`, each named after its folder."""
    layout = Layout(results)
    return layout, build_tables(layout, {folder.name: folder for folder in logs.iterdir()}, **settings)


def render_pages(layout, settings, only=None):
    for page in plan(layout, settings):
        if only is None or page in only:
            render(layout, page, settings)
    return layout.reports
