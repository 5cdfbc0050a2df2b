"""Which run a folder of per-example files belongs to."""

import re
from collections import defaultdict

from runsift import formats
from runsift.discovery.candidate import Candidate
from runsift.discovery.tree import Folder
from runsift.formats.examples.paths import STEP, is_part_of_a_run

_CONFIG = re.compile(r"\.hydra|(config|args|hparams)\.(ya?ml|json)")
_WEIGHTS = re.compile(r"checkpoints?|ckpts?|.*\.(ckpt|pth?|safetensors)")


def holds_only_examples(folder: Folder) -> bool:
    holders = folder.holders()
    return bool(holders) and all(
        not held.kind and {*held.curves.values()} == {formats.EXAMPLES} for held in holders
    )


def is_evaluation_of(child: Folder, parent: Folder) -> bool:
    """Whether `child` holds nothing but per-example files of a run that `parent` is."""
    if not holds_only_examples(child):
        return False
    is_trained = parent.kind or {*parent.curves.values()} - {formats.EXAMPLES} or parent.has(_WEIGHTS)
    return _is_named_as_part(child) or (
        bool(is_trained) and not any(held.has(_CONFIG) for held in child.holders())
    )


def checkpoint_runs(folder: Folder) -> list[tuple[Candidate, list[Folder]]]:
    """Sibling folders whose names differ only in a step, as one run each."""
    models: dict[str, list[Folder]] = defaultdict(list)
    for child in folder.children:
        if STEP.search(child.path.name) and holds_only_examples(child) and not child.has(_CONFIG):
            models[re.sub(r"[-_.=]*\0[-_.=]*", "_", STEP.sub("\0", child.path.name)).strip("_")].append(child)
    reason = "its folders hold evaluations of one model, and their names give steps"
    return [
        (Candidate(folder.path, reason, model, model, [child.path.name for child in children]), children)
        for model, children in models.items()
        if model
    ]


def _is_named_as_part(folder: Folder) -> bool:
    """Below a step any name is a data set's; elsewhere, as in `results/model_a`, it may be a run's."""
    if not is_part_of_a_run(folder.path.name):
        return False
    return bool(STEP.search(folder.path.name)) or all(map(_is_named_as_part, folder.children))
