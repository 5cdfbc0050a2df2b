"""The fallback for a run that no known tool wrote."""

import re

from runsift.trainers import hydra, keras, lightning, mlflow, wandb
from runsift.trainers.trainer import (
    ConfigFile,
    Summary,
    Trainer,
)

# Any run may have these. The first that holds settings is its config, and nothing is added to it.
WHOLE_CONFIGS = (
    *hydra.TRAINER.config,
    *lightning.TRAINER.config,
    *wandb.TRAINER.config,
    *mlflow.TRAINER.config,
)
# Else the first of these, together with the trainer's own files.
PLAIN_CONFIGS = tuple(
    ConfigFile(re.escape(name), "json" if name.endswith(".json") else "yaml")
    for name in (
        "args.yaml",
        "config.yaml",
        "config.yml",
        "config.json",
        "args.json",
        "opt.yaml",
        "params.json",
    )
)


TRAINER = Trainer(
    name="generic",
    title="Any other",
    # These suffixes say who wrote the file, whatever wrote the curves.
    checkpoints=(*lightning.TRAINER.checkpoints, *keras.TRAINER.checkpoints),
    summary=Summary(
        files="any [format](formats.md)",
        checkpoints="a step or an epoch in the name; see [assumptions](#assumptions)",
    ),
)
