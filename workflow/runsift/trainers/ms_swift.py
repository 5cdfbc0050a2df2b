"""ms-swift, which is built on the Hugging Face Trainer."""

import re
from dataclasses import replace
from typing import Any

from runsift.trainers import huggingface
from runsift.trainers.trainer import (
    Length,
    Sign,
)


def _parse_total(text: str) -> dict[str, Any]:
    totals = re.findall(r'"global_step/max_steps": "\d+/(\d{1,15})"', text)
    return {"steps": int(totals[-1])} if totals else {}


TRAINER = replace(
    huggingface.TRAINER,
    name="ms_swift",
    title="ms-swift",
    signs=(Sign(r"logging\.jsonl", contains=r'"global_step(/max_steps)?"'),),
    boundaries=(),
    typical_key=None,
    lengths=(
        Length("step", total=lambda run: run.read(r"(.*/)?logging\.jsonl", _parse_total).get("steps")),
        *huggingface.TRAINER.lengths,
    ),
    expects_end=True,
    summary=replace(huggingface.TRAINER.summary, files="`logging.jsonl`", end="the total in `10/100`"),
)
