"""MMEngine and its forerunner mmcv."""

from pathlib import Path

from runsift.trainers.trainer import Boundary, Sign, Trainer

_START = r"\d{8}_\d{6}"


def _is_work_dir(folder: Path) -> bool:
    """People also collect the dated folders of several experiments in one place."""
    entries = list(folder.iterdir())
    configs = [entry for entry in entries if entry.suffix == ".py"]
    if len(configs) > 1:
        return False
    has_weights = any(entry.suffix == ".pth" or entry.name == "last_checkpoint" for entry in entries)
    return bool(configs) or has_weights or sum(entry.is_dir() for entry in entries) == 1


TRAINER = Trainer(
    name="mmengine",
    title="MMEngine, mmcv",
    signs=(
        Sign(r"vis_data/.*\.json|.*\.log\.json"),
        Sign(r"scalars\.json", contains='"data_time"'),
    ),
    boundaries=(
        # Each start has a dated folder. The config and the checkpoints are in the folder above.
        Boundary("run", holds=(f"{_START}/vis_data",), test=_is_work_dir, parts=_START),
        Boundary("session", named=_START, holds=("vis_data",)),
    ),
)
