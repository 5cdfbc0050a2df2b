"""A run's best step, the checkpoint saved there, and the steps that are tied with it."""

import math
from dataclasses import dataclass, field
from itertools import takewhile

from runsift.compare.checkpoints import CheckpointFile, checkpoint_files
from runsift.compare.inference import ALPHA
from runsift.compare.matching import EvaluationPair, compare_scores
from runsift.compare.memo import Memo
from runsift.compare.primary import PrimaryMetric
from runsift.compare.runs import Row, StoredRun
from runsift.compare.samples import pair_up, path_of, read_samples, settings_that_matter
from runsift.digest import digest
from runsift.settings import Settings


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
    files = checkpoint_files(run, scores)
    notes = {file: file.fault or _objection(run, file, primary, scores) for file in files}
    # A link moves on with the run, so the file itself is the safer one to name.
    fit = sorted((file for file in files if not notes[file]), key=lambda f: (f.is_link, f.path))
    saved: dict[int | None, CheckpointFile] = {}
    for file in fit:
        saved.setdefault(file.evaluated, file)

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
        gone = not any(file.exists for file in files)
        note = (
            "Its checkpoints are gone."
            if gone
            else "No checkpoint belongs to a step that can be recommended."
        )
    rows = [
        {
            "run": run.id,
            "step": file.step if file.step is not None else file.evaluated,
            "path": str(run.path / file.path),
            "best": file is winner,
            "tied": not notes[file] and file.evaluated in (best, *tied),
            "score": None if file.outdated or file.evaluated is None else scores[file.evaluated],
            "exists": file.exists,
            "note": notes[file],
        }
        for file in files
    ]
    return CheckpointChoice(best, str(run.path / winner.path) if winner else None, sorted(tied), note, rows)


def _objection(
    run: StoredRun, file: CheckpointFile, primary: PrimaryMetric | None, scores: dict[int, float]
) -> str | None:
    if not primary or not primary.on_validation or file.evaluated is None:
        return "There is no complete validation at its step."
    step = file.evaluated
    return None if math.isfinite(scores[step]) else f"Its validation has {run.fault_at(step)}."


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
