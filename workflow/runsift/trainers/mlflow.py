"""MLflow."""

from pathlib import Path

from runsift.trainers.recognition import head_contains
from runsift.trainers.trainer import Boundary, Sign, Trainer


def _is_deleted(folder: Path) -> bool:
    return head_contains(folder / "meta.yaml", r"(?m)^lifecycle_stage: deleted")


TRAINER = Trainer(
    name="mlflow",
    title="MLflow",
    signs=(Sign(r"meta\.yaml", contains="lifecycle_stage:"), Sign(r"mlflow\.db")),
    boundaries=(
        Boundary(
            "ignored",
            named="models/m-.*",
            holds=(r"meta\.yaml",),
            reason="It is a model that MLflow logged, not a run.",
        ),
        Boundary("ignored", holds=(r"meta\.yaml",), test=_is_deleted, reason="It was deleted in MLflow."),
        Boundary(
            "ignored",
            named=r"\.trash",
            holds=(r".*/meta\.yaml",),
            reason="These experiments were deleted in MLflow.",
        ),
        Boundary("session", holds=(r"meta\.yaml", "metrics|params")),
    ),
)
