"""nanoGPT, its speed runs and tutorial, and llm.c. They only print their curves."""

import re
from typing import Any

from runsift.trainers.run import TEXT_LOG
from runsift.trainers.trainer import Curves, Length, Sign, Summary, Trainer

_LINES = (
    r"(?m)^(s:\d+ (trl|tel):|\d+ train \d+\.\d+\r?$|step:\d+/\d+ (train|val)_loss:|iter \d+: loss .*, mfu )"
)
# A speed run's log begins with its own source code, which saves itself like this.
_OWN_SOURCE = r"with open\(sys\.argv\[0\].*\n\s+code = f\.read\(\)"


def _parse_total(text: str) -> dict[str, Any]:
    totals = re.findall(r"(?m)^step[: ] *\d+/(\d{1,15}) (?:train_|val_|\| )", text)
    return {"steps": int(totals[-1])} if totals else {}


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
    summary=Summary(
        files="printed lines", score="`val_loss`, `val` or `tel`", end="the total in `step:12/900`"
    ),
)
