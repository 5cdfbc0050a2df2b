"""CatBoost."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="catboost",
    title="CatBoost",
    signs=(Sign(r"learn_error\.tsv|catboost_training\.json"),),
    boundaries=(
        Boundary(
            "run", holds=(r"learn_error\.tsv|catboost_training\.json",), parts=r"learn|test\d*|tmp|fold.*"
        ),
    ),
)
