"""TensorBoard's writers."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="tensorboard",
    title="TensorBoard",
    signs=(Sign(r".*tfevents.*|run-.*-tag-.*\.(csv|json)"),),
)
