"""Keras: its CSVLogger, its TensorBoard callback and a saved `history`."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="keras",
    title="Keras",
    signs=(
        Sign(r"(train|validation)/.*tfevents.*", contains="epoch_loss|keras"),
        Sign(r".*\.keras"),
        Sign(r".*\.(csv|log)", contains=r"\Aepoch,([\w.]+,)*loss,([\w.]+,)*val_loss\b"),
        Sign(r".*history.*\.json", contains=r'"loss": ?[\[{]'),
    ),
)
