"""A run's best step, the checkpoint saved there, and the steps that are tied with it."""

import math
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise, takewhile
from pathlib import Path
from statistics import median

from runsift.compare.checkpoints import ONLY_WEIGHTS, CheckpointFile, checkpoint_files
from runsift.compare.inference import ALPHA
from runsift.compare.matching import EvaluationPair, compare_scores
from runsift.compare.memo import Memo
from runsift.compare.primary import PrimaryMetric
from runsift.compare.runs import Row, StoredRun
from runsift.compare.samples import pair_up, path_of, read_samples, settings_that_matter
from runsift.compare.tasks import Task
from runsift.digest import digest
from runsift.settings import Settings
from runsift.store.schemas.compare import NO_CHECKPOINT

# A checkpoint is ruined if it has lost all that the run gained after its first validation, and its score
# is worse than the best by a factor. Both depend on what the detectors found.
_LOST_IF_DIVERGED = 0.9
_FACTOR_IF_DIVERGED = 1.1
_FACTOR_IF_OVERFIT = 10
_FACTOR = {"lower": 3.0, "higher": 2.0}
# A training loss is as good as the best within so many of its usual changes from point to point.
_WITHIN_NOISE, _FEWEST_CHANGES = 3, 10


@dataclass(frozen=True)
class CheckpointChoice:
    """`peak` has the best score. `step` is the best step with a usable checkpoint, or else the peak."""

    peak: int | None = None
    step: int | None = None
    path: str | None = None
    tied: list[int] = field(default_factory=list)
    note: str | None = None
    rows: list[Row] = field(default_factory=list)


def _best_first(scores: dict[int, float], sign: int) -> list[int]:
    return sorted((s for s in scores if math.isfinite(scores[s])), key=lambda s: (sign * scores[s], s))


def peak_alone(scores: dict[int, float], sign: int) -> CheckpointChoice:
    """The best step, with no look at checkpoints or ties."""
    peak = next(iter(_best_first(scores, sign)), None)
    return CheckpointChoice(step=peak, peak=peak)


def choose(
    run: StoredRun, task: Task, scores: dict[int, float], start: float, memo: Memo
) -> CheckpointChoice:
    """`start` is the worst first score of the task's sound runs, or NaN."""
    primary = task.primary
    sign = primary.sign if primary else 1
    finite = _best_first(scores, sign)
    peak = finite[0] if finite else None
    ruined = _ruined(run, primary, {s: scores[s] for s in finite}, start) if primary and finite else set()
    by_training = task.has_only_training
    files = checkpoint_files(run, task, scores, peak, memo)
    notes = {file: file.fault or _objection(run, file, task, scores, ruined) for file in files}
    # A link moves on with the run, so the file itself is the safer one to name.
    saved: dict[int | None, CheckpointFile] = {}
    usable = [file for file in files if not notes[file]]
    for file in sorted(usable, key=lambda f: (f.is_link, -(f.step or 0) * by_training, f.path)):
        saved.setdefault(file.evaluated, file)

    candidates = [step for step in finite if step in saved] or finite
    if by_training and saved and sign > 0:
        candidates = _latest_first(candidates, scores)
    best = candidates[0] if candidates else None
    tied = _tied(run, primary, candidates, scores, task.settings, memo) if primary else []
    tied = [step for step in tied if run.sharded or step in saved]
    winner = saved.get(best) if best is not None else None
    note = None
    if files and not winner and run.is_stepless:
        note = "Its evaluation has no step, so it is not known which checkpoint was evaluated."
    elif files and not winner and scores and not task.has_only_test:
        note = _why_none(run, notes, scores, peak)
    elif task.has_only_test and winner and not winner.doubt:
        note = "Its checkpoint is the one from the end of training."
    elif by_training and winner and winner.doubt == ONLY_WEIGHTS:
        note = "It has no validation curve."
    elif by_training and winner:
        note = f"It has no validation curve, so its checkpoint is chosen by `{task.keys[0]}` in training."
    elif peak is not None and best is not None and best != peak:
        note = (
            f"{run.step_unit.capitalize()} {peak:,} scored better ({scores[peak]:.4g}), but has no usable "
            f"checkpoint. The one of {run.step_unit} {best:,} scores {scores[best]:.4g}."
        )
    note = " ".join(filter(None, [note, winner.doubt if winner else None])) or None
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
    path = str(run.path / winner.path) if winner else None
    return CheckpointChoice(peak, best, path, sorted(tied), note, rows)


