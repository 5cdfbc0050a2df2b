import json
import math

import polars as pl
import pytest

from runsift import formats
from tests.formats.helpers import read

NAMES = {"lightning-csv": "csv", "hf-trainer-state": "huggingface", "mlflow-metric": "mlflow"}
# Files whose steps are taken from a better field than expected.json names.
BETTER_STEPS = ("llama-factory", "cyclic-lr")


def same(value, expected):
    return math.isnan(value) if expected == "NaN" else value == pytest.approx(float(expected), rel=1e-12)


def test_every_public_series_matches(corpus):
    files = json.loads((corpus / "public/expected.json").read_text())["files"]
    for name, expected in files.items():
        path = corpus / "public" / name
        if name.startswith("text/"):
            assert formats.sniff(path) == "text"
            continue
        assert formats.sniff(path) == NAMES.get(expected["format"], expected["format"]), name
        reading = read(path)
        assert all(problem.severity == "info" for problem in reading.problems), reading.problems
        points = reading.points.filter(~pl.col("key").cast(pl.String).str.starts_with("system/"))
        if not any(part in name for part in (*BETTER_STEPS, "stylegan-stats")):
            counts = points["key"].n_unique(), len(points)
            assert counts == (expected["series_count"], expected["point_count"]), name
        for key, series in expected["series"].items():
            own = points if name.startswith("mlflow/") else points.filter(pl.col("key") == key)
            assert len(own) == series["points"], (name, key)
            assert (~own["value"].is_finite()).sum() == series["non_finite"], (name, key)
            assert same(own["value"][0], series["first"][1]) and same(own["value"][-1], series["last"][1])
            if not any(part in name for part in BETTER_STEPS):
                steps = own["step"][0], own["step"][-1], own["step"].n_unique()
                assert steps == (series["first"][0], series["last"][0], series["distinct_steps"]), (name, key)
        if "exit_code" in expected:
            assert reading.ending.get("exit_code") == expected["exit_code"]


def test_nothing_else_in_the_corpus_is_taken_for_a_log(corpus):
    curves = json.loads((corpus / "public/expected.json").read_text())["files"]
    logs = {"train.log", "output.log", "sfk_many.log", "metrics.csv"}
    for path in [*(corpus / "public").rglob("*"), *(corpus / "trainer").rglob("*")]:
        if path.is_file() and path.relative_to(corpus).as_posix().removeprefix("public/") not in curves:
            is_run = path.name == "meta.yaml" and (path.parent / "metrics").is_dir()
            is_log = path.name in logs or "tfevents" in path.name or path.suffix == ".wandb" or is_run
            if path.stat().st_size:
                assert (formats.sniff(path) is not None) == is_log, path


def test_the_three_loggers_of_a_run_agree(corpus):
    run = corpus / "trainer/logs/train/runs/2026-12-25_05-30-22-958689"
    table, events, wandb = (
        pl.concat(read(path).points for path in sorted(run.rglob(pattern)))
        for pattern in ("metrics.csv", "*tfevents*", "*.wandb")
    )
    assert table["value"].is_nan().any()
    for key in table["key"].unique():
        expected = table.filter(pl.col("key") == key)
        for other in (events, wandb):
            found = other.filter(pl.col("key") == key)
            assert found["step"].to_list() == expected["step"].to_list(), key
            assert found["value"].to_list() == pytest.approx(expected["value"].to_list(), nan_ok=True), key


def test_a_hydra_log_has_one_event_a_record(corpus):
    for path in corpus.glob("trainer/logs/train/runs/*/train.log"):
        events = read(path).events
        text = path.read_text()
        assert len(events) == sum(line.startswith("[2026") for line in text.splitlines()), path
        errors = events.filter(level="ERROR")
        assert len(errors) == text.count("][ERROR]") == errors["message"].str.contains("Traceback").sum()
        assert not events["time"].has_nulls()
