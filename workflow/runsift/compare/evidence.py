"""Everything that the stored samples say about a pair of runs."""

import math
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from runsift.compare import movers
from runsift.compare.cells import compare_cells, not_comparable
from runsift.compare.inference import ALPHA, holm
from runsift.compare.matching import EvaluationPair, ScoreTest, compare_scores
from runsift.compare.memo import Memo
from runsift.compare.primary import PrimaryMetric
from runsift.compare.runs import Row, StoredRun
from runsift.compare.samples import pair_up, path_of, read_samples, settings_that_matter
from runsift.compare.wording import join_datasets
from runsift.settings import Settings

_INTERVALS = ("ci_low", "ci_high", "relative_low", "relative_high")
_SKEWED = "A few large values pull the other way, and the samples are too few for that skew."


class PairEvidence(TypedDict):
    """Rows of three tables, the test of the score, and the pair's notes."""

    comparisons: list[Row]
    movers: list[Row]
    slices: list[Row]
    score: Row | None
    notes: list[str]


class _Sides(NamedTuple):
    """What is needed of the run and the baseline, which comes second wherever there are two."""

    # By split and data set.
    files: dict[tuple[str, str], tuple[Path, Path]]
    steps: dict[str, tuple[int, int]]
    # Channel names by split, data set and metric.
    names: dict[str, dict[str, dict[str, list[str]]]]
    baseline_names: dict[str, dict[str, dict[str, list[str]]]]
    descriptions_change: bool
    doubts: dict[tuple[str, str], str]
    aggregates: dict[str, dict[tuple[str, str], str]]
    scored_split: str


def gather(
    run: StoredRun,
    baseline: StoredRun,
    steps: dict[str, tuple[int, int]],
    primary: PrimaryMetric | None,
    scores: tuple[float, float] | None,
    settings: Settings,
    memo: Memo,
) -> PairEvidence:
    """`steps` holds the run's step and the baseline's, by split."""
    files = {
        (split, dataset): (path_of(run, split, dataset, ours), path_of(baseline, split, dataset, theirs))
        for split, (ours, theirs) in steps.items()
        for dataset in run.grids[split].names
    }
    changing = run.descriptions_change or baseline.descriptions_change
    doubts = {
        (split, dataset): doubt
        for split, dataset in files
        for side, step in zip((run, baseline), steps[split], strict=True)
        for doubt in side.grids[split].doubts_at(step, [dataset])
    }
    aggregates = {split: baseline.grids[split].aggregates | run.grids[split].aggregates for split in steps}
    names, baseline_names = ({split: side.grids[split].names for split in steps} for side in (run, baseline))
    sides = _Sides(files, steps, names, baseline_names, changing, doubts, aggregates, run.split)
    compute = partial(_weigh, sides, primary, scores, settings)
    if not files:
        return compute()
    marks = sorted(doubts.items()), [sorted(found.items()) for found in aggregates.values()]
    inputs = (
        "pair",
        names,
        baseline_names,
        changing,
        marks,
        primary and primary.identity,
        scores,
        settings_that_matter(settings),
    )
    evidence: PairEvidence = memo.get_with_help(chain(*files.values()), inputs, compute)
    return evidence


