"""torchrun, which keeps the console of each attempt and rank under `--log-dir`."""

from runsift.trainers.trainer import Boundary, Sign, Summary, Trainer

_CONSOLE = r"attempt_\d+/\d+/std(out|err)\.log"


TRAINER = Trainer(
    name="torchrun",
    title="torchrun",
    signs=(Sign(_CONSOLE),),
    boundaries=(Boundary("session", holds=(_CONSOLE,)),),
    summary=Summary(files="`attempt_N/RANK/stdout.log`"),
)
