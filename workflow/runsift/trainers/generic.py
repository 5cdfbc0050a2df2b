"""The fallback for a run that no known tool wrote."""

import re
from typing import Any

from runsift.trainers import hydra, keras, lightning, mlflow, wandb
from runsift.trainers.run import TEXT_LOG, LoggedRun
from runsift.trainers.trainer import (
    ConfigFile,
    Length,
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


def _parse_epochs(text: str) -> dict[str, Any]:
    """Counted from 0, a total such as the 24 in `Epoch 0/24` may or may not be the last epoch."""
    found = re.findall(r"(?m)\b[Ee]poch:? ?\[?(\d{1,9}) ?/ ?(\d{1,9})\b", text)
    return {"epochs": int(found[-1][1])} if found and all(int(epoch) for epoch, _ in found) else {}


def _printed_epochs(run: LoggedRun) -> float | None:
    return run.read(TEXT_LOG, _parse_epochs).get("epochs") if run.span("epoch") else None


TRAINER = Trainer(
    name="generic",
    title="Any other",
    lengths=(Length("epoch", total=_printed_epochs),),
    # These suffixes say who wrote the file, whatever wrote the curves.
    checkpoints=(*lightning.TRAINER.checkpoints, *keras.TRAINER.checkpoints),
    summary=Summary(
        files="any [format](formats.md)",
        end="the total in a printed `Epoch 3/10`",
        checkpoints="a step or an epoch in the name; see [assumptions](#assumptions)",
    ),
)
