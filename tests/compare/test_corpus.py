import pytest

from tests.compare.study import Study


@pytest.fixture(scope="module")
def trainer(corpus, tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("corpus"))
    logs = corpus / "trainer/logs/train"
    study.folders = {folder.name: folder for folder in [*logs.glob("runs/*"), *logs.glob("multiruns/*/[01]")]}
    return study.build()


BASELINE, OTHER_SEED, LOW_LR, DIVERGED, KILLED, RESUMED, FAILED = (
    f"2026-12-25_05-{time}"
    for time in (
        *("16-54-599593", "22-37-961604", "23-26-565919", "30-22-958689"),
        *("18-16-607108", "19-03-600157", "14-38-319023"),
    )
)


def test_ranking(trainer):
    ranks = trainer.by_run("ranking", "rank")
    assert [ranks[run] for run in (LOW_LR, DIVERGED, FAILED, "1", "0")] == [7, 8, None, 1, 2]
    assert set(trainer.column("ranking", "baseline")) == {BASELINE, "0"}
    assert not any("2026" in label for label in trainer.column("ranking", "label"))
    groups = trainer.by_run("ranking", "group")
    assert groups[BASELINE] == groups[OTHER_SEED] == groups[RESUMED] != groups[LOW_LR]


def test_checkpoints(trainer):
    best = dict(trainer.table("checkpoints", best=True).select("run", "step").rows())
    assert (best[BASELINE], best[KILLED], best[DIVERGED]) == (200, 80, 32)
    scored = trainer.table("checkpoints", run=RESUMED, step=120).drop_nulls("score")
    assert scored["path"].item().endswith("step_120-v1.ckpt")


def test_comparisons(trainer):
    cell = trainer.row("comparisons", run=LOW_LR, dataset="ks_short", metric="error_step_1")
    means = trainer.table("stats", dataset="ks_short", metric="error_step_1", step=200)
    assert (cell["paired"], cell["n"], cell["verdict"]) == (True, 49, "worse")
    assert cell["diff"] == pytest.approx(
        means.filter(run=LOW_LR)["mean"][0] - means.filter(run=BASELINE)["mean"][0]
    )
    assert not any(trainer.column("comparisons", "paired", metric="max_abs_error"))
    assert "better" not in trainer.column("comparisons", "verdict", run=DIVERGED)
    assert set(trainer.column("comparisons", "n", run=OTHER_SEED, split="test", paired=True)) == {33}
    assert trainer.by_run("pairs", "within_seed_noise")[LOW_LR] is False
