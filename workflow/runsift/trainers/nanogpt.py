"""nanoGPT, its speed runs and tutorial, and llm.c. They only print their curves."""

import re
from typing import Any

from runsift.trainers.run import TEXT_LOG, LoggedRun
from runsift.trainers.trainer import Checkpoint, Checkpoints, Curves, Length, Sign, Summary, Trainer

_LINES = (
    r"(?m)^(s:\d+ (trl|tel):|\d+ train \d+\.\d+\r?$|step:\d+/\d+ (train|val)_loss:|iter \d+: loss .*, mfu "
    r"|(step|iter) \d+: .*val loss .*\nsaving checkpoint to )"
)
# A speed run's log begins with its own source code, which saves itself like this.
_OWN_SOURCE = r"with open\(sys\.argv\[0\].*\n\s+code = f\.read\(\)"


def _parse_total(text: str) -> dict[str, Any]:
    totals = re.findall(r"(?m)^step[: ] *\d+/(\d{1,15}) (?:train_|val_|\| )", text)
    return {"steps": int(totals[-1])} if totals else {}


def _parse_saves(text: str) -> dict[str, Any]:
    found = re.findall(r"(?m)^(?:step|iter) (\d{1,15}): .*val loss .*(\nsaving checkpoint to )?", text)
    saved = [int(step) for step, saves in found if saves]
    return {"saved": saved[-1], "validated": int(found[-1][0])} if saved else {}


def _locate(run: LoggedRun, checkpoint: Checkpoint) -> None:
    """It is saved after every validation or only after the best, and the log says when."""
    saves, validation = run.read(TEXT_LOG, _parse_saves), run.curves.get("val_loss")
    # Only the start of a huge log is searched.
    if saves and validation and saves["validated"] == validation.last_step:
        checkpoint.step = saves["saved"]


TRAINER = Trainer(
    name="nanogpt",
    title="nanoGPT, llm.c",
    signs=(Sign(TEXT_LOG, contains=f"{_LINES}|{_OWN_SOURCE}"),),
    typical_key="trl",
    curves=(
        Curves("trl|train", "loss", "train"),
        Curves("tel|val", "loss", "valid"),
        # The accuracy on HellaSwag.
        Curves("hella|eval", "score", "valid"),
    ),
    lengths=(Length("step", total=lambda run: run.read(TEXT_LOG, _parse_total).get("steps")),),
    checkpoints=(Checkpoints(r"(.*/)?ckpt\.pt", holds="last", locate=_locate),),
    summary=Summary(
        files="printed lines",
        score="`val_loss`, `val` or `tel`",
        end="the total in `step:12/900`",
        checkpoints="`ckpt.pt`, by the last `saving checkpoint` line",
    ),
)
