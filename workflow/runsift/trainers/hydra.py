"""Hydra, which gives each job a folder, and the per-rank shards that its Lightning template writes."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

_PARTS = r"metric|batch_info|viz.*|checkpoints|\.hydra|wandb|csv|tensorboard"

TRAINER = Trainer(
    name="hydra",
    title="Hydra",
    signs=(Sign(r"\.hydra/(config|hydra|overrides)\.yaml"), Sign(r"config_tree\.log")),
    boundaries=(
        Boundary("job", holds=(r"\.hydra",), parts=_PARTS),
        Boundary("job", holds=(r"metric/.*/(?i:step_\d+)",), parts=_PARTS),
    ),
)
