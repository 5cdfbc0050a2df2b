"""Which runs can be ranked together: those with the same validation data and metrics."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from runsift.compare import logged
from runsift.compare.curve_grids import attach_curves, needs_smoothing
from runsift.compare.directions import Directions, find_directions, unknown_direction
from runsift.compare.grid import Channel
from runsift.compare.memo import Memo
from runsift.compare.names import own_name, place
from runsift.compare.primary import PrimaryMetric, choose_primary
from runsift.compare.runs import CURVES, StoredRun
from runsift.compare.samples import survey
from runsift.compare.threads import in_threads
from runsift.compare.wording import join_names
from runsift.digest import digest
from runsift.roles import role, words
from runsift.settings import Settings
from runsift.text import natural

_SETTINGS_USED = {"compare", "metrics", "shards"}
_NAMES_DATA = re.compile(
    r"(^|\.)(dataset(_?name)?|data(module)?\.(name|_target_)|env(_?id|_name)?)$|^data$", re.IGNORECASE
)


@dataclass(eq=False)
class Task:
    """`runs[0]` founded it. `keys` are the curves that score a task without shards."""

    runs: list[StoredRun]
    keys: list[str] = field(default_factory=list)
    name: str = ""
    primary: PrimaryMetric | None = None
    directions: Directions = field(init=False)
    # Why this curve is the score, if the trainer says so.
    score_source: str | None = None
    # Why this curve is the score, if runsift had to choose.
    choice_note: str | None = None
    # Validation curves of unknown direction, where the task has no other.
    passed_over: list[str] = field(default_factory=list)

    @property
    def settings(self) -> Settings:
        return self.directions.settings

    @cached_property
    def has_only_test(self) -> bool:
        """Whether a final test result scores it because there is no validation."""
        return bool(self.keys) and logged.role_of(self.runs[0], self.keys[0], self.settings).split == "test"

    @property
    def has_only_training(self) -> bool:
        """Whether a training curve scores it because there is no validation at all."""
        is_unvalidated = self.keys and self.primary and not self.primary.on_validation
        return bool(is_unvalidated and not self.passed_over and not self.has_only_test)

    @property
    def score_note(self) -> str | None:
        source = (
            self.score_source and f"The trainer selects its best model by this score ({self.score_source})."
        )
        unused = (
            self.passed_over and f"No validation scores these runs. {unknown_direction(self.passed_over)}"
        )
        return (
            " ".join(filter(None, [source, self.choice_note, unused or None, *self.directions.notes])) or None
        )

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a comparison of two of its runs takes from it."""
        primary = self.primary and (self.primary.identity, self.primary.weights.tolist(), self.primary.words)
        directions = self.directions.unknown, self.settings.model_dump(mode="json", include=_SETTINGS_USED)
        return digest(self.name, self.keys, sorted(self.datasets), self.runs[0].sharded, primary, directions)

    @property
    def datasets(self) -> set[str]:
        return set(_data(self.runs[0]))


def find_tasks(runs: list[StoredRun], settings: Settings, memo: Memo) -> list[Task]:
    """The largest first."""
    tasks: list[Task] = []
    for run in runs:
        run.split = _scored_split(run, settings)
    keys = {
        run: [] if run.sharded else logged.chosen_keys(run, settings) or logged.default_keys(run, settings)
        for run in runs
    }
    in_threads(lambda run: survey(run, settings, memo), runs, lambda run: run.sharded)

    def evidence(run: StoredRun) -> int:
        """A sort key: runs with full validations start the tasks, and the others join them."""
        if run.sharded:
            # A lone validation may have been cut off before its other data sets. A lone test is all there is.
            enough = 1 if run.split.startswith("test") else 2
            return 0 if len(run.valid.complete_steps) >= enough else 1 if run.valid.complete_steps else 2
        return 5 if not keys[run] else 0 if logged.is_validation(run, keys[run][0], settings) else 4

    for run in sorted(runs, key=evidence):
        task = next((task for task in tasks if _belongs(run, keys[run], task, settings)), None)
        if task is None and evidence(run):
            task = max(tasks, key=lambda task: _similarity(run, task, settings), default=None)
            task = task if task and _similarity(run, task, settings) else None
        if task is None and not run.sharded and not keys[run]:
            task = next((task for task in tasks if not task.keys and not task.runs[0].sharded), None)
        if task is None:
            tasks.append(Task([run], keys[run]))
        else:
            task.runs.append(run)
    tasks = _united(tasks, settings)
    for task in tasks:
        _score(task, settings, memo)
    tasks.sort(key=lambda task: (task.primary is None, -len(task.runs), natural(task.runs[0].id)))
    _name(tasks)
    return tasks


