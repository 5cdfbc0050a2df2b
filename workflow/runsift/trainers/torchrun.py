"""torchrun, which keeps the console of each attempt and rank under `--log-dir`."""

from runsift.trainers.trainer import Boundary, Sign, Trainer

_CONSOLE = r"attempt_\d+/\d+/std(out|err)\.log"

TRAINER = Trainer(
    name="torchrun",
    title="torchrun",
    signs=(Sign(_CONSOLE),),
    boundaries=(Boundary("session", holds=(_CONSOLE,)),),
)
