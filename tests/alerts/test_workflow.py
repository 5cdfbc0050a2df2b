"""Alerts as a rule of the real workflow."""

import subprocess
import sys
from datetime import datetime

from runsift import bundle

CRASH = """\
[{now}][__main__][INFO] - [rank: 0] Starting training!
[{now}][src.utils.utils][ERROR] - [rank: 0] 
Traceback (most recent call last):
  File "train.py", line 9, in train
RuntimeError: shapes do not match
[{now}][src.utils.utils][INFO] - [rank: 0] Output dir: /scratch/run
"""  # noqa: W291


def test_a_crash_is_told_once_per_start_and_the_address_is_written_nowhere(tmp_path, webhook, monkeypatch):
    run = tmp_path / "logs" / "train" / "runs" / "first"
    run.mkdir(parents=True)
    (run / "metrics.csv").write_text("step,train_loss\n1,0.9\n2,0.8\n")
    (tmp_path / "settings.yaml").write_text(
        "logs: logs\nresults: results\nalerts: {address_variables: TEAM}\n"
    )
    monkeypatch.setenv("TEAM", webhook.address())

    def crash():
        with (run / "train.log").open("a") as log:
            log.write(CRASH.format(now=f"{datetime.now():%Y-%m-%d %H:%M:%S,%f}"[:-3]))

    def build():
        done = snakemake(tmp_path, "alerts", "--configfile", "settings.yaml", "--verbose", "--printshellcmds")
        assert done.returncode == 0, done.stdout
        assert webhook.token not in done.stdout
        return done.stdout

    crash()
    webhook.refusing.add("team")
    assert "status 503" in build()
    webhook.refusing.clear()
    build()
    build()
    [message] = webhook.messages()
    assert message["title"] == "runsift: 1 run crashed"
    assert message["message"].count("shapes do not match") == 1
    assert str(tmp_path / "results" / "reports" / "index.html") in message["message"]

    crash()
    build()
    _, again = webhook.messages()
    assert "crashed again" in again["message"]
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert {"results", ".snakemake"} <= {file.relative_to(tmp_path).parts[0] for file in files}
    assert [file for file in files if webhook.token.encode() in file.read_bytes()] == []


def test_an_address_in_the_settings_stops_the_build_without_being_repeated(tmp_path, webhook):
    (tmp_path / "settings.yaml").write_text(f"alerts:\n  address_variables: ['{webhook.address()}']\n")
    done = snakemake(tmp_path, "alerts", "--configfile", "settings.yaml")
    assert done.returncode != 0
    assert "names of environment variables" in done.stdout
    assert webhook.token not in done.stdout


def snakemake(folder, *words):
    command = [sys.executable, "-m", "snakemake", "--snakefile", bundle.SNAKEFILE, "--cores", "1", *words]
    return subprocess.run(command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
