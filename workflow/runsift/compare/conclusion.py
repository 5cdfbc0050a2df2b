"""The sentence that says what a comparison shows, and what it does not."""

import math

from runsift.compare.runs import Row
from runsift.compare.seeds import SeedNoise
from runsift.compare.standings import Standing
from runsift.compare.wording import percent
from runsift.text import plural


def conclude(row: Row, run: Standing, baseline: Standing, noise: SeedNoise | None, reason: str | None) -> str:
    ours, theirs = run.label, baseline.label
    if row.get("mean") is None or (noise and row["verdict"] == "not_comparable"):
        if row["n_better"] + row["n_worse"] + row["n_unclear"]:
            return (
                f"{ours} and {theirs} have no common score, so neither is better as a whole; {_cells(row)}."
            )
        reason = reason or "They have no common score."
        return f"{ours} cannot be compared with {theirs}: {reason[0].lower()}{reason[1:]}"

    when = _when(row, run.run.step_unit)
    if noise is None:
        own, other = run.run.fault_at(row["step"]), baseline.run.fault_at(row["baseline_step"])
        if row["verdict"] == "not_comparable":
            both = f"both {ours} and {theirs} have" if own == other else f"{ours} has {own} and {theirs} has"
            return f"{when}, {both} {other}, so neither can be called better."
        broken = f"it has {own}" if row["verdict"] == "worse" else f"the baseline has {other}"
        return f"{when}, {ours} is {row['verdict']} than {theirs}, because {broken}."

    if row["diff"] == 0 and not row["n_better"] + row["n_worse"]:
        return f"{when}, {ours} has the very same score as {theirs}."
    assert baseline.task.primary
    gained = baseline.task.primary.sign * row["diff"] < 0
    if not run.run.sharded:
        place = "ahead of" if gained else "behind"
        finding = f"{ours} is {place} {theirs} (score {_size(row)}, from logged means that allow no test)"
    else:
        judged = (
            f"is {row['verdict']} than" if row["verdict"] != "unclear" else "is not clearly different from"
        )
        narrowly = row["verdict"] == "unclear" and (row.get("ci_low") or 0) * (row.get("ci_high") or 0) > 0
        slight = ", too slight for the number of tests" * narrowly
        finding = f"{ours} {judged} {theirs} (score {_size(row)}{slight}; {_cells(row)})"
    broken = " and ".join(side.label for side in (run, baseline) if side.diverged)
    caveat = f"{broken} diverged" if broken else _seeds(row, noise)
    return f"{when}, {finding}; {caveat}."


def _when(row: Row, unit: str) -> str:
    ours, theirs = row["step"], row["baseline_step"]
    name = "step" if unit not in ("epoch", "row", "samples") else unit.removesuffix("s")
    if row["at"] == "best":
        return f"At their best {name}s ({ours:,} and {theirs:,}, which is optimistic)"
    return f"At {name} {ours:,}" if ours == theirs else f"At {name}s {ours:,} and {theirs:,}"


def _size(row: Row) -> str:
    def known(*names: str) -> bool:
        return all(row.get(name) is not None and math.isfinite(row[name]) for name in names)

    if known("relative_low", "relative_high"):
        value, low, high = (percent(row[name]) for name in ("relative", "relative_low", "relative_high"))
    elif known("ci_low", "ci_high"):
        value, low, high = (f"{row[name]:+.3g}" for name in ("diff", "ci_low", "ci_high"))
    else:
        return percent(row["relative"]) if known("relative") else f"{row['diff']:+.3g}"
    return f"{value}, 95% interval {low} to {high}"


def _cells(row: Row) -> str:
    total = plural(row["n_better"] + row["n_worse"] + row["n_unclear"], "channel")
    if not row["n_better"] + row["n_worse"]:
        return f"no clear difference in {total}"
    return f"{row['n_better']:,} better and {row['n_worse']:,} worse of {total}"


def _seeds(row: Row, noise: SeedNoise) -> str:
    if row["same_group"]:
        return "they differ only in seed, so this says nothing about the recipe"
    if row.get("seed_noise") is None:
        return "with one seed each, this is about two checkpoints and cannot tell whether the recipes differ"
    if verdict := row["recipe_verdict"]:
        seeds = f"over {noise.counts[0]} and {noise.counts[1]} seeds"
        if verdict == "unclear":
            return f"{seeds}, the recipes are within seed noise of each other"
        return f"{seeds}, its recipe is {verdict} beyond seed noise"
    seeds = f"the noise among {max(noise.counts)} seeds"
    if row["within_seed_noise"]:
        return f"that is within {seeds}, so it does not show that the recipes differ"
    return f"that is beyond {seeds}, though one side has a single seed"
