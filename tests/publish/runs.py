"""Runs written straight into a store."""

import math

import polars as pl

from runsift.store.frames import RunStore, conform, from_rows, scan_table, write_frame, write_table

MEAN = "stats/valid/sea/error/sst/mean"
LOSS = "curves/train/loss"
HISTOGRAM = "histograms/valid/sea/error/sst"
CHANNEL = {"split": "valid", "dataset": "sea", "metric": "error", "channel": "sst", "channel_index": 0}
FLAG = {"finding": "f", "rule": "spike", "severity": "warning", "step": 2, "message": "It jumped"}


def put(layout, run="a", means=None, curves=None, params=None, incomplete=(), flags=(), unit="step", **row):
    """`means` maps steps to a channel's mean, and `curves` maps keys to such a mapping."""
    store = RunStore(layout, run)
    stats, histograms = [], []
    for step, mean in (means or {}).items():
        finite = not math.isnan(mean)
        facts = {"mean": mean if finite else None, "n": 6, "n_nonfinite": 0 if finite else 6}
        stats.append({**CHANNEL, **facts, "step": step, "complete": step not in incomplete})
        bins = {"low": 0.0, "high": 2 * mean, "counts": [1, 3, 2]} if finite else {"counts": [0, 0, 0]}
        histograms.append({**CHANNEL, "step": step, **bins})
    store.write("stats", from_rows("stats", stats))
    store.write("histograms", from_rows("histograms", histograms))
    points = [
        {"key": key, "step": step, "value": value, "status": "used", "wall_time": 1.7e9 + step}
        for key, curve in (curves or {}).items()
        for step, value in curve.items()
    ]
    points.append({"key": "train/loss", "step": 1, "value": 99.0, "status": "superseded"})
    write_frame(layout, layout.curves(run) / "0.parquet", from_rows("curves", points))
    series = [{"key": key, "n": len(curve), "step_unit": unit} for key, curve in (curves or {}).items()]
    store.write("series", from_rows("series", series))
    store.write("params", from_rows("params", [{"key": k, "value": v} for k, v in (params or {}).items()]))
    store.write("flags", from_rows("flags", flags))
    store.write("findings", from_rows("findings", flags))
    own = conform("runs", pl.DataFrame([{"run": run, "status": "running", "early_terminated": False, **row}]))
    others = scan_table(layout, "runs").filter(pl.col("run") != run).collect()
    write_table(layout, "runs", pl.concat([others, own]))
