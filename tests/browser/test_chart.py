import numpy as np
import polars as pl
import pytest

from runsift.store.frames import scan_table
from tests.pages.studies import ODD_CHANNEL, render_pages, sift, write_curve

pytestmark = pytest.mark.system

PLOT = "document.querySelector('.plot')"


@pytest.fixture
def page(report, visit):
    return visit(report.reports / "index.html")


def lines(page):
    return page.evaluate(f"Object.fromEntries({PLOT}.data.filter(t => t.meta).map(t => [t.meta, t]))")


def axis(page, name):
    return page.evaluate(f"(({{type, range}}) => ({{type, range}}))({PLOT}._fullLayout.{name})")


def choose(page, **labels):
    for name, label in labels.items():
        page.select_option(f"[name={name}]", label=label)


def test_each_channel_equals_the_statistics(report, page):
    assert len(lines(page)) == 6
    choose(page, metric="error", channel=ODD_CHANNEL)
    stats = scan_table(report, "stats").filter(channel=ODD_CHANNEL).sort("step").collect()
    for (run,), rows in stats.group_by("run"):
        assert lines(page)[run]["x"] == rows["step"].to_list()
        assert lines(page)[run]["y"] == pytest.approx(rows["mean"].to_list(), rel=1e-6)


def test_smoothing_never_bridges_nan(page):
    choose(page, metric="train/loss")
    raw = lines(page)["broken"]["y"]
    page.fill("[name=smoothing]", "0.5")
    smoothed = lines(page)["broken"]["y"]
    assert smoothed[1] == pytest.approx((raw[0] / 2 + raw[1]) / 1.5)
    assert raw[20:23] == smoothed[20:23] == [None] * 3
    assert smoothed[23] == raw[23]
    assert page.evaluate(f"{PLOT}.data.find(t => t.yaxis === 'y2').x") == [20, 21, 22]


def test_axes_and_toggles(page):
    choose(page, metric="train/loss", axis="epoch")
    assert max(lines(page)["good1"]["x"]) == 5
    page.check("[name=log]")
    assert axis(page, "yaxis")["type"] == "log"
    page.uncheck(".legend [title=good1] input")
    assert "good1" not in lines(page)
    page.click(".legend [value=none]")
    assert not lines(page)
    page.click(".legend [value=all]")
    page.fill(".legend [type=search]", "base")
    assert set(lines(page)) == {"base1", "base2"}


def test_seeds_become_a_band(page):
    single = lines(page)
    page.check("[name=bands]")
    (mean,) = [line for run, line in lines(page).items() if run.startswith("good")]
    assert mean["y"] == pytest.approx(np.mean([single["good1"]["y"], single["good2"]["y"]], axis=0))
    assert page.evaluate(f"{PLOT}.data.filter(t => t.fill).length") == 2


def test_hover_and_zoom(report, page):
    page.locator(".plot").scroll_into_view_if_needed()
    point = page.locator(".plot .trace", has=page.locator(".point")).nth(list(lines(page)).index("odd"))
    box = point.locator(".point").nth(1).bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    label = scan_table(report, "ranking").filter(pl.col("run") == "odd").collect()["label"][0]
    assert label in page.locator(".hovertext").text_content()
    before = axis(page, "xaxis")["range"]
    page.mouse.down()
    page.mouse.move(x + 200, y + 80, steps=4)
    page.mouse.up()
    page.wait_for_function(f"() => {PLOT}._fullLayout.xaxis.range[0] > {before[0] + 1}")


def test_a_long_curve_keeps_its_spike_and_smooths_to_its_mean(tmp_path, visit):
    losses = np.random.default_rng(0).exponential(1, 60_000)
    losses[31_337] = 5000
    write_curve(tmp_path / "logs/long", losses)
    page = visit(render_pages(*sift(tmp_path / "logs", tmp_path / "results"), only=["index"]) / "index.html")
    line = lines(page)["long"]
    assert len(line["x"]) <= 2000
    assert line["y"][line["x"].index(31_337)] == 5000
    assert axis(page, "yaxis")["range"][1] < 100
    assert "outside the plot" in page.inner_text("[role=status]")
    page.uncheck("[name=fit]")
    assert axis(page, "yaxis")["range"][1] > 5000
    page.fill("[name=smoothing]", "0.6")
    assert np.median(lines(page)["long"]["y"]) == pytest.approx(1, abs=0.05)