def _scored_split(run: StoredRun, settings: Settings) -> str:
    """Per-sample validation, else a validation curve, else whatever it was evaluated on."""
    kinds = {split: role(split, settings.metrics).split for split in run.grids}
    order = {"valid": 0, "test": 1, None: 2, "train": 3}
    split = min(kinds, key=lambda split: (order[kinds[split]], split != "valid", split), default=CURVES)
    if split != CURVES and (kinds[split] != "valid" or run.grids[split].complete_steps == [0]):
        # Predictions saved once tell nothing about the steps, and the curves do.
        keys = logged.default_keys(run, settings)
        if keys and logged.is_validation(run, keys[0], settings) and run.series[keys[0]]["n"] > 1:
            return CURVES
    return split


def _data(run: StoredRun) -> dict[str, dict[str, list[str]]]:
    return run.valid.names if run.sharded else {}


def _belongs(run: StoredRun, keys: list[str], task: Task, settings: Settings) -> bool:
    first = task.runs[0]
    if run.split != first.split:
        return False
    if run.sharded:
        ours, theirs = _data(run), _data(first)
        # Descriptions are known for some of a task's runs only.
        known = next((other for other in task.runs if other.contents), first)
        return ours.keys() == theirs.keys() and _same_data(run, first) and _same_data(run, known)
    return (
        bool(keys)
        and keys == task.keys
        and run.series[keys[0]]["step_unit"] == first.series[keys[0]]["step_unit"]
        and _overlap(*(logged.telling_keys(one, keys, settings) for one in (run, first))) > 0.5
        and _same_project(run, first)
    )


def _united(tasks: list[Task], settings: Settings) -> list[Task]:
    """Tasks that differ only in how much their runs log become one, scored by what all of them have."""
    united: list[Task] = []
    for task in tasks:
        for other in united:
            if keys := _shared_score(task, other, settings):
                if not other.keys == task.keys == keys:
                    other.choice_note = f"`{keys[0]}` is the score because all these runs log it."
                other.runs, other.keys = other.runs + task.runs, keys
                break
        else:
            united.append(task)
    return united


def _shared_score(task: Task, other: Task, settings: Settings) -> list[str]:
    """The validation that can score both, if there is one and their curves look alike."""
    ours, theirs = task.runs[0], other.runs[0]
    if not (task.keys and other.keys and (_same_project(ours, theirs) or _share_a_folder(task, other))):
        return []
    scored = [run for one in (task, other) for run in one.runs if one.keys[0] in run.series]
    shared = {
        key
        for key in logged.judged_keys(ours, settings)
        if logged.is_validation(ours, key, settings)
        and all(key in run.series for run in scored)
        and ours.series[key]["step_unit"] == theirs.series[key]["step_unit"]
    }
    chosen = [logged.chosen_keys(run, settings) for run in (ours, theirs)]
    # Neither the user's choice nor the trainer's is given up for a larger task.
    if not shared or chosen[0] != chosen[1] or not {*chosen[0]} <= shared:
        return []
    if not chosen[0] and not {run.conventions.score for run in scored} <= {None, *shared}:
        return []
    a, b = ({*logged.telling_keys(one.runs[0], one.keys, settings)} for one in (task, other))
    # Any two projects share a `val_loss`.
    is_telling = any("loss" not in words(key) for key in shared) or _are_versions(ours, theirs)
    is_part = (a <= b or b <= a) and is_telling
    if not (is_part or _overlap(a, b) > 0.5):
        return []
    return chosen[0] or logged.default_keys(theirs, settings, shared)


def _same_data(run: StoredRun, other: StoredRun) -> bool:
    """Whether metrics, channels, sizes and descriptions agree in each of the run's data sets."""
    for dataset, metrics in _data(run).items():
        theirs = _data(other).get(dataset, {})
        shared = metrics.keys() & theirs.keys()
        if not shared or any(sorted(metrics[metric]) != sorted(theirs[metric]) for metric in shared):
            return False
        sizes = {run.valid.sizes.get(dataset), other.valid.sizes.get(dataset)} - {None}
        contents = {run.contents.get(dataset), other.contents.get(dataset)} - {None}
        if len(sizes) > 1 or len(contents) > 1:
            return False
    return True


def _same_project(run: StoredRun, other: StoredRun) -> bool:
    """Curve names such as `val_loss` are everywhere, so configs or folders must agree too."""
    if not run.config or not other.config:
        side_by_side = run.path == other.path or run.place.parent == other.place.parent
        # A trial logged straight into the folder that holds the later runs.
        nested = run.place == other.place.parent or other.place == run.place.parent
        return side_by_side or nested or _sweep_folder(run) == _sweep_folder(other)
    named = [key for key in run.params.keys() & other.params.keys() if _NAMES_DATA.search(key)]
    same_data = all(
        run.params[key].rpartition("/")[2] == other.params[key].rpartition("/")[2] for key in named
    )
    return same_data and _overlap(run.params, other.params) >= 0.5


def _are_versions(run: StoredRun, other: StoredRun) -> bool:
    """Whether a program numbered or dated both in one folder, as it does the starts of one script."""
    is_named = own_name(run.place.name) or own_name(other.place.name)
    return run.place.parent == other.place.parent and not is_named


