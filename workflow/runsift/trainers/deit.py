"""DeiT and the scripts that grew from it, such as MAE and DETR."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="deit",
    title="DeiT, MAE, DETR",
    signs=(Sign(r".*\.(txt|log|jsonl?)", contains=r'\{"train_lr": [^\n]*"epoch": '),),
)
