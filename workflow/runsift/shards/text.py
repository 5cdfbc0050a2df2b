"""Shards as text: whole lines, and the headings in `batch_info`."""

import re

from runsift import limits
from runsift.logfiles.text import decode
from runsift.problems import InputError

_HEADING = re.compile(r"Batch\s+([0-9]{1,9})\b")
# Descriptions are printed beneath a heading as a tree, and may say "Batch 0" themselves.
_TREE = ("│", "├", "└", "|", "+", "`", " ")


def split_lines(content: bytes) -> tuple[list[str], str]:
    """The lines that have an end, and what follows the last of them."""
    text = decode(content)
    if "\r" in text:
        text = re.sub(r"\r{1,2}\n", "\n", text) if "\n" in text else text.replace("\r", "\n")
    lines = text.split("\n")
    if len(text) > limits.LINE_BYTES and max(map(len, lines)) > limits.LINE_BYTES:
        raise InputError(f"a line is longer than {limits.LINE_BYTES // 2**20} MB")
    return lines, lines.pop()


def count_batches(content: bytes) -> list[int]:
    """For each pass in a `batch_info` file, the number of batches that have a heading."""
    text = decode(content)
    passes: list[int] = []
    for heading in _HEADING.finditer(text):
        line = text[max(0, heading.start() - 500) : heading.start()].rpartition("\n")[2]
        if line.startswith(_TREE) and "-begin" not in line:
            continue
        if int(heading[1]) == 0:
            passes.append(1)
        elif passes:
            passes[-1] += 1
    return passes