def _share_a_folder(task: Task, other: Task) -> bool:
    """A folder's unnamed run lies beside the other folders' runs, and beside the named ones in its own."""
    ours, theirs = ({run.path for run in one.runs if not run.config} for one in (task, other))
    return bool(ours & theirs)


def _sweep_folder(run: StoredRun) -> object:
    """The folder that holds the run's siblings, above any that only number or date them."""
    named = (folder for folder in (run.place, *run.place.parents) if own_name(folder.name))
    nearest = next(named, run.place)
    return nearest.parent


def _similarity(run: StoredRun, task: Task, settings: Settings) -> float:
    """How surely a run that stopped short of a whole validation is part of the task; 0 if it is not."""
    first = task.runs[0]
    if run.sharded:
        return float(run.split == first.split and _same_data(run, first))
    if keys := logged.default_keys(run, settings):
        if task.keys and not logged.is_validation(first, task.keys[0], settings):
            return 0
        # A run that trained far past the first validation never meant to have one.
        unit = run.series[keys[0]]["step_unit"]
        end = max((s["last_step"] or 0 for s in first.series.values() if s["step_unit"] == unit), default=0)
        validations = max((first.series[key]["n"] for key in task.keys), default=len(first.valid.steps))
        if not end or (run.series[keys[0]]["last_step"] or 0) > 2 * end / max(validations, 1):
            return 0
    if run.config and first.config:
        likeness = _overlap(run.params, first.params)
        return likeness if likeness >= 0.8 and _same_project(run, first) else 0
    own = set(logged.judged_keys(run, settings))
    return 0.5 * (bool(own) and own <= first.series.keys() and run.place.parent == first.place.parent)


def _overlap(a: Collection[str], b: Collection[str]) -> float:
    return len(set(a) & set(b)) / max(len({*a, *b}), 1)


def _score(task: Task, settings: Settings, memo: Memo) -> None:
    first = task.runs[0]

    def on_validation() -> bool:
        if first.sharded:
            return role(first.split, settings.metrics).split == "valid"
        return all(logged.is_validation(first, key, settings) for key in task.keys)

    if task.keys and not logged.chosen_keys(first, settings):
        scored = [run for run in task.runs if task.keys[0] in run.series]
        if (stated := logged.stated_score(scored, on_validation(), settings)) and stated.score:
            task.keys, task.score_source = [stated.score], stated.score_source
        notes = [task.choice_note, logged.why_these(scored, task.keys, settings)]
        task.choice_note = None if task.score_source else " ".join(filter(None, notes))
    if not first.sharded and not (task.keys and (on_validation() or logged.chosen_keys(first, settings))):
        task.passed_over = logged.unknown_validation_keys(first, settings)
    # All runs or none are smoothed, or their scores could not be compared.
    smooth = any(
        not on_validation() and needs_smoothing(run, key, settings, memo)
        for run in task.runs
        for key in task.keys[:1]
        if key in run.series
    )
    for run in task.runs:
        attach_curves(run, task.keys, smooth, settings, memo)
    task.directions = find_directions(task.runs, settings)
    for run in task.runs:
        _discard_collapsed(run, task.directions)
    whole = [run for run in task.runs if set(_data(run)) == task.datasets]
    task.primary = choose_primary(whole, task.keys, smooth, on_validation(), task.directions)


def _discard_collapsed(run: StoredRun, directions: Directions) -> None:
    """A loss that a fault has set to zero would beat every sound one."""
    grid = run.valid
    for flag in run.flags:
        if (
            flag["rule"] == "collapse"
            and flag["severity"] != "warning"
            and (flag["split"] != "test" or run.split == "test")
        ):
            channel = Channel(flag["dataset"] or "", flag["metric"] or flag["key"], flag["channel"] or "")
            if channel in grid.columns and directions.of(channel.metric) == "lower":
                run.collapsed[channel] = flag["step"]
                grid.means[grid.steps >= flag["step"], grid.columns[channel]] = math.nan


def _name(tasks: list[Task]) -> None:
    for task in tasks:
        first = task.runs[0]
        what = (
            join_names(sorted(task.datasets), "data set") if first.sharded else join_names(task.keys, "curve")
        )
        task.name = what or "no score"
    # Each qualifier goes only to the tasks that still share a name.
    for qualify in (_other_split, _sizes, lambda run: own_name(run.task_name), _folder, lambda run: run.id):
        uses = Counter(task.name for task in tasks)
        proposed = {task: f"{task.name} ({qualify(task.runs[0])})" for task in tasks}
        new_uses = Counter(proposed.values())
        for task in tasks:
            if uses[task.name] > 1 and qualify(task.runs[0]) and new_uses[proposed[task]] == 1:
                task.name = proposed[task]


def _other_split(run: StoredRun) -> str | None:
    return None if run.split in ("valid", CURVES) else run.split


def _folder(run: StoredRun) -> str | None:
    return own_name(run.place.name) or place(run.place)


def _sizes(run: StoredRun) -> str | None:
    return f"{sum(run.valid.sizes.values()):,} samples" if run.valid.sizes else None
