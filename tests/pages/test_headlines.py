"""What the top of each page says."""

import re
from pathlib import Path

import numpy as np
import pytest

from runsift.pages.figures.channels import _unbinned
from runsift.pages.run.title import title
from tests.pages.studies import sift, write_curve, write_run
from tests.pages.test_sections import figures, pages


def build(tmp_path, **settings):
    return pages(*sift(tmp_path / "logs", tmp_path / "results", **settings))


def lead(html):
    return re.search(r'<p class="lead">(.*?)</p>', html)[1]


def test_a_shorter_run_shows_both_gaps(tmp_path):
    write_run(tmp_path / "logs/base")
    write_run(tmp_path / "logs/short", skill=0.9, steps=(0, 10), config={"lr": 2})
    # 0.9 / 1.5 against the baseline's 1 / 2.5 at its best, and against 1 / 1.5 at the same step.
    entry = build(tmp_path, baseline="base")["index"]()
    best, common = re.search(r">(\S+)%<small>(\S+)% at step\s10<", entry).groups()
    assert (float(best), float(common)) == pytest.approx((50, -10), abs=1.5)


def test_the_troubled_task_comes_first_and_its_card_gives_the_reason(tmp_path):
    for name in "abc":
        write_run(tmp_path / "logs" / name)
    write_run(tmp_path / "logs/z", datasets=("land",), broken=(20, 30))
    cards, _, tables = build(tmp_path)["index"]().partition('id="runs"')
    assert "at step 20" in cards.partition("Leading")[0]
    assert tables.index("runs/z.html") < tables.index("runs/a.html")


@pytest.mark.parametrize(
    ("skills", "said"),
    [
        ((0.96, 0.97, 0.98), "new (3 seeds, "),
        ((0.94, 1.0, 1.06), "No recipe is shown to be better"),
    ],
)
def test_recipes_are_judged_over_their_seeds(tmp_path, skills, said):
    """No single run of the first recipe is beyond seed noise; the lucky seed of the second is no win."""
    for seed, (old, new) in enumerate(zip((1, 0.99, 1.01), skills, strict=True)):
        write_run(tmp_path / f"logs/old_seed{seed}", seed=seed, skill=old, config={"lr": 1})
        write_run(tmp_path / f"logs/new_seed{seed}", seed=seed, skill=new, config={"lr": 2})
    assert lead(build(tmp_path, baseline="old_seed0")["comparisons/default"]()).startswith(said)


def test_a_recipe_has_its_own_scorecard(tmp_path):
    for seed, luck in enumerate((0, 0.01, -0.01)):
        write_curve(tmp_path / f"logs/old_seed{seed}", [5, 4, 3 + luck])
        write_curve(tmp_path / f"logs/new_seed{seed}", [5, 4, 2 + luck])
    page = build(tmp_path, baseline="old_seed0")["comparisons/default"]()
    recipes = page.partition('id="recipes"')[2].partition("</section>")[0]
    assert "over 3 and 3 seeds, new is better than old" in recipes
    assert "Logged curves" in recipes


def test_a_lone_run_is_not_ranked_against_itself(tmp_path):
    write_run(tmp_path / "logs/a")
    top = build(tmp_path)["index"]().partition('id="curves"')[0]
    assert "Best score" in top
    assert not any(word in top for word in ("baseline", "Rank", "Leading"))


def test_logged_means_are_ahead_or_behind(tmp_path):
    for name, last in (("a", 2), ("b", 1), ("c", 3)):
        write_curve(tmp_path / "logs" / name, [5, 4, last])
    made = build(tmp_path, baseline="a")
    assert re.search(r"b \(-.*is ahead.*c \(\+.*is behind", lead(made["comparisons/default"]()))
    assert "No checkpoint file was found" in made["runs/a"]()


def test_an_incomplete_evaluation_is_plotted(tmp_path):
    for path in (write_run(tmp_path / "logs/a") / "metric/valid/step_20/ocean").iterdir():
        path.write_text("".join(path.read_text().splitlines(True)[: 10 + (path.suffix == ".csv")]))
    finding = re.search(r"<article.*?</article>", build(tmp_path)["runs/a"](), re.DOTALL)[0]
    assert "○ incomplete" in finding
    assert len(figures(finding)) == 1


@pytest.mark.parametrize(
    ("folder", "overrides", "tags", "expected"),
    [
        ("wide", ["lr=1"], [], "id"),
        (
            "2025-03-01_10-00-00",
            ["trainer.devices=2", "net.depth=4", "+opt.lr=3", "ckpt=/a/b"],
            [],
            "lr=3 depth=4",
        ),
        ("2025-03-01_10-00-00", ["experiment=ocean", "opt._target_=torch.optim.SGD"], [], "ocean SGD"),
        ("0", ["encoder.depth=2", "decoder.depth=2"], [], "depth=2"),
        ("version_3", [], ["big"], "big"),
        ("version_3", [], [], "sweep"),
    ],
)
def test_a_made_up_id_is_no_heading(folder, overrides, tags, expected):
    assert title("id", Path("/sweep/runs", folder), overrides, tags) == expected


def test_a_violin_keeps_the_histogram_and_its_one_outlier():
    values = _unbinned(0, 40, [7500, 2499, 0, 1])
    assert (values.min(), values.max()) == (0, 40)
    assert np.histogram(values, 4, (0, 40))[0].tolist() == [150, 49, 0, 1]


def test_recipes_without_a_verdict_are_not_called_within_seed_noise(tmp_path):
    for seed in range(2):
        write_curve(tmp_path / f"logs/old_seed{seed}", [5, 4, 3])
        write_curve(tmp_path / f"logs/new_seed{seed}", [5, 4, 2])
    said = lead(build(tmp_path, baseline="old_seed0")["comparisons/default"]())
    assert "2 without a verdict" in said
    assert "identical values" in said
