import json

import pytest

from tests.metadata.sample_run import SampleRun

SOURCES = {
    ".hydra/config.yaml": "source: hydra",
    "config_tree.log": "CONFIG\n└── source\n    └── tree\n",
    "csv/version_10/hparams.yaml": "source: latest",
    "csv/version_9/hparams.yaml": "source: earlier",
    "wandb/run-1/files/config.yaml": "wandb_version: 1\n_wandb: {value: 1}\nsource: {desc: x, value: wandb}",
    "args.yaml": "source: args",
    "config.json": '{"source": "json"}',
}


@pytest.mark.parametrize(
    ("absent", "source"), list(enumerate(["hydra", "tree", "latest", "earlier", "wandb", "args", "json"]))
)
def test_the_best_source_wins(tmp_path, absent, source):
    run = SampleRun(tmp_path).write(dict(list(SOURCES.items())[absent:])).update()
    assert run.params == {"source": source}
    assert run.problems == []


def test_what_a_logger_holds_comes_before_plain_files(tmp_path):
    run = SampleRun(tmp_path).write({"args.yaml": "source: args"})
    config = {"lr": "1e-3", "opt/decay": "0.0", "amp": "True", "python": "3.10"}
    environment = {
        "git_commit": "abc",
        "tags": ["x"],
        "metadata": {"gpu": "A100", "gpu_count": 4, "host": "n1"},
    }
    run.store.save(
        "loggers", {"meta.yaml": {"format": "mlflow_run", "config": config, "environment": environment}}
    )
    assert run.update().params == {"lr": "0.001", "opt.decay": "0", "amp": "true", "python": "3.10"}
    assert [run.info[key] for key in ("git_commit", "tags", "gpu", "gpu_count", "host")] == [
        "abc",
        ["x"],
        "A100",
        4,
        "n1",
    ]


def test_a_trainer_state_adds_to_a_plain_file(tmp_path):
    run = SampleRun(tmp_path).write({"trainer_state.json": "{}"})
    state = {"format": "huggingface", "config": {"max_steps": 9}, "environment": {}, "ending": {}}
    run.store.save("loggers", {"trainer_state.json": state})
    assert run.update().params == {"max_steps": "9"}
    assert run.write({"args.yaml": "lr: 1"}).update().params == {"lr": "1", "max_steps": "9"}


@pytest.mark.parametrize(
    ("content", "cause", "line"),
    [
        ("a: 1\npassword: hunter2: x\n", "not valid YAML", 2),
        ("", "holds no settings", None),
        ("{}", "holds no settings", None),
        ("- a", "not a mapping", None),
        (b"\0\1\2", "not text", None),
        ("a: " + "[" * 500, "nested deeper", 1),
        ("a: " + "x" * 9 * 2**20, "larger than", None),
    ],
    ids=range(7),
)
def test_a_bad_source_is_reported_until_mended(tmp_path, content, cause, line):
    run = (
        SampleRun(tmp_path).write({".hydra/config.yaml": content, "hparams.yaml": "lr: 1"}).update().update()
    )
    assert run.params == {"lr": "1"}
    [problem] = run.problems
    assert (problem["file"], problem["line"]) == (".hydra/config.yaml", line)
    assert cause in problem["message"]
    assert "hunter2" not in problem["message"]
    run.write({".hydra/config.yaml": "lr: 2"}).update()
    assert (run.params, run.problems) == ({"lr": "2"}, [])


@pytest.mark.parametrize("content", ["{", "[" * 100_000, '{"a":' * 200 + "1" + "}" * 200], ids=range(3))
def test_bad_json_is_reported(tmp_path, content):
    run = SampleRun(tmp_path).write({"config.json": content, "wandb-metadata.json": "[]"}).update()
    assert sorted(problem["file"] for problem in run.problems) == ["config.json", "wandb-metadata.json"]


