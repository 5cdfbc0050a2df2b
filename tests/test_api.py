import json

import polars as pl
import pytest

import runsift
from runsift.problems import UsageError
from runsift.store import version
from runsift.store.frames import from_rows, write_frame, write_table
from runsift.store.layout import Layout
from tests.curves.logs import Run, rows


@pytest.fixture
def layout(tmp_path):
    layout = Layout(tmp_path / "run=[a]{b}*%41" / "results")
    version.record(layout)
    return layout


@pytest.mark.parametrize("dataset", ["2024", "a b/c%", "2025-07-12", "null", "x=é"])
def test_partition_columns_keep_their_text(layout, dataset):
    write_frame(layout, layout.partition("007", "valid", dataset, 40), from_rows("samples", [{"line": 0}]))
    (layout.root / "samples" / ".DS_Store").write_text("x")
    samples = runsift.open(layout.root).samples.filter(dataset=dataset, step=40)
    assert samples.select("run", "split", "dataset", "step").collect().rows() == [
        ("007", "valid", dataset, 40)
    ]


def test_an_empty_tree_has_the_columns_of_a_full_one(layout):
    results = runsift.open(str(layout.root))
    nothing = results.curves.collect()
    Run(layout.root.parent, "007").write("metrics.csv", rows(range(3))).update()
    assert (len(nothing), nothing.schema) == (0, results.curves.collect_schema())
    assert results["curves"].collect()["run"].to_list() == ["007"] * 3
    assert results.samples.collect().schema["step"] == pl.Int64


def test_every_built_table_is_there_by_name(layout):
    write_table(layout, "params", from_rows("params", [{"run": "007", "key": "lr", "value": "0.1"}]))
    results = runsift.open(layout.root)
    assert results.tables == ["curves", "params", "samples"]
    assert results.params.collect().rows() == [("007", "lr", "0.1")]
    assert "params" in results
    assert "params" in dir(results)
    with pytest.raises(AttributeError, match="Did you mean 'params'"):
        _ = results.param
    with pytest.raises(KeyError, match="It has curves, params, samples"):
        results["../xyz"]


def test_joined_curves_follow_the_runs_table(layout):
    Run(layout.root.parent, "a").write("metrics.csv", rows(range(9))).update()
    Run(layout.root.parent, "b").write("metrics.csv", rows(range(5, 7), 1)).update()
    runs = [{"run": "a", "path": "/x/a"}, {"run": "b", "path": "/x/second", "parent": "a", "parent_step": 4}]
    write_table(layout, "runs", from_rows("runs", runs))
    joined = runsift.open(layout.root).joined_curves("second").collect()
    assert (joined["step"].to_list(), "".join(joined["origin"])) == (list(range(7)), "aaaaabb")
    assert set(joined["run"]) == {"b"}


def test_other_folders_are_refused(layout, tmp_path):
    with pytest.raises(UsageError, match="is not a results folder"):
        runsift.open(tmp_path)
    with pytest.raises(UsageError, match="There is no folder"):
        runsift.open(tmp_path / "absent")
    (layout.root / version.FILE).write_text(json.dumps({"format": version.FORMAT + 1}))
    with pytest.raises(UsageError, match="Upgrade"):
        runsift.open(layout.root)
