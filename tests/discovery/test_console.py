"""Printed logs, and a scheduler's output beside the runs."""

import shutil

import pytest

from runsift.discovery.explain import explain
from runsift.store.frames import RunStore
from tests.discovery.lab import losses, printed, table

KILLED = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***\n"
SWEEP = {"out/lr1/metrics.csv": table(1, count=30), "out/lr10/metrics.csv": table(2, count=30)}


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        (
            {"a/train.log": printed(1), "b/train.log": printed(2), "c/pip.log": "Collecting numpy\n"},
            {"a": [], "b": []},
        ),
        ({"a/train.log": printed(1), "a/ckpt.pt": "", "a/wandb/run-1-x/x.wandb": ""}, {"a": []}),
        ({"a/logs/train.log": printed(1), "a/config.yaml": "lr: 1"}, {"a": []}),
        (
            {"results.csv": table(3), "wide/log.txt": printed(1), "eval/log.txt": printed(2)},
            {"logs": [], "wide": []},
        ),
        ({"a/slurm-1.out": printed(1), "a/slurm-2.out": printed(2, start=12)}, {"a": []}),
        (
            {"slurm-1.out": printed(1), "slurm-1.err": KILLED, "slurm-2.out": printed(2)},
            {"slurm-1": ["slurm-1.err", "slurm-1.out"], "slurm-2": ["slurm-2.out"]},
        ),
        (
            {"a/train.log": printed(1), "b/train.log": printed(2), "slurm-1.out": printed(2)},
            {"a": [], "b": ["../slurm-1.out"]},
        ),
        (
            {"r/train.log": "started\n", "r/lightning_logs/version_0/metrics.csv": table(1)},
            {"r_version_0": ["../../train.log"]},
        ),
    ],
)
def test_runs_of_printed_logs(lab, files, runs):
    assert lab.write(files).runs() == runs


@pytest.mark.parametrize(
    ("name", "text", "run"),
    [
        ("slurm-7.out", printed(2), "lr10"),
        ("jobs/train.o7", printed(1), "lr1"),
        ("logs/first.log", printed(1), "lr1"),
        ("slurm-7.out", "".join(printed(1, count=30).splitlines(True)[20:]), "lr1"),
        ("slurm-7.out", "".join(printed(1, count=30).splitlines(True)[::5]), "lr1"),
        ("slurm-7.out", "Saving to /scratch/elsewhere/out/lr10/last.pt.\n", "lr10"),
        ("slurm-7.out", "python train.py --output_dir=out/lr1 --pretrained out/lr10/last.pt\n", "lr1"),
        ("slurm-7.out", "Comparing with out/lr1\n" + printed(2), "lr10"),
        ("out/lr1.log", "started\n", "lr1"),
        ("slurm-7.out", printed(3), None),
        ("slurm-7.out", "Saving to /scratch/other_sweep/lr1\n", None),
        ("slurm-7.out", "Plotting out/lr1 and out/lr10\n", None),
    ],
)
def test_output_joins_the_run_that_it_names_or_repeats(lab, name, text, run):
    runs = lab.write({**SWEEP, name: text + KILLED}).runs()
    assert [id for id, files in runs.items() if files] == [run or "slurm-7"]
    assert len(runs) == (2 if run else 3)


def test_output_beside_a_table_of_the_sweep_still_joins_its_run(lab):
    runs = lab.write({**SWEEP, "results.csv": table(3), "slurm-7.out": printed(2)}).runs()
    assert runs == {"logs": [], "lr1": [], "lr10": ["../../slurm-7.out"]}


def test_the_output_of_a_whole_sweep_joins_none_and_is_named(lab):
    found = lab.write({**SWEEP, "slurm-7.out": printed(1, count=30) + printed(2, count=30)}).survey()
    assert [run.selection.joined for run in found.runs] == [(), ()]
    assert ["2 runs" in row.reason for row in found.skipped] == [True]


def test_a_job_is_its_own_run_until_its_logger_writes_and_no_double_after_a_purge(lab):
    lab.write({"out/lr10/metrics.csv": table(2), "slurm-7.out": printed(1, count=2)})
    assert lab.build() == {"lr10": False, "slurm-7": False}
    lab.write({"out/lr1/metrics.csv": table(1), "slurm-7.out": printed(1, count=15) + KILLED})
    assert lab.build() == {"lr1": False, "lr10": False}
    assert "TIME LIMIT" in RunStore(lab.layout, "lr1").read("events")["message"][-1]
    assert lab.curve("lr1", "loss") == pytest.approx(losses(1, 15), abs=1e-4)
    shutil.rmtree(lab.logs / "out/lr1")
    for _ in range(2):
        assert lab.build() == {"lr1": True, "lr10": False}


def test_a_reused_name_leaves_its_earlier_run(lab):
    assert lab.write({**SWEEP, "nohup.out": printed(1)}).runs() == {"lr1": ["../../nohup.out"], "lr10": []}
    assert lab.write({"nohup.out": printed(2)}).runs() == {"lr1": [], "lr10": ["../../nohup.out"]}


def test_each_decision_has_its_reason_and_its_setting(lab):
    lab.write({**SWEEP, "slurm-7.out": printed(1), "notes.txt": "hello"})
    told = {d.about: d for d in explain(lab.logs / "slurm-7.out", lab.layout, lab.settings())[0]}
    assert (told["run"].answer, told["run"].setting) == ("lr1", "discovery.runs")
    assert "metrics.csv" in told["run"].reason
    assert "values" in told["joined"].reason
    assert told["trainer"].answer == "generic"
    assert [d.about for d in explain(lab.logs / "notes.txt", lab.layout, lab.settings())[0]] == ["skipped"]


def test_each_job_of_a_real_sweep_joins_its_run(lab, corpus):
    runs = lab.runs(logs=str(corpus / "defaults/hf_sweep"))
    assert runs["lr1e-2_seed0"] == ["../../slurm-4108.out"]
    assert sorted(map(len, runs.values())) == [1] * 7 + [2]
