"""Ray Tune and RLlib."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="ray",
    title="Ray Tune, RLlib",
    signs=(
        Sign(r"result\.json|progress\.csv", contains="training_iteration"),
        Sign(r".*tfevents.*", contains="ray/tune/"),
    ),
)
