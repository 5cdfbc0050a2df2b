"""The Trainer of Hugging Face Transformers."""

import re
from pathlib import Path

from runsift.trainers.recognition import head_contains
from runsift.trainers.trainer import Boundary, Sign, Trainer

_ARGUMENTS = "args/text_summary"
_PARTS = r"(?i)runs|(tmp-)?checkpoint-\d+|(checkpoint[-_])?(best|final|last|latest)([-_](model|checkpoint))?"


def _is_no_checkpoint(folder: Path) -> bool:
    return not re.fullmatch(_PARTS, folder.name)


def _is_before_first_checkpoint(folder: Path) -> bool:
    """Until then, only the one event file under `runs` shows that this is an output folder."""
    starts = list(folder.glob("runs/*/"))
    if len(starts) != 1 or any(folder.glob("*.py")) or any(folder.glob("*.ipynb")):
        return False
    return any(head_contains(file, _ARGUMENTS) for file in starts[0].glob("*tfevents*"))


TRAINER = Trainer(
    name="huggingface",
    title="Hugging Face Trainer",
    signs=(
        Sign(r"trainer_state\.json|training_args\.bin"),
        Sign(r".*tfevents.*", contains=_ARGUMENTS),
    ),
    boundaries=(
        Boundary("run", holds=(r"(tmp-)?checkpoint-\d+/trainer_state\.json",), parts=_PARTS),
        Boundary("run", holds=(r"trainer_state\.json",), test=_is_no_checkpoint, parts=_PARTS),
        Boundary("run", holds=(r"runs/.*/.*tfevents.*",), test=_is_before_first_checkpoint, parts=_PARTS),
    ),
)
