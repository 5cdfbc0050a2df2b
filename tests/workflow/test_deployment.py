"""The workflow away from the checkout: installed, as a module of another, and under conda."""

import os
import shutil
import site
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.workflow.logs import BIN, assert_same_results, cli, command, table, write_run

CHECKOUT = Path(__file__).parents[2]
MODULE_USER = """
import runsift

module sift:
    snakefile: runsift.SNAKEFILE
    config: {"logs": "logs", "results": "sifted"}

use rule * from sift as sift_*

rule after:
    default_target: True
    input: rules.sift_all.input
    output: "copy.html"
    shell: "cp sifted/reports/index.html {output}"
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_and_not_activated(tmp_path, source):
    if source == "wheel":
        command(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=CHECKOUT)
        package = next(tmp_path.glob("*.whl"))
    elif (CHECKOUT / ".git").exists() and shutil.which("git"):
        package = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("needs git and a clone")
    # The dependencies are borrowed from this environment; its link to the checkout is not followed.
    command(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    python = tmp_path / "env/bin/python"
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    command(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "-I", package, cwd=tmp_path)
    assert (packages / "runsift/bundle/workflow/profiles/slurm").is_dir()

    write_run(tmp_path / "logs/r")
    bare = {"PATH": os.defpath, "HOME": str(tmp_path)}
    target = ["tables"] if source == "git" else []
    done = command(
        tmp_path / "env/bin/runsift", "run", "../logs", *target, "-o", "out", cwd=tmp_path / "empty", env=bare
    )
    results = tmp_path / "empty/out"
    assert table(results, "runs")["status"].to_list() == ["finished"]
    assert os.listdir(tmp_path / "empty") == ["out"]
    assert str(packages / "runsift/bundle/Snakefile") in (results / "runsift.log").read_text()
    if not target:
        assert done.stdout.endswith(f"Open {results / 'reports/index.html'}\n")
        assert (results / "reports/runs/r.html").exists()


def test_as_a_module_of_another_workflow(tmp_path):
    write_run(tmp_path / "logs/r")
    (tmp_path / "Snakefile").write_text(MODULE_USER)
    command(BIN / "snakemake", "-c2", cwd=tmp_path)
    assert "runs/r.html" in (tmp_path / "copy.html").read_text()
    assert "Nothing to be done" in command(BIN / "snakemake", "-c2", cwd=tmp_path).stdout


def test_the_conda_environment_names_what_the_package_needs():
    needed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load((CHECKOUT / "envs/runsift.yaml").read_text())["dependencies"]
    assert listed[-1]["pip"] == [name for name in needed if not name.startswith("snakemake")]


@pytest.mark.system
def test_under_conda(tmp_path):
    if not shutil.which("conda"):
        pytest.skip("needs conda on the PATH")
    write_run(tmp_path / "logs/r")
    cli("run", "logs", "--sdm", "conda", "--conda-prefix", "envs", cwd=tmp_path)
    assert "Activating conda environment" in (tmp_path / "results/runsift.log").read_text()
    assert (tmp_path / "results/reports/runs/r.html").exists()
    cli("run", "logs", "tables", "-o", "plain", cwd=tmp_path)
    assert_same_results(tmp_path / "results", tmp_path / "plain")
