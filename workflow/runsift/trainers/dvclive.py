"""DVCLive."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="dvclive",
    title="DVCLive",
    signs=(
        Sign(r"plots/metrics/.*\.tsv"),
        Sign(r"plots/metrics/.*/.*\.tsv"),
    ),
    boundaries=(
        Boundary("session", named="dvclive", holds=("plots/metrics",)),
        Boundary("run", named="(?!dvclive$).*", holds=(r"plots/metrics/.*\.tsv",)),
        Boundary("run", named="(?!dvclive$).*", holds=(r"plots/metrics/.*/.*\.tsv",)),
    ),
)
