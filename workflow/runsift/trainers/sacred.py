"""Sacred's file observer."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="sacred",
    title="Sacred",
    signs=(Sign(r"run\.json", along_with=r"metrics\.json|cout\.txt"),),
)
