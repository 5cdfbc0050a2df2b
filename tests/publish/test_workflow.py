"""The `publish` target of the real workflow, from logs to both services."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tests.cluster.logs import evaluate, make_runs
from tests.publish.offline import folders, series

TOKEN = "Zq7tokenOfTheServer91x"


def test_corrected_means_reach_both_services_and_a_new_step_is_added(tmp_path, mlflow_server, monkeypatch):
    [run] = make_runs(tmp_path, "only", steps=())
    errors = {10: evaluate(run, 10)}
    publish = {"wandb": {"project": "p"}, "mlflow": {"experiment": "workflow", "tracking_uri": mlflow_server}}
    (tmp_path / "runsift.yaml").write_text(json.dumps({"publish": publish}))
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", TOKEN)
    command = [Path(sys.executable).with_name("runsift"), "run", "logs", "publish"]
    subprocess.run(command, cwd=tmp_path, check=True)
    errors[20] = evaluate(run, 20)
    subprocess.run(command, cwd=tmp_path, check=True)

    name = "stats/valid/sea/error/1/mean"
    expected = [(step, pytest.approx(values[:, 1].mean())) for step, values in errors.items()]
    assert [series(folder, name) for folder in folders(tmp_path / "results")] == [expected[:1], expected[1:]]
    client = MlflowClient(mlflow_server)
    [copy] = client.search_runs([client.get_experiment_by_name("workflow").experiment_id])
    assert [
        (point.step, point.value) for point in client.get_metric_history(copy.info.run_id, name)
    ] == expected
    assert copy.data.metrics["curves/train_loss"] == pytest.approx(20**-0.5)
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
