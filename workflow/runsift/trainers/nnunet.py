"""nnU-Net, which prints its curves and begins a new log at each start."""

from runsift.store.conventions import Ending
from runsift.trainers.run import LoggedRun
from runsift.trainers.trainer import Boundary, Checkpoints, Sign, Summary, Trainer

_LOG = r"training_log_\d{4}(_\d\d?){5}\.txt"


def _ending(run: LoggedRun) -> Ending | None:
    saved = {"checkpoint_final.pth", "model_final_checkpoint.model"} & run.files
    return Ending("finished") if saved else None


TRAINER = Trainer(
    name="nnunet",
    title="nnU-Net",
    signs=(Sign(_LOG),),
    boundaries=(Boundary("run", named=r"fold_\w+|all", holds=(_LOG,)),),
    ending=_ending,
    checkpoints=(Checkpoints(r"checkpoint_final\.pth", holds="last"),),
    summary=Summary(
        files="`training_log_*.txt`", end="`checkpoint_final.pth`", checkpoints="`checkpoint_final.pth`"
    ),
)
