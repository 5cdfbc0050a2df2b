"""How often a merge is exact, reported or silently wrong, over seeded layouts with known answers."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.deals import Batches
from benchmarks.layouts import JUDGED_STEP, Case, modelled_deals, real_deals
from benchmarks.report import print_table
from runsift import shards
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.store.layout import Layout

OUTCOMES = ("exact", "reported", "wrong, with the assumption stated", "silently wrong")


def outcome(case: Case, first: Batches, last: Batches) -> str:
    """Reported is in doubt, incomplete or with a warning, whether or not the numbers are right."""
    with tempfile.TemporaryDirectory() as folder:
        truth = case.write(Path(folder, "run"), first, last)
        store = RunStore(Layout(Path(folder, "results")), "run")
        shards.update(list_run(Path(folder, "run")), store, Settings())
        found = store.read("evaluations").filter(step=JUDGED_STEP).row(0, named=True)
        n, mean = store.read("stats").filter(step=JUDGED_STEP).select("n", "mean").row(0)
        problems = pl.read_parquet(store.folder / "problems/shards.parquet")
    if found["doubt"] or "warning" in problems["severity"] or not found["complete"]:
        return "reported"
    if n == len(truth) and np.isclose(mean, truth.mean(), rtol=1e-9):
        return "exact"
    # The assumption of one pass excuses nothing but a second one.
    is_stated = found["assumption"] and any(found["assumption"] in text for text in problems["message"])
    return OUTCOMES[2] if is_stated and case.history != "one pass" else "silently wrong"


def kind(case: Case) -> str:
    described = "described" if case.descriptions in ("ids", "text") else "not described"
    passes = "one pass" if case.history == "one pass" else "two passes"
    return f"{described}, {passes}" + ", only one step and no values that tell" * (not case.leaves_a_trace)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.merging", description=__doc__)
    parser.add_argument("--layouts", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="of the first layout")
    parser.add_argument("--python", default=sys.executable, help="an interpreter with torch and accelerate")
    arguments = parser.parse_args()
    cases = [Case.drawn(arguments.seed + index) for index in range(arguments.layouts)]
    requests = [request for case in cases for request in case.requests()]
    deals = real_deals(requests, arguments.python)
    print(f"Dealt by {'torch and accelerate' if deals else 'models of the samplers'}.\n")
    deals = deals or modelled_deals(requests)
    results = {case: outcome(case, *deals[2 * index : 2 * index + 2]) for index, case in enumerate(cases)}
    counts = Counter((name, result) for case, result in results.items() for name in (kind(case), "all"))
    names = sorted({name for name, _ in counts}, key=lambda name: (name == "all", name))
    rows = ([name, *(str(counts[name, result]) for result in OUTCOMES)] for name in names)
    print_table(("Layouts", *map(str.capitalize, OUTCOMES)), rows)
    for case in (case for case in cases if results[case] == "silently wrong"):
        print(f"- {case}")


if __name__ == "__main__":
    main()