@pytest.mark.parametrize("link", ["'${{a{0}}}${{a{0}}}'", "['${{a{0}}}', '${{a{0}}}']"])
def test_references_that_explode_stay_text(tmp_path, link):
    text = "a0: xxxxxxxx\n" + "".join(f"a{n + 1}: {link.format(n)}\n" for n in range(28))
    run = SampleRun(tmp_path).write({".hydra/config.yaml": text}).update()
    assert "${a0}" in run.params["a1"]
    assert "left as text" in run.problems[0]["message"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    files = {"config_tree.log": "CONFIG\r\n└── name\r\n    └── café\r\n", "tags.log": "['é',\r\n 'b']\r\n"}
    run = SampleRun(tmp_path).write({name: text.encode(encoding) for name, text in files.items()}).update()
    assert (run.params, run.info["tags"]) == ({"name": "café"}, ["é", "b"])


def test_info(tmp_path):
    files = {
        ".hydra/config.yaml": "task_name: fit\ntags: [a, 2]\ntrainer: {devices: [0, 1], num_nodes: 3}",
        ".hydra/overrides.yaml": "- seed=3\n- +x=[1,2]",
        "wandb/run-20250102_000000-b/files/wandb-metadata.json": json.dumps(
            {"host": "old", "git": {"commit": "c1"}}
        ),
        "wandb/offline-run-20250103_000000-a/files/wandb-metadata.json": json.dumps(
            {"host": "new", "gpu": "H100", "gpu_count": 8}
        ),
    }
    assert SampleRun(tmp_path).write(files).update().info == {
        "trainer": "lightning",
        "name": None,
        "task": "fit",
        "tags": ["a", "2"],
        "overrides": ["seed=3", "+x=[1,2]"],
        "world_size": 6,
        "git_commit": "c1",
        "host": "new",
        "gpu": "H100",
        "gpu_count": 8,
    }


def test_no_secret_reaches_the_store(tmp_path):
    files = {
        ".hydra/config.yaml": "db: {password: hunter2}\nlogin: me/${db.password}\n"
        "uri: 'pg://me:hunter2@db'\npin: swordfish",
        ".hydra/overrides.yaml": "- db.password=hunter2",
        "wandb-metadata.json": json.dumps({"args": ["--api-key", "hunter2"], "email": "hunter2"}),
    }
    run = SampleRun(tmp_path).write(files).update()
    assert run.params == {
        "db.password": "***",
        "login": "me/***",
        "uri": "pg://me:***@db",
        "pin": "swordfish",
    }
    assert run.info["overrides"] == ["db.password=***"]
    assert "hunter2" not in json.dumps([run.stored(), run.store.load("metadata")])

    assert run.update(secret_keys=["pin"]).params["pin"] == "***"
    assert run.update().params["pin"] == "swordfish"
    run.purge().update(secret_keys=["pin"])
    assert "swordfish" not in json.dumps([run.stored(), run.store.load("metadata")])


def test_real_runs(corpus, tmp_path):
    runs = corpus / "trainer/logs/train"
    low_lr = SampleRun(tmp_path, runs / "runs/2026-12-25_05-23-26-565919", "a").update()
    assert low_lr.params["opt.optimizer.lr"] == "0.0003"
    assert low_lr.params["opt.scheduler.max_iters"] == "200"
    assert low_lr.params["paths.data_dir"] == "${oc.env:PROJECT_ROOT}/data/"
    assert (low_lr.info["host"], low_lr.info["git_commit"][:7], low_lr.info["world_size"]) == (
        "node01",
        "05b326f",
        3,
    )
    assert ("valid", "ks_short", "label", [8, 10, 64], "float32") in low_lr.rows(
        "batch_shapes", "split", "dataset", "field", "shape", "dtype"
    )
    for number, (folder, key, value) in enumerate(
        [
            ("lightning-hydra/config-tree-a", "model.backbone.lr_backbone", "1e-05"),
            ("lightning-hydra/config-tree-b", "trainer.max_steps", "40000"),
            ("lightning-csv/tensor-hparams", "hidden", "[128, 64]"),
            ("lightning-csv/forecast-noisy", "optimizer", "torch.optim.adam.Adam"),
        ]
    ):
        run = SampleRun(tmp_path, corpus / "public" / folder, str(number)).update()
        assert (run.params[key], run.problems) == (value, [])
