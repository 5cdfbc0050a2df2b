"""The shapes of a batch's tensors, from the first batch that `batch_info` shows of each data set."""

import re
from collections.abc import Callable
from typing import Any

from runsift.metadata.file_cache import FileCache
from runsift.metadata.rich_tree import branches

_FILE = r"batch_info/([^/]+)/(?:step_([0-9]{1,18})/(.+)/)?rank_?([0-9]{1,9})\.txt"
_HEAD_BYTES = 2**20
_FILES_TRIED = 3
# Rich wraps a long heading at any of its spaces.
_HEADING = re.compile(r"^-*begin\s+\w+\s+Dataset\s+#\s+\d+\s+-\s+(.{1,300}?)\s+-\s+Batch\s+\d+", re.MULTILINE)
_TENSOR = re.compile(
    r"\w+ (?:shape=)?(?:torch\.Size\(\[|\()(?P<shape>[0-9, ]{0,400})\]?\)"
    r"(?: (?:dtype=)?(?:torch\.)?(?P<dtype>\w+)(?= |$))?"
)


def read_batch_shapes(cache: FileCache) -> list[dict[str, Any]]:
    candidates: dict[tuple[str, str], list[tuple[int, int, str]]] = {}
    for name in cache.find(_FILE):
        if parts := re.fullmatch(_FILE, name):
            split, step, dataset, rank = parts.groups(default="")
            candidates.setdefault((split, dataset), []).append((int(step or 0), int(rank), name))
    rows = []
    for (split, dataset), files in sorted(candidates.items()):
        # The earliest file, which stays the same as the run grows.
        contents = (cache.get(name, _parse, _HEAD_BYTES) for *_, name in sorted(files)[:_FILES_TRIED])
        for tensor in next(filter(None, contents), {}).get("tensors", []):
            rows.append({**tensor, "split": split, "dataset": dataset or tensor["dataset"]})
    return rows


def _parse(text: str, report: Callable[[str], None]) -> dict[str, Any]:
    # A last line with no end may be half written.
    _, *pieces = _HEADING.split(text[: text.rfind("\n") + 1])
    first_batches: dict[str, str] = {}
    for dataset, batch in zip(pieces[::2], pieces[1::2], strict=True):
        first_batches.setdefault(dataset, batch)
    tensors = [
        {"dataset": name, **tensor} for name, batch in first_batches.items() for tensor in _tensors(batch)
    ]
    return {"tensors": tensors} if tensors else {}


def _tensors(batch: str) -> list[dict[str, Any]]:
    path: list[str] = []
    tensors = []
    for branch in branches(batch.split("\n")):
        name, _, summary = " ".join(" ".join(branch.lines).split()).partition(": ")
        path[branch.depth - 1 :] = [name[:200]]
        if path[0] != "description" and (tensor := _TENSOR.match(summary)):
            shape = [int(size) for size in re.findall(r"[0-9]{1,18}", tensor["shape"])]
            tensors.append({"field": ".".join(path), "shape": shape, "dtype": tensor["dtype"]})
    return tensors
