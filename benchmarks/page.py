"""One run page beside the least that a notebook with seaborn can cost."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import jupytext

from benchmarks.measure import BenchmarkError, Cost, measure, median_of_three, module
from benchmarks.report import SIDE_BY_SIDE, print_table, slower
from benchmarks.sweep import Sweep, run_folder
from benchmarks.workload import workload

_RENDER = """
import sys
from pathlib import Path
from runsift.pages.render import render
from runsift.settings import Settings
from runsift.store.layout import Layout
render(Layout(Path(sys.argv[1])), sys.argv[2], Settings())
"""


def run_page(sweep: Sweep, folder: Path) -> None:
    with workload(replace(sweep, runs=1, points=10_000), folder) as run:
        run.build_anew()
        measure(run.command("all"))
        name = f"runs/{run_folder(run.logs, 0).name}"
        page = run.results / "reports" / f"{name}.html"

        def anew(command: list[str | Path]) -> Cost:
            page.unlink()
            cost = measure(command)
            if not page.exists():
                raise BenchmarkError(f"{page} was not rendered again.")
            return cost

        whole = median_of_three(lambda: anew([*run.command("all")]))
        alone = median_of_three(lambda: anew([sys.executable, "-c", _RENDER, run.results, name]))
        least = median_of_three(bare_notebook)
        print(f"{sweep.steps} steps, a curve; a page of {page.stat().st_size / 1e6:.1f} MB. Medians of 3.\n")
    peer = "`import seaborn`, executed and converted"
    rows = [("One run page, through Snakemake", whole, 3), ("Its rendering alone", alone, None)]
    print_table(SIDE_BY_SIDE, [slower(work, peer, ours, least, most) for work, ours, most in rows])


def bare_notebook() -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        notebook = Path(scratch, "seaborn.ipynb")
        notebook.write_text(jupytext.writes(jupytext.reads("import seaborn", fmt="py"), fmt="ipynb"))
        # An absolute path, as the kernel starts in another folder than nbconvert.
        sockets = "--KernelManager.transport=ipc", f"--KernelManager.ip={scratch}/socket"
        return measure(module("nbconvert", "--execute", "--to", "html", *sockets, notebook))
