"""The fallback for a run that no known tool wrote."""

from runsift.trainers.trainer import Trainer

TRAINER = Trainer(
    name="generic",
    title="Any other",
)
