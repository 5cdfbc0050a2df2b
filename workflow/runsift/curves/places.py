"""What a file's path says about its curves: which series, which process, and which came first."""

import re
from typing import NamedTuple

from runsift.formats import PRINTED
from runsift.formats.tabular.names import exported_tag
from runsift.text import natural

_ROTATED = re.compile(
    r"(?P<name>.+?)(?:\.(?P<number>\d{1,3})|[.-](?P<date>\d{4}-?\d\d-?\d\d[-_\d]*))(?:\.gz)?"
)
_RANK = re.compile(r"(?<![a-z])(?:global_|local_)?rank[-_=]?\d+")
_PROCESS = re.compile(
    rf"{_RANK.pattern}|(?<![a-z])(?:(?:worker|gpu|node|process|proc)[-_]?\d+|worker[-_][a-z]\b)"
)
# These tell one start or copy from the next, and never one series from another.
_OCCASION = re.compile(
    r"(?:offline-)?run-\d{8}_\d{6}-\w+|[0-9a-f]{32}"
    r"|(?<![a-z])(?:version|checkpoint|part|attempt|retry|restart|resume|job|session|start)[-_]?\d+"
    r"|(?<![a-z])(?:resumed?|restart(?:ed)?|continued)(?![a-z])"
    r"|(?<!\d)(?:20\d\d-?\d\d-?\d\d(?:[-_t ]\d\d(?:[-_:]?\d\d){1,2})?|\d\d-\d\d-\d\d|\d{9,})(?:[-.]\d+)?",
    re.IGNORECASE,
)
_LOGGER_FOLDER = re.compile(r"(?:csv|tensorboard|tb|wandb|lightning)(?:_logs?)?|logs?|checkpoints|vis_data")
_GENERIC = re.compile(
    r"(?<![a-z])(?:metrics?|logs?|history|results?|scalars|stats|progress|curves?|run|trainer)(?![a-z])",
    re.IGNORECASE,
)
_STAGE = re.compile(
    r"(?<![A-Za-z])(?i:train(?:ing)?|val(?:id(?:ation)?)?|eval(?:uation)?|test(?:ing)?)(?![a-z])"
)
TABLES = ("csv", "jsonl", "json", "parquet")


class Origin(NamedTuple):
    # The folders, and a table's name, that can tell two series of one name apart.
    scope: tuple[str, ...]
    # The rank or worker that wrote the file, if its path names one.
    process: str


def place_of(source: str, format: str) -> Origin:
    *names, file = unrotated(source).split("/")
    if format == PRINTED:
        # A job's output, a logger's copy of it and the trainer's own log lie in different folders.
        stage = stage_in(file) if names_evaluation(file) and "train" not in file.lower() else None
        return Origin((stage,) if stage else (), "/".join(_PROCESS.findall(source.lower())))
    if format == "mlflow" and "metrics" in names:
        # The two folders above are the ids of the experiment and the run; those below are part of the key.
        names = names[: max(names.index("metrics") - 2, 0)]
    names = [name for name in names if not _LOGGER_FOLDER.fullmatch(name.lower())]
    if format in TABLES:
        # Downloads from TensorBoard are named after the run, and then after the key.
        names.append(file.partition("-tag-")[0] if exported_tag(file) else file.rpartition(".")[0] or file)
    # An event file's name holds the host's, which may look like a worker's.
    processes = _PROCESS.findall("/".join(names).lower()) or _RANK.findall(file.lower())
    without = re.compile(_PROCESS.pattern, re.IGNORECASE)
    scope = [_tidy(without.sub("", _OCCASION.sub("", name))) for name in names]
    kept = [name for name in scope[:-1] if name] + [n for n in scope[-1:] if n or format in TABLES]
    return Origin(tuple(kept), "/".join(processes))


def oldest_first(source: str) -> tuple[object, ...]:
    """A sort key: `version_9` before `version_10`, and `train.log.2`, `train.log.1`, `train.log`."""
    rotated = _rotation(source)
    age = (1, "") if rotated is None else (-int(rotated["number"] or 0), rotated["date"] or "")
    return natural(unrotated(source)), age, source


def stage_in(text: str) -> str | None:
    stages = _STAGE.findall(text)
    return stages[-1] if stages else None


def names_evaluation(text: str) -> bool:
    return any(not stage.lower().startswith("train") for stage in _STAGE.findall(text))


def is_stage(text: str) -> bool:
    return bool(_STAGE.fullmatch(text))


def without_generic(name: str) -> str:
    """`val_metrics` gives `val`."""
    return _tidy(_GENERIC.sub("", name))


def subject(name: str) -> str:
    """What is left of a name without its stage and the words that any log has: `OCEAN` of `val_OCEAN_log`."""
    return _tidy(_STAGE.sub("", _GENERIC.sub("", name)))


def _rotation(source: str) -> re.Match[str] | None:
    return None if "tfevents" in source else _ROTATED.fullmatch(source)


def unrotated(source: str) -> str:
    rotated = _rotation(source)
    return rotated["name"] if rotated else source


def _tidy(name: str) -> str:
    return name.strip("-_. ")