def _latest_first(ranked: list[int], losses: dict[int, float]) -> list[int]:
    """Puts the last step first that only noise sets behind the best, which may be a lucky batch."""
    values = [losses[step] for step in sorted(losses) if math.isfinite(losses[step])]
    # Over a few points, the changes are the trend.
    changes = [abs(a - b) for a, b in pairwise(values[len(values) // 2 :])]
    noise = median(changes) if len(changes) >= _FEWEST_CHANGES else 0
    latest = max(step for step in ranked if losses[step] <= losses[ranked[0]] + _WITHIN_NOISE * noise)
    return [latest, *(step for step in ranked if step != latest)]


def _objection(
    run: StoredRun, file: CheckpointFile, task: Task, scores: dict[int, float], ruined: set[int]
) -> str | None:
    if task.has_only_test:
        # The weights that training ended with, and that were tested, are no choice.
        has_trained = any(curve["n"] > 1 for curve in run.series.values())
        is_tested = file.evaluated is not None and math.isfinite(scores[file.evaluated])
        is_final = is_tested and (has_trained or file.doubt == ONLY_WEIGHTS) and not run.blew_up
        return None if is_final else "The run has only a test result, by which no checkpoint is chosen."
    if task.has_only_training and file.evaluated is None:
        return "The run has no validation curve, and no training score at its step."
    if (
        not (task.has_only_training or (task.primary and task.primary.on_validation))
        or file.evaluated is None
    ):
        return "There is no complete validation at its step."
    step = file.evaluated
    if step in ruined:
        return f"It is ruined: its score is {scores[step]:.4g}, no better than at the start of training."
    what = "training score" if task.has_only_training else "validation"
    return None if math.isfinite(scores[step]) else f"Its {what} has {run.fault_at(step)}."


def _ruined(run: StoredRun, primary: PrimaryMetric, scores: dict[int, float], start: float) -> set[int]:
    """The steps at which training had undone itself. `scores` are finite, with the best first."""
    peak = next(iter(scores))
    best, first = scores[peak], scores[min(scores)]
    onsets = [found["step"] for found in run.blow_ups if found["rule"] == "divergence"]
    onset = min((step for step in onsets if step is not None), default=math.inf)
    overfits = any(finding["rule"] == "overfit" for finding in run.findings)
    usual = _FACTOR[primary.direction]

    def is_worse(score: float, than: float, factor: float) -> bool:
        return primary.sign * (score - than) > abs(than) * (
            factor - 1 if primary.sign > 0 else 1 - 1 / factor
        )

    def is_ruined(step: int, score: float) -> bool:
        if step >= onset and is_worse(score, start, usual):
            return True
        lost, factor = 1.0, _FACTOR_IF_OVERFIT if overfits else usual
        if step >= onset:
            lost, factor = _LOST_IF_DIVERGED, _FACTOR_IF_DIVERGED
        return step > peak and abs(score - best) >= lost * abs(first - best) and is_worse(score, best, factor)

    return {step for step, score in scores.items() if is_ruined(step, score)}


def _why_none(
    run: StoredRun, notes: dict[CheckpointFile, str | None], scores: dict[int, float], peak: int | None
) -> str:
    present = [file for file in notes if file.exists]
    text = f"{NO_CHECKPOINT}. Its checkpoints are gone."
    if present:
        last = max(present, key=lambda file: (file.evaluated is not None, file.evaluated, file.path))
        text = f"{NO_CHECKPOINT}. {last.path}: {notes[last]}"
    return text if peak is None else f"{text} The best {run.step_unit} was {peak:,} ({scores[peak]:.4g})."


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
    best, datasets = ranked[0], primary.datasets
    names = run.valid.names
    inputs = digest(primary.identity, names, run.descriptions_change, settings_that_matter(settings))

    def p_value(step: int) -> float:
        files = {name: [path_of(run, run.split, name, s) for s in (step, best)] for name in datasets}
        both = scores[step], scores[best]
        compute = partial(_p_value, files, names, run.descriptions_change, primary, both, settings)
        return float(memo.get_with_help(chain(*files.values()), ("tie", inputs, *both), compute))

    # The best of many steps is partly lucky. One-sided tests share the error rate, as in subset selection.
    level = min(ALPHA, 2 * ALPHA / (len(ranked) - 1))
    return list(takewhile(lambda step: p_value(step) >= level, ranked[1:]))


def _p_value(
    files: dict[str, list[Path]],
    names: dict[str, dict[str, list[str]]],
    descriptions_change: bool,
    primary: PrimaryMetric,
    scores: tuple[float, float],
    settings: Settings,
) -> float:
    """`files` holds the two steps' partitions by data set."""
    matches = []
    for dataset, paths in files.items():
        ours, theirs = (read_samples(path, tuple(settings.shards.identity)) for path in paths)
        pairing = pair_up(ours, theirs, descriptions_change)
        matches.append(
            EvaluationPair(dataset, ours, theirs, pairing, names[dataset], names[dataset], settings)
        )
    test = compare_scores(primary, matches, *scores)
    return test.p if test else math.nan
