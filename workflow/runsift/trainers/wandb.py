"""Weights & Biases."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="wandb",
    title="W&B",
    signs=(Sign(r".*\.wandb|wandb-history\.jsonl|wandb_export_.*\.csv"),),
    boundaries=(Boundary("session", holds=(r".*\.wandb",)),),
)
