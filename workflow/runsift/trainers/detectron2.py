"""Detectron2."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="detectron2",
    title="Detectron2",
    signs=(Sign(r"metrics\.json", contains=r'"iteration": \d+[^\n]*"total_loss"|"(bbox|segm)/AP"'),),
)
