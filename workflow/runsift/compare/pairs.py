"""One run against its baseline: the rows of `pairs`, `comparisons`, `movers` and `slices`."""

import math
from collections import Counter

from runsift.compare.baselines import Pair
from runsift.compare.cells import not_comparable
from runsift.compare.conclusion import conclude
from runsift.compare.configs import differing_keys
from runsift.compare.directions import unknown_direction
from runsift.compare.evidence import PairEvidence, gather
from runsift.compare.grid import Channel
from runsift.compare.logged import role_of
from runsift.compare.memo import Memo
from runsift.compare.runs import CURVES, Row
from runsift.compare.seeds import SeedNoise, channel_noise, score_noise, seeds_needed
from runsift.compare.standings import UNVERIFIED, Standing
from runsift.compare.steps import Steps, choose_steps

_VERDICTS = ("better", "worse", "unclear", "not_comparable")


def change(value: float, baseline: float) -> Row:
    diff = value - baseline
    return {
        "mean": value,
        "baseline_mean": baseline,
        "diff": diff,
        "relative": diff / abs(baseline) if baseline else None,
    }


def compare_pair(pair: Pair, recipes: Row | None, memo: Memo) -> dict[str, list[Row]]:
    """Rows by table, without the columns that name the pair. `recipes` is its row of `recipe_pairs`."""
    run, baseline = pair.standing, pair.baseline.standing
    steps = choose_steps(run, baseline, pair.at)
    if obstacle := _obstacle(run, baseline, steps):
        steps = Steps(pair.at, {}, [])
    scored = steps.by_split.get(run.run.split)
    scores = None
    if scored and run.task is baseline.task and scored[0] in run.scores and scored[1] in baseline.scores:
        scores = run.scores[scored[0]], baseline.scores[scored[1]]
    finite = scores if scores and all(map(math.isfinite, scores)) else None

    found = _evidence(run, baseline, steps, finite, memo)
    cells = _refused_cells(run, obstacle) if obstacle else found["comparisons"]
    _add_seed_noise(cells, run, baseline, steps)
    counts = Counter(cell["verdict"] for cell in cells)
    shown = next(iter(steps.by_split.values()), (None, None))
    row: Row = {
        **(found["score"] or {}),
        **(change(*scores) if scores else {}),
        **{f"n_{verdict}": counts[verdict] for verdict in _VERDICTS},
        "at": steps.at,
        "step": shown[0],
        "baseline_step": shown[1],
        "same_group": run.group is baseline.group,
        "baseline_reason": pair.baseline.sentence,
        "notes": steps.notes + found["notes"] + [UNVERIFIED] * bool(scored and run.is_unverified),
        "differing_keys": differing_keys([run.recipe, baseline.recipe]),
    }
    if not found["score"]:
        row["verdict"] = _untested_verdict(run, baseline, scores, counts["not_comparable"] < len(cells))
    if row["verdict"] == "unclear" and not run.task.primary and run.task.directions.unknown:
        row["withheld"] = unknown_direction(run.task.directions.unknown)
    noise = score_noise(run, baseline, scored) if scored and finite else None
    if run.diverged or baseline.diverged or row["verdict"] == "not_comparable":
        recipes = None
    if noise:
        row |= _seed_columns(row, noise, recipes)
    reason = obstacle or next((c["reason"] for c in cells if c["verdict"] == "not_comparable"), None)
    row["conclusion"] = conclude(row, run, baseline, noise, recipes, reason)
    return {"pairs": [row], "comparisons": cells, "movers": found["movers"], "slices": found["slices"]}


def _evidence(
    run: Standing, baseline: Standing, steps: Steps, scores: tuple[float, float] | None, memo: Memo
) -> PairEvidence:
    """The tests of their per-sample values, and the differences of the curves that score them."""
    sampled = {split: at for split, at in steps.by_split.items() if split != CURVES}
    primary = baseline.task.primary if run.run.sharded else None
    found = gather(run.run, baseline.run, sampled, primary, scores, run.task.settings, memo)
    if at := steps.by_split.get(CURVES):
        found["comparisons"] = _curve_cells(run, baseline, at) + found["comparisons"]
    if at := steps.by_split.get(run.run.split):
        _refuse_collapsed(found["comparisons"], run, at[0])
        _refuse_collapsed(found["comparisons"], baseline, at[1])
    return found


