import math

import pytest

from runsift import formats
from tests.formats.helpers import curves, faults, read, save


def test_a_store_of_the_real_client(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    from mlflow import MlflowClient

    client = MlflowClient((tmp_path / "mlruns").as_uri())
    info = client.create_run(client.create_experiment("e"), 1_700_000_000_000, {"team": "x"}, "first").info
    client.log_param(info.run_id, "optimizer/lr", 0.1)
    for step, value in enumerate([0.5, math.nan, -math.inf]):
        client.log_metric(info.run_id, "metrics/val loss.v2", value, 1_700_000_001_500, 10 * step)
    folder = tmp_path / "mlruns" / info.experiment_id / info.run_id
    assert read(folder / "meta.yaml").ending == {"ended": False, "status": "running"}
    client.set_terminated(info.run_id, "FAILED", 1_700_000_009_000)

    sniffed = {path: formats.sniff(path) for path in tmp_path.rglob("*")}
    metric = folder / "metrics/metrics/val loss.v2"
    assert {path: kind for path, kind in sniffed.items() if kind} == {
        metric: "mlflow",
        folder / "meta.yaml": "mlflow_run",
    }
    assert curves(read(metric)) == {"metrics/val loss.v2": [(0, "0.5"), (10, "nan"), (20, "-inf")]}
    assert read(metric).points["wall_time"][0] == 1_700_000_001.5
    run = read(folder / "meta.yaml")
    assert run.config == {"optimizer/lr": "0.1"}
    assert run.ending == {"ended": True, "status": "failed", "time": 1_700_000_009}
    assert (run.environment["name"], run.environment["labels"]["team"]) == ("first", "x")


@pytest.mark.parametrize(("last", "count"), [("0.25", 2), ("0.25 3", 2), ("0.25 30", 3)])
def test_a_last_line_with_no_line_end(parse, last, count):
    reading = parse(f"1700000000000 1 10\n1700000000001 0.5 20\n1700000000002 {last}", "metrics/loss")
    assert (len(reading.points), len(reading.problems)) == (count, 3 - count)


def test_old_new_and_bad_lines(parse):
    reading = parse("1700000000000 4\n1700000000001 3 5 train d41d8\nrubbish\n", "metrics/loss")
    assert curves(reading) == {"loss": [(0, "4"), (5, "3")]} and faults(reading) == [(3, "warning")]


def test_a_link_among_the_params_is_not_followed(tmp_path):
    meta = save(tmp_path, "run/meta.yaml", "run_id: a\nexperiment_id: '0'\nstatus: 3\nstart_time: 1\n")
    save(tmp_path, "run/params/seed", "1")
    (tmp_path / "run/params/other").symlink_to(save(tmp_path, "outside", "private"))
    assert read(meta).config == {"seed": "1"}
