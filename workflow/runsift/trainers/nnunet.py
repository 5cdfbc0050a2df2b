"""nnU-Net, which prints its curves and begins a new log at each start."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

_LOG = r"training_log_\d{4}(_\d\d?){5}\.txt"

TRAINER = Trainer(
    name="nnunet",
    title="nnU-Net",
    signs=(Sign(_LOG),),
    boundaries=(Boundary("run", named=r"fold_\w+|all", holds=(_LOG,)),),
)
