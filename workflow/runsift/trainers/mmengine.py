"""MMEngine and its forerunner mmcv."""

from runsift.trainers.trainer import Sign, Trainer

TRAINER = Trainer(
    name="mmengine",
    title="MMEngine, mmcv",
    signs=(
        Sign(r"vis_data/.*\.json|.*\.log\.json"),
        Sign(r"scalars\.json", contains='"data_time"'),
    ),
)
