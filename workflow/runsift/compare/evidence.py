"""Everything that the stored samples say about a pair of runs."""

import math
from typing import Any

import numpy as np

from runsift.compare import movers
from runsift.compare.cells import compare_cells, not_comparable
from runsift.compare.inference import ALPHA, holm
from runsift.compare.matching import EvaluationPair, ScoreTest, compare_scores
from runsift.compare.memo import Memo
from runsift.compare.primary import PrimaryMetric
from runsift.compare.runs import Row, StoredRun
from runsift.compare.samples import pair_up, path_of, read_samples, settings_that_matter
from runsift.compare.wording import join_names
from runsift.settings import Settings


def gather(
    run: StoredRun,
    baseline: StoredRun,
    steps: dict[str, tuple[int, int]],
    primary: PrimaryMetric | None,
    scores: tuple[float, float] | None,
    settings: Settings,
    memo: Memo,
) -> dict[str, Any]:
    """Rows of `comparisons`, `movers` and `slices`, with `notes` and the test of the `score`."""
    places = [(split, dataset) for split in steps for dataset in run.grids[split].names]
    files = {
        (split, dataset): (
            path_of(run, split, dataset, steps[split][0]),
            path_of(baseline, split, dataset, steps[split][1]),
        )
        for split, dataset in places
    }
    changing = run.descriptions_change or baseline.descriptions_change

    def compute() -> object:
        found: dict[str, Any] = {"comparisons": [], "movers": [], "slices": []}
        validation, related, unclustered = [], [], []
        for (split, dataset), paths in files.items():
            names, theirs = run.grids[split].names[dataset], baseline.grids[split].names.get(dataset)
            where = {
                "split": split,
                "dataset": dataset,
                "step": steps[split][0],
                "baseline_step": steps[split][1],
            }
            if theirs is None:
                found["comparisons"] += [
                    row | where for row in not_comparable(names, "The baseline has no such data set.")
                ]
                continue
            a, b = (read_samples(path, tuple(settings.shards.identity)) for path in paths)
            match = EvaluationPair(dataset, a, b, pair_up(a, b, changing), names, theirs, settings)
            validation += [match] * (split == "valid")
            found["comparisons"] += [row | where for row in compare_cells(match)]
            if settings.compare.cluster_field and match.clusters is None:
                unclustered.append(dataset)
            if changes := movers.changes_of(match, primary):
                found["movers"] += [row | where for row in movers.movers(match, changes)]
                found["slices"] += [row | where for row in movers.slices(match, changes)]
                related += [dataset] * (match.clusters is None and movers.neighbours_agree(changes))
        test = compare_scores(primary, validation, *scores) if primary and scores else None
        found["score"] = judge(found["comparisons"], primary, test, scores)
        found["notes"] = _notes(related, unclustered, settings)
        return found

    names = [[side.grids[split].names for split in steps] for side in (run, baseline)]
    relevant = settings_that_matter(settings)
    inputs = ("pair", names, changing, primary and primary.identity, scores, relevant)
    return dict(memo.get([path for paths in files.values() for path in paths], inputs, compute))


def judge(
    cells: list[Row],
    primary: PrimaryMetric | None,
    test: ScoreTest | None,
    scores: tuple[float, float] | None,
) -> Row | None:
    """Add the verdicts. The score has half the error rate, and the cells share the rest."""
    score: Row | None = None
    family = list(cells)
    if primary and test and scores:
        if len(primary.channels) == 1:
            wanted = ("valid", *primary.channels[0])
            score = next(c for c in cells if (c["split"], c["dataset"], c["metric"], c["channel"]) == wanted)
        else:
            score = test._asdict() | {"diff": scores[0] - scores[1], "direction": primary.direction}
            family.append(score)
    p = np.array([math.nan if (value := row.pop("p", None)) is None else value for row in family])
    heavy = max(np.count_nonzero(~np.isnan(p)) - 1, 1)
    weights = np.array([heavy if row is score else 1.0 for row in family])
    for row, adjusted in zip(family, holm(p, weights).tolist(), strict=True):
        row["p_adjusted"] = adjusted
        if "verdict" not in row:
            gained = (row["diff"] < 0) == (row["direction"] == "lower")
            row["verdict"] = "unclear" if not adjusted < ALPHA else "better" if gained else "worse"
    return score


def _notes(related: list[str], unclustered: list[str], settings: Settings) -> list[str]:
    notes = []
    if related:
        notes.append(
            f"Neighbouring samples of {join_names(related, 'data set')} change alike, so the intervals are "
            "probably too narrow: set `compare.cluster_field` or `compare.cluster_block`."
        )
    if unclustered:
        notes.append(
            f"Not every description in {join_names(unclustered, 'data set')} has the field "
            f"{settings.compare.cluster_field!r}, so those samples are not clustered."
        )
    return notes
