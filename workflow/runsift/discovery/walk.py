"""Which folders under the roots are runs."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from runsift import formats, limits
from runsift.discovery.boundaries import applies, boundaries_of
from runsift.logfiles.listing import NEVER_LOGS, printable
from runsift.problems import Problem
from runsift.trainers import Boundary, Trainer
from runsift.trainers.registry import BUILT_IN

_VERSION = re.compile(r"version_\d+")
_CHECKPOINT = re.compile(r"(tmp-)?checkpoint-\d+")
_SAVED_MODEL = re.compile(r"(checkpoint[-_])?(best|final|last|latest)([-_](model|checkpoint))?", re.I)
_PROJECT = re.compile(r"\.git|pyproject\.toml|.*\.(py|ipynb)")
_RUN_OUTPUT = re.compile(r"batch_info|checkpoints?|ckpts?|.*\.log|(config|args|hparams)\.(ya?ml|json)")
_STAGE = re.compile(r"train(ing)?|val(id(ation)?)?|eval(uation)?|test|(rank|worker|node)[-_]?\d+", re.I)
_ONE_LOGGER = re.compile(r"csv(_logs?)?|tensorboard(_logs?)?|tb(_logs?)?|vis_data", re.I)
_CURVES = re.compile(r"metrics|streams|curves|stats|history", re.I)
_ANY_LOGGER = re.compile(
    rf"(lightning_)?logs?|wandb|mlruns|mlflow|events|summar(y|ies)|{_CURVES.pattern}", re.I
)
_EVENT_FILE = re.compile(r"tfevents\.(\d+)\.(.*?)(?:\.(\d+)\.\d+)?(?:\.v2)?$")
_LIKELY_CURVES = re.compile(r"metric|log|result|hist|scalar|state|progress|train", re.I)
_MOST_FILES_TRIED = 300


@dataclass
class Found:
    runs: list[Path] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


@dataclass
class _Folder:
    """A folder with logs in it or below it."""

    path: Path
    files: list[str]
    folders: list[str]
    children: list["_Folder"] = field(default_factory=list)
    # Hydra's folder or shards: all that is below belongs to it, but for another such run.
    whole: bool = False
    has_curves: bool = False
    # One start of one logger: version_N, or a W&B or MLflow run.
    session: bool = False
    # A trainer's boundary says that it is one training.
    tool_run: bool = False

    def holders(self) -> list["_Folder"]:
        own = [self] if self.whole or self.has_curves or self.session else []
        return own + [holder for child in self.children for holder in child.holders()]

    def has(self, kind: re.Pattern[str]) -> bool:
        return any(map(kind.fullmatch, self.files + self.folders))

    def writers(self) -> list[tuple[int, str, str | None]]:
        """Start time, host and process of each event file."""
        found = filter(None, map(_EVENT_FILE.search, self.files))
        return [(int(name[1]), name[2], name[3]) for name in found]


def find_runs(
    roots: Iterable[Path], skip: Collection[Path] = (), trainers: Sequence[Trainer] = BUILT_IN
) -> Found:
    """Real paths of the runs, each once. `roots` and `skip` are real paths."""
    walker = _Walker(set(skip), boundaries_of(trainers))
    pending = sorted(roots)
    while pending:
        for top in pending:
            if tree := walker.visit(top, within_run=False, depth=0):
                walker.found.runs += _runs_in(tree)
        # Links come last, so that a run is found at its real place first.
        runs = set(walker.found.runs)
        targets = {
            link: Path(os.path.realpath(link)) for link in walker.links if runs.isdisjoint(link.parents)
        }
        pending = sorted(
            target
            for link, target in targets.items()
            if target not in link.parents and runs.isdisjoint(target.parents)
        )
        walker.links.clear()
    walker.found.runs.sort()
    return walker.found


@dataclass
class _Walker:
    seen: set[Path]
    boundaries: list[tuple[Trainer, Boundary]]
    links: list[Path] = field(default_factory=list)
    found: Found = field(default_factory=Found)

    def visit(self, path: Path, within_run: bool, depth: int) -> _Folder | None:
        if path in self.seen or depth > limits.NESTING:
            return None
        self.seen.add(path)
        try:
            with os.scandir(path) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except FileNotFoundError:
            return None
        except OSError as error:
            if not within_run:
                cause = f"Cannot list it: {error.strerror}."
                self.found.problems.append(Problem(printable(str(path)), cause, "error"))
            return None
        folders = {e.name: e for e in entries if e.name not in NEVER_LOGS and _is_folder(e)}
        files = [entry.name for entry in entries if entry.name not in folders]
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        if is_environment or (depth and "runsift-format.json" in files):
            return None
        names = [*files, *folders]
        boundary = next((boundary for _, boundary in self.boundaries if applies(boundary, path, names)), None)
        kind = boundary and boundary.kind
        if kind == "ignored":
            return None
        folder = _Folder(path, files, list(folders), whole=kind == "job")
        if not (folder.whole or within_run):
            folder.session, folder.tool_run = kind == "session", kind == "run"
            folder.has_curves = folder.tool_run or (not folder.session and _holds_curves(path, files))
        parts = boundary.parts if boundary else "(?!)"
        for name, entry in folders.items():
            if entry.is_symlink():
                self.links.append(path / name)
            elif not re.fullmatch(parts, name):
                child = self.visit(path / name, within_run or folder.whole, depth + 1)
                folder.children += [child] if child else []
        return folder if folder.whole or folder.session or folder.has_curves or folder.children else None


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def _holds_curves(path: Path, files: list[str]) -> bool:
    if "config_tree.log" in files or any("tfevents" in name for name in files):
        return True
    candidates = sorted(
        filter(formats.may_hold_logs, files), key=lambda name: not _LIKELY_CURVES.search(name)
    )
    for name in candidates[:_MOST_FILES_TRIED]:
        try:
            if (path / name).is_file() and formats.sniff(path / name) not in (None, "text"):
                return True
        except OSError:
            continue
    return False


def _runs_in(folder: _Folder) -> list[Path]:
    is_project = _is_project(folder)
    if not (
        folder.whole or folder.session or folder.has_curves or (not is_project and _is_run_around(folder))
    ):
        return [run for child in folder.children for run in _runs_in(child)]
    runs = [folder.path]
    for child in folder.children:
        if is_project or any(holder.whole for holder in child.holders()) or not _belongs_to(child, folder):
            runs += _runs_in(child)
    return runs


def _is_project(folder: _Folder) -> bool:
    """Code, beside a logger's folder that several trainings have written to."""
    if not folder.has(_PROJECT) or folder.has(_CHECKPOINT):
        return False
    # A resumed W&B run has a new folder that ends in the same id.
    return any(
        len({held.path.name.rpartition("-")[2] for held in child.holders() if held.session}) > 1
        for child in folder.children
    )


