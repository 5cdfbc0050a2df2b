"""Weights & Biases."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="wandb",
    title="W&B",
    signs=(Sign(r".*\.wandb|wandb-history\.jsonl|wandb_export_.*\.csv"),),
    boundaries=(
        Boundary("session", holds=(r".*\.wandb|wandb-history\.jsonl",)),
        Boundary("session", named=r"(offline-|dry)?run-\d{8}_\d{6}-\w+", holds=(r"files/output\.log",)),
    ),
)
