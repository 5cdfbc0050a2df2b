import os

import pytest

from runsift.discovery.find import find_runs
from runsift.logfiles.listing import list_run

CURVE = "step,loss\n1,0.5\n2,0.4\n3,0.3\n"
EVENTS = "events.out.tfevents.1700000000.host.11.0"
OTHER_PROCESS = "events.out.tfevents.1700000500.host.22.0"


def lay_out(root, names):
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(CURVE if name.endswith(("metrics.csv", "results.csv")) else "")


def found(root, *more):
    return [str(run.folder.relative_to(root)) for run in find_runs([root, *more]).runs]


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        (["a/runs/t/.hydra/x", "b/multiruns/t/0/.hydra/x"], ["a/runs/t", "b/multiruns/t/0"]),
        (["r/metric/valid/step_0/d/error_rank0.csv"], ["r"]),
        ([".hydra/config.yaml", "csv/version_0/metrics.csv", "wandb/run-1/run-1.wandb"], ["."]),
        ([".hydra/config.yaml", "eval/t/.hydra/config.yaml"], [".", "eval/t"]),
        (["config_tree.log", "logs/runs/t/.hydra/config.yaml"], [".", "logs/runs/t"]),
        (["lightning_logs/version_0/metrics.csv", f"lightning_logs/version_1/{EVENTS}"],
         ["lightning_logs/version_0", "lightning_logs/version_1"]),
        (["r/csv/version_0/metrics.csv", f"r/tensorboard/version_0/{EVENTS}"], ["r"]),
        (["wandb/run-1/run-1.wandb", "wandb/run-2/run-2.wandb"], ["wandb/run-1", "wandb/run-2"]),
        (["mlruns/1/meta.yaml", "mlruns/1/abc/meta.yaml", "mlruns/1/abc/metrics/loss"], ["mlruns/1/abc"]),
        (["r/metrics.csv", "r/wandb/run-1/run-1.wandb", f"r/tb/{EVENTS}"], ["r"]),
        ([f"r/train/{EVENTS}", f"r/validation/{EVENTS}"], ["r"]),
        ([f"r/train/{EVENTS}"], ["r"]),
        ([f"r/logs/train/{EVENTS}", f"r/logs/validation/{EVENTS}"], ["r/logs"]),
        ([f"r/worker{n}/{EVENTS}" for n in range(3)], ["r"]),
        (["detect/train/results.csv", f"detect/train/{EVENTS}"], ["detect/train"]),
        (["detect/train/results.csv", "detect/train2/results.csv"], ["detect/train", "detect/train2"]),
        ([f"r/{EVENTS}", f"r/loss_a/{EVENTS}", f"r/loss_b/{EVENTS}"], ["r"]),
        ([f"runs/{EVENTS}", f"runs/other/{OTHER_PROCESS}"], ["runs", "runs/other"]),
        (["results.csv", "a/metrics.csv", "b/metrics.csv"], [".", "a", "b"]),
        (["r/checkpoint-5/metrics.csv", "r/checkpoint-9/metrics.csv", f"r/runs/Mar01_host/{EVENTS}"], ["r"]),
        (["r/checkpoint-5/metrics.csv", "r/tmp-checkpoint-9/metrics.csv", "r/best/metrics.csv"], ["r"]),
        (["detect/train/args.yaml", f"detect/train/{EVENTS}"], ["detect/train"]),
        (["train.py", "results.csv", "logs/version_0/metrics.csv", "logs/version_1/metrics.csv"],
         [".", "logs/version_0", "logs/version_1"]),
        (["train.py", "metrics.csv", "wandb/run-1-a/a.wandb", "wandb/run-2-a/a.wandb"], ["."]),
        (["train.py", "csv/version_0/metrics.csv", "csv/version_1/metrics.csv", f"tb/version_0/{EVENTS}"],
         ["csv/version_0", "csv/version_1", "tb/version_0"]),
        (["r/stats/metrics.csv"], ["r"]),
        (["r/train.log", "r/logs/metrics.csv"], ["r"]),
        (["r/checkpoints/a.ckpt", "r/csv/version_0/metrics.csv", "r/csv/version_1/metrics.csv"], ["r"]),
        (["train.py", "config.yaml", "logs/metrics.csv"], ["logs"]),
        (["train.log", "logs/a/metrics.csv", "logs/b/metrics.csv"], ["logs/a", "logs/b"]),
        (["mlruns/1/models/m-1/meta.yaml", "mlruns/1/models/m-1/metrics/loss"], []),
        (["s/_sources/a.py", *(f"s/{n}/{f}" for n in "12"
                              for f in ("run.json", "config.json", "metrics.json")),
          f"s/1/board/{EVENTS}"], ["s/1", "s/2"]),
        (["live/plots/metrics/train/loss.tsv", "live/plots/metrics/val/loss.tsv"], ["live"]),
        (["metrics.csv", "dvclive/plots/metrics/loss.tsv"], ["."]),
        (["cb/learn_error.tsv", f"cb/learn/{EVENTS}", f"cb/test/{OTHER_PROCESS}"], ["cb"]),
        (["tune/results.csv", *(f"tune/t{n}/{f}" for n in "12" for f in ("params.pkl", "result.json")),
          "tune/t1/lightning_logs/version_0/metrics.csv"], ["tune", "tune/t1", "tune/t2"]),
        (["r/0.monitor.csv", "r/1.monitor.csv", "r/eval/evaluations.npz", f"r/PPO_1/{EVENTS}"], ["r"]),
        (["r/monitor/monitor.csv", f"r/tb/SAC_1/{EVENTS}"], ["r"]),
        ([f"tb/{EVENTS}", *(f"tb/PPO_{n}/{EVENTS}" for n in "12")], ["tb", "tb/PPO_1", "tb/PPO_2"]),
        (["r/evaluations.npz"], []),
        (["w/net.py", *(f"w/2026010{n}_100000/vis_data/scalars.json" for n in "12")], ["w"]),
        ([f"w/2026010{n}_100000/vis_data/scalars.json" for n in "12"],
         ["w/20260101_100000", "w/20260102_100000"]),
        ([f"r/{EVENTS}", f"r/1700000500.25/{OTHER_PROCESS}"], ["r"]),
        (["wandb/run-1-a/wandb-history.jsonl"], ["wandb/run-1-a"]),
        ([f"net/fold_{n}/training_log_2026_1_{day}_10_00_00.txt" for n in "01" for day in "56"],
         ["net/fold_0", "net/fold_1"]),
        ([f"job/attempt_0/{rank}/stdout.log" for rank in "01"], ["job"]),
        (["env/conda-meta/history", "env/lib/metrics.csv"], []),
        (["readme.txt", "data/empty.csv", ".git/x/metrics.csv", "env/pyvenv.cfg", "env/metrics.csv"], []),
    ],
)  # fmt: skip
def test_layouts(tmp_path, files, runs):
    lay_out(tmp_path, files)
    assert found(tmp_path) == runs


