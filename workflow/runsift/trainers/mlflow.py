"""MLflow."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="mlflow",
    title="MLflow",
    signs=(Sign(r"meta\.yaml", contains="lifecycle_stage:"), Sign(r"mlflow\.db")),
    boundaries=(
        # A logged model is kept much like a run.
        Boundary("ignored", named="models/m-.*", holds=(r"meta\.yaml",)),
        Boundary("session", holds=(r"meta\.yaml", "metrics|params")),
    ),
)
