"""The parts of folder names that a person chose."""

import re
from pathlib import Path

TIME = re.compile(
    r"(?<!\d)20\d\d[-_]?[01]\d[-_]?[0-3]\d[-_T ]?[0-2]\d[-_:]?[0-5]\d([-_:]?[0-5]\d)?([-_.]\d+(?![a-z\d]))?"
)
SEED = re.compile(r"(?<![a-z])seed[-_=]?([0-9]+)", re.IGNORECASE)
_SAYS_NOTHING = re.compile(
    r"""[-_.=\d]* | (offline-)?run-(-\w{8})? | [0-9a-f-]{16,}
    | (version|run|job|trial|exp|train|predict)[-_=]?\d*
    | (multi)?runs | logs? | outputs? | results | lightning_logs | wandb | mlruns | tensorboard | csv
    | vis_data""",
    re.VERBOSE | re.IGNORECASE,
)


def own_name(name: str | None) -> str | None:
    """The name without its time; None if a program made all of it up."""
    rest = TIME.sub("", name or "")
    return None if _SAYS_NOTHING.fullmatch(rest) else rest.strip("-_. ")


def place(folder: Path) -> str | None:
    """The nearest chosen name above the folder."""
    return next(filter(None, (own_name(parent.name) for parent in folder.parents[:3])), None)


def without_seed(name: str) -> str:
    return re.sub(r"([-_ ])[-_ ]+", r"\1", SEED.sub("", name)).strip("-_ /")
