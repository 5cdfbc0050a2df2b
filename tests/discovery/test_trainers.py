"""Recognising the tool that wrote a run, and a user's own."""

import shutil
import subprocess
import sys

import pytest

from runsift.problems import UsageError
from runsift.trainers import trainers_of
from tests.discovery.lab import table

OWN = """
from runsift.trainers import Boundary, Sign, Trainer

OURS = Trainer("ours", signs=(Sign("ours.lock"),), boundaries=(Boundary("run", holds=("ours.lock",)),))
"""


def test_a_users_trainer_draws_boundaries_and_is_remembered_after_a_purge(lab):
    (lab.folder / "ours.py").write_text(OWN)
    plugins = [str(lab.folder / "ours.py")]
    lab.write({"r/ours.lock": "", "r/x/a.csv": table(1), "r/y/b.csv": table(2, start=12)})
    assert list(lab.runs()) == ["x", "y"]
    for purge in (lambda: None, (lab.logs / "r/ours.lock").unlink, lambda: shutil.rmtree(lab.logs / "r")):
        purge()
        assert list(lab.build(trainers={"plugins": plugins})) == ["r"]
        assert [trainer.name for trainer in trainers_of(lab.layout, "r", plugins)] == ["ours"]


@pytest.mark.parametrize(("code", "said"), [("1 / 0", "ZeroDivisionError"), ("", "defines no Trainer")])
def test_a_broken_trainer_stops_the_build(lab, code, said):
    (lab.folder / "ours.py").write_text(code)
    with pytest.raises(UsageError, match=f"ours.py.*{said}"):
        lab.write({"a.csv": table(1)}).survey(trainers={"plugins": str(lab.folder / "ours.py")})


def test_a_survey_of_unchanged_logs_imports_no_data_library(lab):
    lab.write(
        {"s/a.csv": table(1), "s/b.csv": table(2), "slurm-1.out": "step 1: loss 2.5\nstep 2: loss 2.1\n"}
    )
    lab.survey()
    code = f"""
import sys
from runsift.discovery.survey import Layout, Path, Settings, survey
settings = Settings(logs={str(lab.logs)!r})
assert len(survey(Layout(Path({str(lab.layout.root)!r})), settings).runs) == 3
assert not {{"polars", "numpy"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
