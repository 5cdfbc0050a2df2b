"""timm's training script."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="timm",
    title="timm",
    signs=(Sign(r"summary.*\.csv", contains=r"\Aepoch,train_loss,eval_loss"),),
)
