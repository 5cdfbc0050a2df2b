"""Detectron2."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="detectron2",
    title="Detectron2",
    signs=(Sign(r"metrics\.json", contains=r'"iteration": \d+[^\n]*"total_loss"|"(bbox|segm)/AP"'),),
    boundaries=(
        Boundary(
            "run",
            holds=(r"metrics\.json", r"last_checkpoint|inference|log\.txt\.rank\d+"),
            parts="inference.*",
        ),
    ),
)