def _weigh(
    sides: _Sides, primary: PrimaryMetric | None, scores: tuple[float, float] | None, settings: Settings
) -> PairEvidence:
    found = PairEvidence(comparisons=[], movers=[], slices=[], score=None, notes=[])
    evaluations, doubts = {}, sides.doubts
    for (split, dataset), paths in sides.files.items():
        names, theirs = sides.names[split][dataset], sides.baseline_names[split].get(dataset)
        step, baseline_step = sides.steps[split]
        where = {"split": split, "dataset": dataset, "step": step, "baseline_step": baseline_step}
        if theirs is None:
            cells = not_comparable(names, "The baseline has no such data set.")
        else:
            a, b = (read_samples(path, tuple(settings.shards.identity)) for path in paths)
            pairing = pair_up(a, b, sides.descriptions_change)
            pair = evaluations[split, dataset] = EvaluationPair(
                dataset, a, b, pairing, names, theirs, settings
            )
            cells = compare_cells(pair)
            if changes := movers.changes_of(pair, primary):
                found["movers"] += [row | where for row in movers.movers(pair, changes)]
                found["slices"] += [row | where for row in movers.slices(pair, changes)]
        for cell in cells:
            aggregate = sides.aggregates[split].get((dataset, cell["metric"]))
            _withhold(cell, doubts.get((split, dataset)), aggregate)
        found["comparisons"] += [cell | where for cell in cells]
    scored = [pair for (split, _), pair in evaluations.items() if split == sides.scored_split]
    test = compare_scores(primary, scored, *scores) if primary and scores else None
    found["score"] = judge(found["comparisons"], primary, test, scores)
    if primary and (score := found["score"]):
        doubt = next(
            filter(None, (doubts.get((sides.scored_split, name)) for name in primary.datasets)), None
        )
        score = score | {"verdict": "unclear", "withheld": doubt} if doubt else score
        if any(channel[:2] in sides.aggregates[sides.scored_split] for channel in primary.channels):
            score = score | dict.fromkeys((*_INTERVALS, "p_adjusted")) | {"verdict": "unclear"}
        found["score"] = score
    found["notes"] = _notes(found["comparisons"], list(evaluations.values()), settings)
    found["notes"] += dict.fromkeys(doubts.values())
    return found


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
            wanted = (primary.split, *primary.channels[0])
            score = next(c for c in cells if (c["split"], c["dataset"], c["metric"], c["channel"]) == wanted)
        else:
            score = test._asdict() | {"diff": scores[0] - scores[1], "direction": primary.direction}
            family.append(score)
    p, plain_p = (
        np.array([(row.pop("p", None), row.pop("plain_p", None)) for row in family], float).reshape(-1, 2).T
    )
    plain_p[np.isnan(p)] = math.nan
    heavy = max(np.count_nonzero(~np.isnan(p)) - 1, 1)
    weights = np.array([heavy if row is score else 1.0 for row in family])
    for row, adjusted, plain in zip(
        family, holm(p, weights).tolist(), holm(plain_p, weights).tolist(), strict=True
    ):
        row["p_adjusted"] = adjusted
        if "verdict" not in row:
            gained = (row["diff"] < 0) == (row["direction"] == "lower")
            row["verdict"] = "unclear" if not adjusted < ALPHA else "better" if gained else "worse"
            if plain < ALPHA <= adjusted:
                row["reason"] = row["withheld"] = _SKEWED
    return score


def _withhold(cell: Row, doubt: str | None, aggregate: str | None) -> None:
    """Take back the test of a cell whose samples are in doubt, or whose value is no mean over samples."""
    if cell.get("verdict") == "not_comparable":
        return
    if aggregate:
        why = (
            "Its samples were not logged"
            if aggregate == "mean"
            else f"It is no mean over samples ({aggregate})"
        )
        cell |= {"verdict": "unclear", "reason": f"{why}, so there is no test.", "p": None}
        cell |= dict.fromkeys(_INTERVALS)
    elif doubt:
        cell |= {"verdict": "unclear", "reason": doubt, "p": None}


def _notes(cells: list[Row], evaluations: list[EvaluationPair], settings: Settings) -> list[str]:
    notes = []
    unclustered = sorted({pair.dataset for pair in evaluations if pair.clusters is None})
    blocked = {c["dataset"] for c in cells if c["paired"] and (c.get("n_clusters") or math.inf) < c["n"]}
    if related := [dataset for dataset in unclustered if dataset in blocked]:
        notes.append(
            f"In some channels of {join_datasets(related)}, neighbouring samples change alike, so "
            "those intervals rest on means of blocks. `compare.cluster_field` names the true unit."
        )
    if unclustered and settings.compare.cluster_field:
        notes.append(
            f"Not every description in {join_datasets(unclustered)} has the field "
            f"{settings.compare.cluster_field!r}, so those samples are not clustered."
        )
    return notes
