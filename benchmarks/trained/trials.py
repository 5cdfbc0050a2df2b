"""What the detectors make of the labelled runs in this folder."""

import json
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.sifted import Trial, sift, z_score_alarms

FOLDER = Path(__file__).parent
RULES_OF_LABEL = {
    "nan": ("non_finite",),
    "spike": ("spike",),
    "diverged": ("divergence", "erratic"),
    "overfit": ("overfit",),
    "stalled": ("plateau", "collapse"),
}


def trained_trials(seed: int) -> Iterator[Trial]:
    """A broken run is found by a warning of the right rule; a spike that passed, by a note too.

    Runs labelled `unclear` are left out: their curves show the fault too weakly to call.
    """
    labels = json.loads((FOLDER / f"seed-{seed}.json").read_text())["runs"]
    with tempfile.TemporaryDirectory() as logs, zipfile.ZipFile(FOLDER / f"seed-{seed}.zip") as archive:
        archive.extractall(logs)
        for folder, label in labels.items():
            if label == "unclear":
                continue
            name, sifted = f"seed {seed} {folder}", sift(Path(logs, folder))
            judged = [series for series in sifted.series if series.role.kind != "neutral"]
            naive = [bool(len(z_score_alarms(series))) for series in judged]
            serious = sifted.flags.filter(pl.col("severity") != "info")
            if label != "healthy":
                rules = (sifted.flags if label == "spike" else serious)["rule"]
                yield Trial(
                    f"Runs: {label}", name, True, rules.is_in(RULES_OF_LABEL[label]).any(), any(naive)
                )
                continue
            yield Trial("Whole runs", name, False, len(serious) > 0, any(naive))
            for series, alarm in zip(judged, naive, strict=True):
                yield Trial("Single curves", f"{name} {series.label}", False, sifted.warned(series), alarm)
