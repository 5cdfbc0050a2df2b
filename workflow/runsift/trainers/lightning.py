"""PyTorch Lightning."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="lightning",
    title="Lightning",
    signs=(
        Sign(r"hparams\.yaml", along_with=r"metrics\.csv|.*tfevents.*|.*\.ckpt"),
        Sign(r"version_\d+/(metrics\.csv|.*tfevents.*)"),
        Sign(r"epoch=\d+-step=\d+.*\.ckpt"),
    ),
    boundaries=(Boundary("session", named=r"version_\d+", holds=(".*",)),),
)
