"""Ultralytics and YOLOv5."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

TRAINER = Trainer(
    name="ultralytics",
    title="Ultralytics, YOLOv5",
    signs=(
        Sign(r"results\.csv", contains=r"\A[^\n]*(train/(box|cls)_loss|metrics/(mAP|accuracy_top1))"),
        Sign(r"args\.yaml", contains=r"\nclose_mosaic:"),
        Sign(r"opt\.yaml", along_with=r"results\.(csv|txt)|hyp\.yaml"),
    ),
    boundaries=(
        # It calls a whole run `train`, which would otherwise pass for a stage of the folder above.
        Boundary(
            "run", named=r"train\d*", holds=(r"results\.csv|args\.yaml", ".*tfevents.*"), parts="weights"
        ),
        Boundary("run", holds=(r"results\.(csv|txt)", r"(args|opt)\.yaml"), parts="weights"),
    ),
)