def _is_run_around(folder: _Folder) -> bool:
    """Whether a folder with no logs of its own is the run that its sub-folders' loggers wrote for."""
    names = [child.path.name for child in folder.children]
    if any(map(_CHECKPOINT.fullmatch, names)):
        return True
    if any(held.whole or held.tool_run for held in folder.holders()) or not all(map(_is_part_name, names)):
        return False
    loggers = [child for child in folder.children if _ONE_LOGGER.fullmatch(child.path.name)]
    stages = [child for child in folder.children if _STAGE.fullmatch(child.path.name) and child.has_curves]
    return (
        (not folder.has(_PROJECT) and any(_is_of_one_run(child, folder) for child in folder.children))
        or any(logger.has_curves or _is_run_around(logger) for logger in loggers)
        or (len(loggers) > 1 and all(held.session for logger in loggers for held in logger.holders()))
        or len(stages) > 1
        # Some call a whole run `train`, so a lone stage counts only for event files.
        or any(stage.writers() for stage in stages)
    )


def _is_of_one_run(logger: _Folder, around: _Folder) -> bool:
    """By its name, or by the config, text log or checkpoints beside it."""
    name = logger.path.name
    if not around.has(_RUN_OUTPUT):
        return logger.has_curves and bool(_CURVES.fullmatch(name))
    return name in ("csv", "tensorboard") or (
        bool(_ANY_LOGGER.fullmatch(name)) and (logger.has_curves or _is_run_around(logger))
    )


def _is_part_name(name: str) -> bool:
    return any(kind.fullmatch(name) for kind in (_STAGE, _ONE_LOGGER, _ANY_LOGGER, _CHECKPOINT, _VERSION))


def _belongs_to(child: _Folder, run: _Folder) -> bool:
    holders = child.holders()
    named_runs = [held for held in holders if not (held.session or _is_part_name(held.path.name))]
    if not named_runs and (child.session or _is_part_name(child.path.name)):
        return True
    named_runs = named_runs or holders
    if "trainer_state.json" in run.files or run.has(_CHECKPOINT):
        return all(held.writers() or _SAVED_MODEL.fullmatch(held.path.name) for held in named_runs)
    if _ONE_LOGGER.fullmatch(child.path.name) and len(named_runs) == 1:
        return True
    # `add_scalars` gives each line a folder of its own, written by the process that writes the run's.
    return all(
        any(
            start >= first and process == owner
            for first, *owner in run.writers()
            for start, *process in held.writers()
        )
        for held in named_runs
    )
