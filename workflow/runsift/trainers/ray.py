"""Ray Tune and RLlib."""

from pathlib import Path

from runsift.trainers.recognition import head_contains
from runsift.trainers.trainer import Boundary, Sign, Trainer


def _is_trial(folder: Path) -> bool:
    logs = (folder / "result.json", folder / "progress.csv")
    return (folder / "params.pkl").exists() or any(head_contains(log, "training_iteration") for log in logs)


TRAINER = Trainer(
    name="ray",
    title="Ray Tune, RLlib",
    signs=(
        Sign(r"result\.json|progress\.csv", contains="training_iteration"),
        Sign(r".*tfevents.*", contains="ray/tune/"),
    ),
    boundaries=(
        Boundary("job", holds=(r"params\.(json|pkl)", r"result\.json|progress\.csv"), test=_is_trial),
    ),
)
