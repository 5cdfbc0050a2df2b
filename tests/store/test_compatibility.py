"""Results that earlier releases wrote, whose logs are gone. An archive here is never changed."""

import json
import shutil
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import runsift
from runsift.cli import main
from runsift.store.layout import Layout
from tests.workflow.in_process import build_tables
from tests.workflow.logs import cli, write_run

# What was read, as opposed to verdicts, which a later release may correct.
FACTS = ("samples", "curves", "stats", "params", "events")


@pytest.mark.parametrize(
    "archive", sorted(Path(__file__).parent.glob("format-*.zip")), ids=lambda path: path.stem
)
def test_old_results_open_whole_and_can_be_built_on(tmp_path, archive):
    shutil.unpack_archive(archive, tmp_path / "results")
    old = runsift.open(tmp_path / "results")
    before = {name: old[name].collect() for name in old.tables}
    assert all(len(before[name]) for name in FACTS)

    write_run(tmp_path / "logs/new")
    # Changed settings make every stage work from what it stored.
    cli("run", "logs", "--config", "shards={bins: 7}", "curves={ambiguous: turns}", cwd=tmp_path)

    new = runsift.open(tmp_path / "results")
    for name, rows in before.items():
        assert set(rows.schema.items()) <= set(new[name].collect_schema().items()), name
    for name in FACTS:
        kept = new[name].collect().join(before["runs"], on="run", how="semi").select(before[name].columns)
        order = [column for column in kept.columns if column != "values"]
        assert_frame_equal(kept.sort(order), before[name].sort(order))
    runs = new.runs.collect()
    assert runs.filter("archived")["run"].to_list() == before["runs"]["run"].to_list()
    assert all((tmp_path / f"results/reports/runs/{run}.html").exists() for run in runs["run"])


def test_format_1_answers_before_any_build_and_beside_newer_partitions(tmp_path, capsys):
    results = tmp_path / "results"
    shutil.unpack_archive(Path(__file__).parent / "format-1.zip", results)
    assert main(["status", str(results), "--json"]) == 0
    assert all(row["peak_score"] == row["best_score"] > 0 for row in json.loads(capsys.readouterr().out))

    build_tables(Layout(results), {"new": write_run(tmp_path / "logs/new")})
    samples = runsift.open(results).samples.collect()
    assert set(samples["run"]) == {"first", "new", "resumed"}
    assert samples["id"].null_count() == len(samples)
