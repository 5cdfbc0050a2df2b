"""CatBoost."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="catboost",
    title="CatBoost",
    signs=(Sign(r"learn_error\.tsv|catboost_training\.json"),),
)
