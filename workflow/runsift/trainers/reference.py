"""The manual's table of tools. `python -m runsift.trainers.reference PAGE` renews it in that page."""

import re
import sys
from dataclasses import astuple
from pathlib import Path

from runsift.trainers.registry import BUILT_IN

_HEADER = "| Tool | `trainer` | Files | Score | End | Checkpoints |\n| --- | --- | --- | --- | --- | --- |\n"


def with_table(page: str) -> str:
    rows = [(trainer.title, f"`{trainer.name}`", *astuple(trainer.summary)) for trainer in BUILT_IN]
    rows.sort(key=lambda row: (row[1] == "`generic`", row[0].lower()))
    table = _HEADER + "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(r"(?m)^\| Tool \| `trainer` .*\n(\|.*\n)*", lambda _: table, page)


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_table(path.read_text()))
