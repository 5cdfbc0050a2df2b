"""Which of a run's files are checkpoints, and whether each is whole. None is ever opened."""

import re
from collections import defaultdict
from collections.abc import Sequence

from runsift.logfiles.listing import Listing
from runsift.text import natural
from runsift.trainers import Checkpoints

_WEIGHTS = (".ckpt", ".pt", ".pth", ".pth.tar", ".pt.tar", ".safetensors", ".keras", ".weights.h5")
# These mean weights only in a checkpoint's folder.
_PARTS = (*_WEIGHTS, ".bin", ".distcp", ".msgpack", ".h5")
_FOLDER = re.compile(
    r".*\.ckpt|CKPT\+.*|(?:checkpoint|(?:global_)?step|iter|epoch)[-_=]?[0-9]+(?:[-_]step[-_=]?[0-9]+)?"
)
_NOT_A_MODEL = re.compile(
    r"(?<!model_)(?<!model_optim_)(?<![a-z])(?:optim|optimizer|scheduler|rng|scaler|args|preds?|predictions|embeddings|features|logits"
    r"|samples|latents|outputs|cache|dataset|dataloader)(?![a-z])"
)
_LATER_SHARD = re.compile(r"-0*(?!0*1-)[0-9]+-of-[0-9]+\.")
_SHARD = re.compile(r"-[0-9]+-of-([0-9]{1,6})\.")
# Checkpoints of one model are of one size, or grow with the optimizer's state.
_CUT_SHORT_BELOW = 0.9


def find_checkpoints(listing: Listing, kinds: Sequence[Checkpoints]) -> dict[str, list[str]]:
    """The path of each checkpoint, with the files that hold its weights."""
    found = defaultdict(list)
    named = [re.compile(f"({kind.path})" + kind.any_content * "/.*") for kind in kinds]
    for name in listing.files:
        if name.startswith(("metric/", "batch_info/", "viz")):
            continue
        path = _checkpoint_of(name)
        if path is None and not _NOT_A_MODEL.search(name.rpartition("/")[2].lower()):
            matches = (match[1] for pattern in named if (match := pattern.fullmatch(name)))
            path = next(matches, None)
        if path:
            found[path].append(name)
    return found


def find_faults(listing: Listing, checkpoints: dict[str, list[str]]) -> dict[str, str]:
    """Why a checkpoint is not whole, by its path."""
    sizes = {path: sum(listing.files[name].size for name in names) for path, names in checkpoints.items()}
    faults = {}
    smallest_so_far: dict[str, int] = {}
    for path in sorted(sizes, key=natural):
        series = re.sub(r"[0-9.]+", "#", path)
        shards = [int(shard[1]) for name in checkpoints[path] if (shard := _SHARD.search(name))]
        # A copy of the logs may have nothing but empty files in their place.
        if not sizes[path] and (any(sizes.values()) or len(sizes) == 1):
            faults[path] = "It is empty."
        elif shards and checkpoints[path] != [path] and len(shards) < shards[0]:
            faults[path] = f"It has {len(shards)} of the {shards[0]} files of its weights."
        elif sizes[path] < _CUT_SHORT_BELOW * smallest_so_far.get(series, 0):
            faults[path] = (
                f"It is cut short: {sizes[path]:,} bytes, and earlier ones {smallest_so_far[series]:,}."
            )
        else:
            smallest_so_far[series] = min(sizes[path], smallest_so_far.get(series, sizes[path]))
    return faults


def _checkpoint_of(name: str) -> str | None:
    """The file itself, or the folder that it is part of."""
    if not (name.endswith(_PARTS) or ".ckpt/" in name):
        return None
    *folders, file = name.split("/")
    if folders and folders[0].startswith(("viz", "metric", "batch_info")):
        return None
    is_model = file.endswith(".ckpt") or not _NOT_A_MODEL.search(file.lower())
    for depth, folder in enumerate(folders, 1):
        if _FOLDER.fullmatch(folder):
            return "/".join(folders[:depth]) if is_model else None
    return name if is_model and file.endswith(_WEIGHTS) and not _LATER_SHARD.search(file) else None