def test_a_hugging_face_folder_is_the_run_before_its_first_checkpoint(tmp_path):
    lay_out(tmp_path, [f"{name}/runs/Mar01_host/{EVENTS}" for name in ("trainer", "other")])
    (tmp_path / "trainer/runs/Mar01_host" / EVENTS).write_bytes(b"\0" * 100 + b"args/text_summary")
    assert found(tmp_path) == ["other/runs/Mar01_host", "trainer"]


def test_a_data_set_is_no_run(tmp_path):
    (tmp_path / "people.csv").write_text("id,name,age\n1,a,30\n2,b,40\n")
    assert found(tmp_path) == []


def test_links_and_overlapping_roots_count_once_and_circles_end(tmp_path):
    root = tmp_path / "logs"
    lay_out(
        tmp_path,
        ["logs/z/.hydra/config.yaml", "logs/z/csv/metrics.csv", "away/r/metrics.csv", "x/metrics.csv"],
    )
    (root / "latest").symlink_to("z")
    (root / "part").symlink_to("z/csv")
    (root / "up").symlink_to("..")
    (root / "knot").symlink_to("knot")
    (root / "away").symlink_to(tmp_path / "away")
    (tmp_path / "away/back").symlink_to(root)
    assert [run.folder for run in find_runs([root, root / "z"]).runs] == [tmp_path / "away/r", root / "z"]


def test_a_listing_holds_each_regular_file_once(tmp_path):
    lay_out(tmp_path, ["r/wandb/run-1/a", "r/step_5.ckpt", "away/valid/b", "other/metrics.csv"])
    run = tmp_path / "r"
    (run / "wandb/latest-run").symlink_to("run-1")
    (run / "last.ckpt").symlink_to("step_5.ckpt")
    (run / "metric").symlink_to(tmp_path / "away")
    (run / "parent.csv").symlink_to(tmp_path / "other/metrics.csv")
    (run / "up").symlink_to("..")
    (run / "gone").symlink_to("nothing")
    os.mkfifo(run / "pipe.csv")
    (run / os.fsdecode(b"caf\xe9.csv")).touch()
    listing = list_run(run, [str(run), str(tmp_path / "other")])
    assert sorted(listing.files) == ["metric/valid/b", "step_5.ckpt", "wandb/run-1/a"]
    assert listing.links == {"last.ckpt": "step_5.ckpt", "wandb/latest-run": "wandb/run-1"}
    assert [problem.file for problem in listing.problems] == ["caf\\xe9.csv"]


def test_every_public_example_is_one_run(corpus):
    examples = {path for path in (corpus / "public").glob("*/*") if path.is_dir()}
    runs = [run.folder for run in find_runs([corpus / "public"]).runs]
    assert sorted(next(e for e in examples if run.is_relative_to(e)) for run in runs) == sorted(examples)
