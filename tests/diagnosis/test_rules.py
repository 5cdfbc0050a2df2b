import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest

from runsift.diagnosis import check_settings
from runsift.diagnosis.detectors import BUILT_IN
from runsift.problems import UsageError
from runsift.settings.load import load
from tests.diagnosis.runs import changed, falling

MANUAL = (Path(__file__).resolve().parents[2] / "docs/detectors.md").read_text()
PLUGIN = re.search(r"```python\n(.*?)```", MANUAL, re.S)[1]


def test_thresholds_and_muting_go_by_pattern_and_later_entries_win(trial):
    trial.curves(dict.fromkeys(("a/loss", "b/loss", "c/loss"), changed(falling(), 200, 3)))
    rules = [
        {"match": "[ac]/*", "mute": True},
        {"rule": "spike", "match": "c/*", "mute": False},
        {"rule": "spike", "match": ["b/*"], "parameters": {"factor": "10"}},
    ]
    assert len(trial.sift().flags) == 3
    assert trial.sift(diagnosis={"rules": rules}).flags["key"].to_list() == ["c/loss"]


def test_a_set_patience_makes_a_plateau_a_warning(trial):
    trial.curves({"loss": np.maximum(falling(noise=0), 0.8) * falling(noise=0.002) / falling(noise=0)})
    assert trial.sift().serious == []
    [(rule, step)] = trial.sift(
        diagnosis={"rules": [{"rule": "plateau", "parameters": {"patience": 100}}]}
    ).serious
    assert rule == "plateau" and 80 <= step <= 110


@pytest.mark.parametrize(
    ("diagnosis", "message"),
    [
        ({"rules": [{"rule": "spikes", "mute": True}]}, "Did you mean `spike`"),
        ({"rules": [{"rule": "spike", "parameters": {"facter": 2}}]}, "Did you mean `factor`"),
        ({"rules": [{"rule": "spike", "parameters": {"factor": 0.5}}]}, "greater than 1"),
        ({"rules": [{"parameters": {"factor": 2}}]}, "needs a `rule`"),
        ({"plugins": ["absent.py"]}, "there is no file"),
        ({"plugins": ["absent.module"]}, "there is no module"),
    ],
)
def test_bad_settings_stop_the_build(diagnosis, message):
    with pytest.raises(UsageError, match=message):
        check_settings(load({"diagnosis": diagnosis}))


def test_the_manuals_plugin_runs_beside_broken_ones(trial, tmp_path):
    sources = {
        "good.py": PLUGIN,
        "raises.py": PLUGIN.replace('"too_high"', '"faulty"').replace("self.limit:", "1 / 0:"),
        "unloadable.py": "import what_is_not_there",
    }
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    diagnosis = {
        "plugins": [str(tmp_path / name) for name in sources],
        "rules": [{"rule": "too_high", "parameters": {"limit": 0.1}}],
    }
    trial.curves({"loss": changed(falling(), 200, 30)}).sift(diagnosis=diagnosis)
    assert trial.findings["rule"].to_list() == ["too_high", "spike"]
    assert ["ModuleNotFoundError" in trial.problems[0], "ZeroDivisionError" in trial.problems[1]] == [
        True,
        True,
    ]
    assert trial.settings.diagnosis.plugin_files() == [tmp_path / name for name in sources]


@pytest.mark.parametrize("detector", BUILT_IN)
def test_the_manual_lists_every_parameter(detector):
    [row] = [line for line in MANUAL.splitlines() if line.startswith(f"| `{detector.rule}` |")]
    for field in dataclasses.fields(detector):
        assert f"`{field.name}`" + (f" {field.default:g}" if field.default else "") in row


def test_divergence_goes_by_the_patience_that_is_set_for_overfit(trial):
    trial.curves({"loss": 3 * 0.9 ** np.arange(9), "val_loss": [2.0, 1, 0.7, 0.6, 0.5, 0.7, 1, 1.4, 2]})
    assert [rule for rule, _ in trial.sift().serious] == ["overfit"]
    trial.sift(diagnosis={"rules": [{"rule": "overfit", "parameters": {"patience": 6}}]})
    assert [rule for rule, _ in trial.serious] == ["divergence"]
