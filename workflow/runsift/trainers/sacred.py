"""Sacred's file observer."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="sacred",
    title="Sacred",
    signs=(Sign(r"run\.json", along_with=r"metrics\.json|cout\.txt"),),
    boundaries=(Boundary("run", holds=(r"run\.json", r"config\.json", r"metrics\.json|cout\.txt")),),
)
