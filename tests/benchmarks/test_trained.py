"""The detectors on logs that real trainers wrote."""

import json
import zipfile

import pytest

from benchmarks.trained.trials import FOLDER, RULES_OF_LABEL
from tests.diagnosis.runs import Trial


def labels(seed):
    return json.loads((FOLDER / f"seed-{seed}.json").read_text())["runs"]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_every_run_has_a_label(seed):
    with zipfile.ZipFile(FOLDER / f"seed-{seed}.zip") as archive:
        assert {name.partition("/")[0] for name in archive.namelist()} == set(labels(seed))
    assert set(labels(seed).values()) == {"healthy", "unclear", *RULES_OF_LABEL}


@pytest.mark.parametrize(
    "run",
    [
        *("keras-04-no_validation", "lightning-06-phased_in", "sb3-01-ppo", "lightning-09-high_lr"),
        *("sb3-04-ppo_rising_lr", "huggingface-08-half_precision", "classic-11-mlp_scarce"),
    ],
)
def test_a_run_gets_the_finding_of_its_label(tmp_path, run):
    with zipfile.ZipFile(FOLDER / "seed-1.zip") as archive:
        archive.extractall(tmp_path, [name for name in archive.namelist() if name.startswith(run)])
    found = [rule for rule, _ in Trial(tmp_path).sift(tmp_path / run).serious]
    label = labels(1)[run]
    assert found == ([] if label == "healthy" else [RULES_OF_LABEL[label][0]])
