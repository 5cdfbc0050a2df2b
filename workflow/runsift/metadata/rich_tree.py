"""Trees as Rich prints them, with box-drawing or ASCII branches."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

INDENT = 4
_BRANCH = re.compile(r"(?:[│┃║| ] {3}){0,64}(?:[├└┣┗╠╚][─━═]{2}|[+`|]--)(?: |$)")


@dataclass
class Branch:
    """`depth` is 1 for a child of the root. `lines` are its label's, with their padding and no guides."""

    depth: int
    lines: list[str]


def branches(lines: Iterable[str]) -> list[Branch]:
    found: list[Branch] = []
    for line in lines:
        if guides := _BRANCH.match(line):
            found.append(Branch((guides.end() + 1) // INDENT, [line[guides.end() :]]))
        elif found:
            margin = INDENT * found[-1].depth
            if not line[:margin].strip("│┃║| "):
                found[-1].lines.append(line[margin:])
    return found
