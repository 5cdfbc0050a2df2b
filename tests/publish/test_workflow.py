"""The `publish` target of the real workflow, from logs to both services."""

import json
import subprocess

import pytest
from mlflow import MlflowClient

from tests.publish.offline import folders, series
from tests.workflow.logs import BIN, evaluate

TOKEN = "Zq7tokenOfTheServer91x"


def test_corrected_means_reach_both_services_and_a_new_step_is_added(tmp_path, mlflow_server, monkeypatch):
    run = tmp_path / "logs/only"
    means = {10: evaluate(run, 10)}
    (run / "metrics.csv").write_text("step,train_loss\n10,0.5\n20,0.25\n")
    publish = {"wandb": {"project": "p"}, "mlflow": {"experiment": "workflow", "tracking_uri": mlflow_server}}
    (tmp_path / "runsift.yaml").write_text(json.dumps({"publish": publish}))
    monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", TOKEN)
    command = [BIN / "runsift", "run", "logs", "publish"]
    subprocess.run(command, cwd=tmp_path, check=True)
    means[20] = evaluate(run, 20)
    subprocess.run(command, cwd=tmp_path, check=True)

    name = "stats/valid/ocean/error/1/mean"
    expected = [(step, pytest.approx(mean[1])) for step, mean in means.items()]
    assert [series(folder, name) for folder in folders(tmp_path / "results")] == [expected[:1], expected[1:]]
    client = MlflowClient(mlflow_server)
    [copy] = client.search_runs([client.get_experiment_by_name("workflow").experiment_id])
    assert [
        (point.step, point.value) for point in client.get_metric_history(copy.info.run_id, name)
    ] == expected
    assert copy.data.metrics["curves/train_loss"] == 0.25
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
