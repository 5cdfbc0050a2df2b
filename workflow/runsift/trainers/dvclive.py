"""DVCLive."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="dvclive",
    title="DVCLive",
    signs=(
        Sign(r"plots/metrics/.*\.tsv"),
        Sign(r"plots/metrics/.*/.*\.tsv"),
    ),
)
