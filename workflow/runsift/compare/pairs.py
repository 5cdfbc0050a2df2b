"""One run against its baseline: the rows of `pairs`, `comparisons`, `movers` and `slices`."""

import math
from collections import Counter

from runsift.compare.baselines import Pair
from runsift.compare.cells import not_comparable
from runsift.compare.conclusion import conclude
from runsift.compare.configs import differing_keys
from runsift.compare.evidence import gather
from runsift.compare.grid import Channel
from runsift.compare.logged import role_of
from runsift.compare.memo import Memo
from runsift.compare.primary import direction_of
from runsift.compare.runs import Row
from runsift.compare.seeds import channel_noise, recipe_verdict, score_noise
from runsift.compare.standings import UNVERIFIED, Standing
from runsift.compare.steps import Steps, choose_steps
from runsift.settings import Settings

_VERDICTS = ("better", "worse", "unclear", "not_comparable")


def change(value: float, baseline: float) -> Row:
    diff = value - baseline
    return {
        "mean": value,
        "baseline_mean": baseline,
        "diff": diff,
        "relative": diff / abs(baseline) if baseline else None,
    }


def compare_pair(pair: Pair, settings: Settings, memo: Memo) -> dict[str, list[Row]]:
    """Rows by table, without the columns that name the pair."""
    run, baseline = pair.standing, pair.baseline.standing
    steps = choose_steps(run, baseline, pair.at)
    obstacle = _obstacle(run, baseline, steps)
    if obstacle:
        steps = Steps(pair.at, {}, [])
    valid = steps.by_split.get("valid")
    primary = baseline.task.primary
    scores = None
    if valid and run.task is baseline.task and valid[0] in run.scores and valid[1] in baseline.scores:
        scores = run.scores[valid[0]], baseline.scores[valid[1]]
    finite = scores if scores and all(map(math.isfinite, scores)) else None

    found: Row = {"comparisons": [], "movers": [], "slices": [], "notes": [], "score": None}
    if obstacle:
        found["comparisons"] = _refused_cells(run, obstacle)
    elif run.run.sharded:
        found = gather(run.run, baseline.run, steps.by_split, primary, finite, settings, memo)
    elif valid:
        found["comparisons"] = _curve_cells(run, baseline, valid, settings)
    cells = found["comparisons"]
    if valid:
        _withhold_verdicts(cells, run, valid[0])
        _withhold_verdicts(cells, baseline, valid[1])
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
        "notes": steps.notes + found["notes"] + [UNVERIFIED] * bool(valid and run.is_unverified),
        "differing_keys": differing_keys([run.recipe, baseline.recipe]),
    }
    if scores and not finite:
        ours, theirs = map(math.isfinite, scores)
        row["verdict"] = "better" if ours else "worse" if theirs else "not_comparable"
    elif not found["score"]:
        unscored = run.task is baseline.task and not primary and counts["not_comparable"] < len(cells)
        row["verdict"] = "unclear" if unscored or (scores and not run.run.sharded) else "not_comparable"
    noise = score_noise(run, baseline, valid) if valid and finite else None
    if noise and math.isfinite(noise.single[0]):
        row["seed_noise"] = float(noise.single[0])
        row["within_seed_noise"] = abs(row["diff"]) <= row["seed_noise"]
        if row["verdict"] != "not_comparable":
            row["recipe_verdict"] = recipe_verdict(run, baseline, noise)
    reason = obstacle or next((c["reason"] for c in cells if c["verdict"] == "not_comparable"), None)
    row["conclusion"] = conclude(row, run, baseline, noise, reason)
    return {"pairs": [row], "comparisons": cells, "movers": found["movers"], "slices": found["slices"]}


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


def _curve_cells(run: Standing, baseline: Standing, steps: tuple[int, int], settings: Settings) -> list[Row]:
    channels = run.run.valid.channels
    ours, theirs = (
        run.run.valid.at(steps[0], channels).tolist(),
        baseline.run.valid.at(steps[1], channels).tolist(),
    )
    return [
        {
            "split": role_of(run.run, channel.metric, settings).split,
            "metric": channel.metric,
            "key": channel.metric,
            "direction": direction_of(channel.metric, settings),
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


def _withhold_verdicts(cells: list[Row], side: Standing, step: int) -> None:
    collapsed = {("valid", *channel) for channel, onset in side.run.collapsed.items() if onset <= step}
    for cell in cells if collapsed else []:
        if tuple(map(cell.get, ("split", "dataset", "metric", "channel"))) in collapsed:
            reason = f"It collapsed to zero in {side.label}, which looks like a fault."
            cell |= {"verdict": "not_comparable", "reason": reason, "p_adjusted": None}


def _add_seed_noise(cells: list[Row], run: Standing, baseline: Standing, steps: Steps) -> None:
    for cell in cells:
        cell["optimistic"] = steps.at == "best" and bool(cell.get("key") or cell.get("split") == "valid")
    for split, at in steps.by_split.items():
        own = [c for c in cells if c.get("diff") is not None and (c.get("key") or c["split"] == split)]
        if own and len(run.group) + len(baseline.group) > 2:
            channels = [Channel(c.get("dataset", ""), c["metric"], c.get("channel", "")) for c in own]
            for cell, noise in zip(
                own, channel_noise(run, baseline, at, split, channels).tolist(), strict=True
            ):
                if math.isfinite(noise):
                    cell["seed_noise"] = noise
                    cell["within_seed_noise"] = abs(cell["diff"]) <= noise
