"""The real trainer's logs against their known answers."""

import json

import polars as pl
import pytest

from runsift import shards
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.store.layout import Layout
from tests.shards.dealer import merge, problems_of


@pytest.mark.parametrize("with_batch_info", [True, False])
def test_counts_and_means_equal_the_truth(corpus, tmp_path, with_batch_info):
    truth = json.loads((corpus / "trainer" / "truth.json").read_text())
    checked = 0
    for index, (path, run) in enumerate(truth["runs"].items()):
        listing = list_run(corpus / "trainer" / path)
        for name in [name for name in listing.files if name.startswith("batch_info") and not with_batch_info]:
            del listing.files[name]
        store = RunStore(Layout(tmp_path), str(index))
        shards.update(listing, store, Settings())
        assert [p for p in problems_of(store) if p["severity"] != "info"] == [], run["label"]
        evaluations = store.read("evaluations").rows_by_key(["split", "step", "dataset"], named=True)
        stats = store.read("stats").rows_by_key(
            ["split", "step", "dataset", "metric", "channel"], named=True, unique=True
        )
        for split, steps in run.get("evaluations", {}).items():
            for step, datasets in steps.items():
                for dataset, expected in datasets.items():
                    key = (split, int(step), dataset)
                    [found] = evaluations.pop(key)
                    for name in ("passes", "world_size", "n_samples", "n_padding", "n_superseded"):
                        assert found[name] == expected[name], (run["label"], key, name)
                    assert found["sanity_check"] == expected.get("sanity_check", False)
                    is_regular_multirun = "multirun" in run["label"] and key[1] > 0
                    assert found["complete"] == (expected["covers_dataset"] or is_regular_multirun)
                    rows = store.scan_samples(split, dataset, key[1]).collect()
                    for metric, facts in expected["metrics"].items():
                        assert len(rows.filter(metric=metric)) == facts["n_raw"]
                        for channel, (_, _, finite, mean) in facts["channels"].items():
                            row = stats[*key, metric, channel]
                            assert (row["n"], row["n"] - row["n_nonfinite"]) == (facts["n_clean"], finite)
                            assert row["mean"] == (mean and pytest.approx(mean, rel=1e-9))
                            assert row["per_batch"] == (facts["per"] == "batch")
                            assert row["complete"] == found["complete"]
                            checked += 1
        assert not evaluations
    assert checked > 700


@pytest.mark.parametrize("name", ["ddp_predictions", "ddp_shards", "lm_eval"])
def test_real_tools_give_their_known_means(corpus, tmp_path, name):
    folder = corpus / "defaults" / name
    truth = json.loads((folder / "truth.json").read_text())
    expected = {
        (run, "", metric): (truth["n"], mean)
        for run, own in truth.get("means", {}).items()
        for metric, mean in own.items()
    }
    for task, metrics in truth.get("tasks", {}).items():
        for run, mean in ((truth["baseline"], "baseline_mean"), (truth["run"], "mean")):
            expected[run, task, "acc"] = metrics["acc"]["n"], metrics["acc"][mean]
    assert expected
    for (run, task, metric), (n, mean) in expected.items():
        store = merge(folder / run, tmp_path / run)
        stats = store.read("stats").filter(pl.col("dataset").str.contains(task), metric=metric).sort("step")
        assert stats.select("n", "mean", "complete").row(-1) == (n, pytest.approx(mean, rel=1e-7), True)
        assert problems_of(store) == []