def _untested_verdict(
    run: Standing, baseline: Standing, scores: tuple[float, float] | None, any_comparable: bool
) -> str:
    if scores is None:
        unscored = run.task is baseline.task and not run.task.primary
        return "unclear" if unscored and any_comparable else "not_comparable"
    ours, theirs = map(math.isfinite, scores)
    if ours and theirs:
        return "not_comparable" if run.run.sharded else "unclear"
    return "better" if ours else "worse" if theirs else "not_comparable"


def _seed_columns(row: Row, noise: SeedNoise, recipes: Row | None) -> Row:
    columns: Row = {}
    if math.isfinite(noise.limit):
        columns |= {"seed_noise": noise.limit, "within_seed_noise": abs(row["diff"]) <= noise.limit}
    if recipes:
        columns |= {"recipe_verdict": recipes["verdict"], "seeds_needed": recipes.get("seeds_needed")}
    elif not row["same_group"]:
        columns["seeds_needed"] = seeds_needed(row["diff"], noise.std)
    return columns


def _obstacle(run: Standing, baseline: Standing, steps: Steps) -> str | None:
    for who, standing in (("It", run), ("The baseline", baseline)):
        if not any(grid.complete_steps for grid in standing.run.grids.values()):
            return f"{who} has no complete evaluation."
    if run.task is not baseline.task and not (run.task.datasets & baseline.task.datasets):
        if run.run.sharded and baseline.run.sharded:
            return "It was evaluated on other data sets."
        return "It belongs to another task: its curves, config or folder are unlike the baseline's."
    if run.run.sharded != baseline.run.sharded:
        return "Only one of them has per-sample values."
    return None if steps.by_split else "They have no split in common."


def _refused_cells(run: Standing, reason: str) -> list[Row]:
    if not run.run.sharded:
        refusal: Row = {"paired": False, "verdict": "not_comparable", "reason": reason}
        return [{"key": key, "metric": key, **refusal} for key in run.task.keys] or [refusal]
    return [
        row | {"split": split, "dataset": dataset}
        for split, grid in sorted(run.run.grids.items())
        for dataset, names in grid.names.items()
        for row in not_comparable(names, reason)
    ]


def _curve_cells(run: Standing, baseline: Standing, steps: tuple[int, int]) -> list[Row]:
    channels = run.run.valid.channels
    ours, theirs = (
        run.run.valid.at(steps[0], channels).tolist(),
        baseline.run.valid.at(steps[1], channels).tolist(),
    )
    return [
        {
            "split": role_of(run.run, channel.metric, run.task.settings).split,
            "metric": channel.metric,
            "key": channel.metric,
            "direction": run.task.directions.of(channel.metric),
            "step": steps[0],
            "baseline_step": steps[1],
            "paired": False,
            **change(value, other),
            "verdict": "unclear",
            "reason": "A curve holds only means, so there is no interval.",
        }
        for channel, value, other in zip(channels, ours, theirs, strict=True)
        if math.isfinite(value) and math.isfinite(other)
    ]


def _refuse_collapsed(cells: list[Row], side: Standing, step: int) -> None:
    collapsed = {(side.run.split, *channel) for channel, onset in side.run.collapsed.items() if onset <= step}
    for cell in cells if collapsed else []:
        if tuple(map(cell.get, ("split", "dataset", "metric", "channel"))) in collapsed:
            reason = f"It collapsed to zero in {side.label}, which looks like a fault."
            cell |= {"verdict": "not_comparable", "reason": reason, "p_adjusted": None}


def _add_seed_noise(cells: list[Row], run: Standing, baseline: Standing, steps: Steps) -> None:
    for cell in cells:
        cell["optimistic"] = steps.at == "best" and bool(
            cell.get("key") or cell.get("split") == run.run.split
        )
    for split, at in steps.by_split.items():
        own = [
            c
            for c in cells
            if c.get("diff") is not None and (CURVES if c.get("key") else c["split"]) == split
        ]
        if own and len(run.group) + len(baseline.group) > 2:
            channels = [Channel(c.get("dataset", ""), c["metric"], c.get("channel", "")) for c in own]
            for cell, noise in zip(
                own, channel_noise(run, baseline, at, split, channels).tolist(), strict=True
            ):
                if math.isfinite(noise):
                    cell["seed_noise"] = noise
                    cell["within_seed_noise"] = abs(cell["diff"]) <= noise
