"""A run's best step, the checkpoint saved there, and the steps that are tied with it."""

import math
import re
from dataclasses import dataclass, field
from itertools import takewhile

import polars as pl

from runsift.compare.inference import ALPHA
from runsift.compare.matching import EvaluationPair, compare_scores
from runsift.compare.memo import Memo
from runsift.compare.primary import PrimaryMetric
from runsift.compare.runs import Row, StoredRun
from runsift.compare.samples import pair_up, path_of, read_samples, settings_that_matter
from runsift.digest import digest
from runsift.settings import Settings

_VERSION = re.compile(r"-v([0-9]{1,6})(?=\.ckpt$)")


@dataclass(frozen=True)
class CheckpointChoice:
    step: int | None = None
    path: str | None = None
    tied: list[int] = field(default_factory=list)
    note: str | None = None
    rows: list[Row] = field(default_factory=list)


def choose(
    run: StoredRun, primary: PrimaryMetric | None, scores: dict[int, float], settings: Settings, memo: Memo
) -> CheckpointChoice:
    files = run.store.read("checkpoint_files").to_dicts()
    outdated = _outdated(run, files, scores)
    for file in files:
        file["evaluated"] = _evaluated_step(run, file, scores)
        file["note"] = _objection(run, file, primary, scores, file["path"] in outdated)
    # A link moves on with the run, so the file itself is the safer one to name.
    fit = sorted((file for file in files if not file["note"]), key=lambda f: (bool(f["link_to"]), f["path"]))
    saved: dict[int, Row] = {}
    for file in fit:
        saved.setdefault(file["evaluated"], file)

    sign = primary.sign if primary else 1
    finite = sorted((s for s in scores if math.isfinite(scores[s])), key=lambda s: (sign * scores[s], s))
    candidates = [step for step in finite if step in saved] or finite
    best = candidates[0] if candidates else None
    tied = _tied(run, primary, candidates, scores, settings, memo) if primary else []
    tied = [step for step in tied if run.sharded or step in saved]
    winner = saved.get(best) if best is not None else None
    note = None
    if finite and best != finite[0]:
        note = f"Step {finite[0]:,} scored better ({scores[finite[0]]:.4g}), but has no checkpoint."
    elif finite and files and not winner:
        gone = not any(file["exists"] for file in files)
        note = (
            "Its checkpoints are gone."
            if gone
            else "No checkpoint belongs to a step that can be recommended."
        )
    rows = [
        {
            "run": run.id,
            "step": file["step"] if file["step"] is not None else file["evaluated"],
            "path": str(run.path / file["path"]),
            "best": file is winner,
            "tied": not file["note"] and file["evaluated"] in (best, *tied),
            "score": None if file["path"] in outdated else scores.get(file["evaluated"]),
            "exists": file["exists"],
            "note": file["note"],
        }
        for file in files
    ]
    return CheckpointChoice(
        best, str(run.path / winner["path"]) if winner else None, sorted(tied), note, rows
    )


def _objection(
    run: StoredRun, file: Row, primary: PrimaryMetric | None, scores: dict[int, float], outdated: bool
) -> str | None:
    if not file["exists"]:
        return "The file is gone."
    if outdated:
        return "The run passed this step more than once, and the evaluation is of another pass."
    if file["step"] is None and file["epoch"] is None:
        return "Its name does not tell its step."
    if not primary or not primary.on_validation or file["evaluated"] is None:
        return "There is no complete validation at its step."
    step = file["evaluated"]
    return None if math.isfinite(scores[step]) else f"Its validation has {run.fault_at(step)}."


def _evaluated_step(run: StoredRun, file: Row, scores: dict[int, float]) -> int | None:
    step, epoch, path = file["step"], file["epoch"], file["path"]
    if run.sharded:
        options = [step]
    elif run.step_unit == "epoch":
        # Keras counts epochs from 1 in file names, and from 0 in its logs.
        options = [epoch - (path.endswith((".keras", ".h5")) and 0 in scores)] if epoch is not None else []
    elif step is None:
        options = [run.epoch_ends.get(epoch)] if path.endswith(".ckpt") else []
    elif run.step_unit == "step":
        # Lightning logs the validation of checkpoint 40 at step 39.
        options = [step - 1, step] if path.endswith(".ckpt") else [step]
    else:
        options = []
    return next((option for option in options if option in scores), None)


def _outdated(run: StoredRun, files: list[Row], scores: dict[int, float]) -> set[str]:
    """Lightning saves `step_120-v1.ckpt` when a resumed run reaches `step_120.ckpt` again."""
    versions: dict[str, list[tuple[int, Row]]] = {}
    for file in files:
        if not file["link_to"]:
            found = _VERSION.search(file["path"])
            versions.setdefault(_VERSION.sub("", file["path"]), []).append(
                (int(found[1]) if found else 0, file)
            )
    outdated = set()
    for twins in versions.values():
        paths = [file["path"] for _, file in sorted(twins, key=lambda twin: twin[0])]
        step = twins[0][1]["step"]
        if len(paths) > 1 and step is not None:
            paths.pop(-2 if run.sharded and step in scores and _last_pass_unused(run, step) else -1)
            outdated.update(paths)
    return outdated | {file["path"] for file in files if file["link_to"] in outdated}


def _last_pass_unused(run: StoredRun, step: int) -> bool:
    """True if a later pass was cut short, so that the store holds on to an earlier one."""
    lines = run.store.scan_samples("valid", run.valid.channels[0].dataset, step).filter(pl.col("rank") == 0)
    return bool(lines.select(pl.col("status").sort_by("line").last() == "superseded").collect().item())


def _tied(
    run: StoredRun,
    primary: PrimaryMetric,
    ranked: list[int],
    scores: dict[int, float],
    settings: Settings,
    memo: Memo,
) -> list[int]:
    """From the second best downwards, until a step is clearly worse than the best."""
    if not run.sharded or len(ranked) < 2:
        return [step for step in ranked[1:] if scores[step] == scores[ranked[0]]]
    best, datasets = ranked[0], sorted({channel.dataset for channel in primary.channels})
    names = run.valid.names
    inputs = digest(primary.identity, names, run.descriptions_change, settings_that_matter(settings))

    def p_value(step: int) -> float:
        def compute() -> float:
            matches = []
            for dataset in datasets:
                fields = tuple(settings.shards.identity)
                ours, theirs = (read_samples(path_of(run, "valid", dataset, s), fields) for s in (step, best))
                pairing = pair_up(ours, theirs, run.descriptions_change)
                matches.append(
                    EvaluationPair(dataset, ours, theirs, pairing, names[dataset], names[dataset], settings)
                )
            test = compare_scores(primary, matches, scores[step], scores[best])
            return test.p if test else math.nan

        files = [path_of(run, "valid", dataset, s) for s in (step, best) for dataset in datasets]
        return float(memo.get(files, ("tie", inputs, scores[step], scores[best]), compute))

    # The best of many steps is partly lucky. One-sided tests share the error rate, as in subset selection.
    level = min(ALPHA, 2 * ALPHA / (len(ranked) - 1))
    return list(takewhile(lambda step: p_value(step) >= level, ranked[1:]))
