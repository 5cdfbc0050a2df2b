import json
import logging
import shutil

import pytest

from runsift import bundle, logbook
from runsift.cli import main
from runsift.cli.invocation import parse
from runsift.settings import LogFileSettings
from runsift.store.layout import Layout
from tests.workflow.logs import cli, table, write_run


def test_words_are_sorted_into_settings_targets_and_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runsift.yaml").write_text("logs: old\nresults: kept\nstrict: true\n")
    words = [
        "a",
        "b",
        "--profile=slurm",
        "-c4",
        "--config",
        "baseline=007",
        "tables",
        "--conda-prefix",
        "envs",
    ]
    invocation = parse(words, None)
    settings = invocation.settings
    assert settings.logs == [str(tmp_path / "a"), str(tmp_path / "b")]
    assert (settings.results, settings.baseline, settings.strict) == (str(tmp_path / "kept"), "007", True)
    assert invocation.targets == ["tables"]
    assert invocation.options == [
        *("--profile", str(bundle.PROFILES / "slurm"), "-c4", "--conda-prefix", str(tmp_path / "envs"))
    ]


@pytest.mark.parametrize("options", [["--cores", "2"], ["-n"], ["-c2"], ["--conda-prefix", "/", "-k"]])
def test_the_logs_may_follow_an_option(tmp_path, options):
    invocation = parse([*options, str(tmp_path)], None)
    assert (invocation.settings.logs, invocation.options) == ([str(tmp_path)], options)


def test_init_run_status_forget(tmp_path):
    write_run(tmp_path / "logs/fine")
    broken = write_run(tmp_path / "logs/broken", seed=1)
    for shard in broken.glob("metric/valid/step_20/*/*.csv"):
        shard.write_text("nan,1\n" * 4)
    cli("init", "logs", cwd=tmp_path)
    assert "exists already" in cli("init", cwd=tmp_path, status=2)
    assert "with news: 2 of 2" in cli("run", "-n", cwd=tmp_path)
    assert not (tmp_path / "results").exists()

    output = cli("run", "tables", cwd=tmp_path)
    assert "/6] sift_run fine\n" in output
    assert "[6/6] compare_runs\n" in output
    assert "1 of 2 runs needs attention" in output
    assert "jobid" not in output
    assert "DEBUG" in (tmp_path / "results/runsift.log").read_text()

    rows = json.loads(cli("status", "--json", cwd=tmp_path, status=None))
    assert [(row["run"], row["reason"] is None) for row in rows] == [("broken", False), ("fine", True)]
    code = {"error": 11, "critical": 12}[rows[0]["severity"]]
    assert cli("status", cwd=tmp_path, status=code).splitlines()[1].startswith("broken")

    shutil.rmtree(broken)
    assert "no run 'brokn'" in cli("forget", "brokn", cwd=tmp_path, status=2)
    cli("forget", "broken", cwd=tmp_path)
    assert "broken" not in cli("status", cwd=tmp_path)
    cli("run", "tables", cwd=tmp_path)
    assert table(tmp_path / "results", "runs")["run"].to_list() == ["fine"]
    assert not list((tmp_path / "results").rglob("*broken*"))


def test_snakemakes_own_complaint_is_shown(tmp_path):
    write_run(tmp_path / "logs/r")
    assert "--no-such-option" in cli("run", "logs", "--no-such-option", cwd=tmp_path, status=2)


def test_logs_do_not_pile_up(tmp_path):
    write_run(tmp_path / "logs/r")
    for _ in range(4):
        cli("run", "logs", "tables", "--config", "log_file={keep: 2, max_mb: 0.002}", cwd=tmp_path)
    assert len(list(tmp_path.glob("results/**/*.snakemake.log"))) == 2
    assert sorted(path.name for path in tmp_path.glob("results/runsift.log*")) == [
        *("runsift.log", "runsift.log.1", "runsift.log.2")
    ]


def test_the_terminal_gets_info_without_control_characters_and_the_file_all(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(logbook, "log", logging.getLogger("apart"))
    logbook.start(Layout(tmp_path), LogFileSettings())
    logbook.log.debug("detail")
    logbook.log.warning("a\x1b[2Jb")
    assert capsys.readouterr().err == "Warning: a [2Jb\n"
    assert "DEBUG" in (tmp_path / "runsift.log").read_text()


@pytest.mark.parametrize("words", [["status", "nowhere"], ["forget", "r", "-o", "nowhere"]])
def test_a_folder_without_results_is_named(words, capsys):
    assert main(words) == 2
    assert "nowhere holds no runsift results" in capsys.readouterr().err
