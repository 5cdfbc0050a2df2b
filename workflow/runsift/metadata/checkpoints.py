"""A run's checkpoints, told by their names alone: a checkpoint is a pickle, and is never opened."""

import re
from typing import Any

from runsift.logfiles.listing import Listing

_WEIGHTS = (".ckpt", ".pt", ".pth", ".pth.tar", ".pt.tar", ".safetensors", ".keras", ".weights.h5")
# These mean weights only in a checkpoint's folder.
_PARTS = (*_WEIGHTS, ".bin", ".distcp", ".msgpack", ".h5")
_FOLDER = re.compile(
    r".*\.ckpt|(?:checkpoint|(?:global_)?step|iter|epoch)[-_=]?[0-9]+(?:[-_]step[-_=]?[0-9]+)?"
)
_NOT_A_MODEL = re.compile(
    r"(?<!model_)(?<!model_optim_)(?<![a-z])(?:optim|optimizer|scheduler|rng|scaler|args|preds?|predictions|embeddings|features|logits"
    r"|samples|latents|outputs|cache|dataset|dataloader)(?![a-z])"
)
_LATER_SHARD = re.compile(r"-0*(?!0*1-)[0-9]+-of-[0-9]+\.")
_WHOLE = r"([0-9]{1,18})(?![0-9kKmM]|\.[0-9])"
_STEP = re.compile(
    rf"(?:(?<![a-z])(?:steps?|iters?|iteration)[-_=]?|^checkpoint-(?=[0-9]+$)){_WHOLE}"
    r"|(?<![0-9.])([0-9]{1,18})_?(?:steps|iters)(?![a-z]|[-_=]?[0-9])",
    re.IGNORECASE,
)
_EPOCH = re.compile(rf"(?<![a-z])(?:epoch|ep)[-_=]?{_WHOLE}", re.IGNORECASE)


def list_checkpoints(listing: Listing, known: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rows of `checkpoint_files`. Those of `known` that are gone stay, marked as such."""
    rows = {row["path"]: {**row, "exists": False} for row in known}
    present = {path for name in listing.files if (path := _checkpoint_of(name))}
    rows |= {path: _row(path, path) for path in present}
    rows |= {link: _row(link, target) for link, target in listing.links.items() if target in present}
    return sorted(rows.values(), key=lambda row: (row["step"] is None, row["step"], row["path"]))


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


def _row(path: str, target: str) -> dict[str, Any]:
    # Lightning makes a folder of `epoch=3-val/loss=0.2.ckpt`, so the name may span two levels.
    *folders, name = target.split("/")
    names = [name, path.rpartition("/")[2], *(folder for folder in folders[-1:] if "=" in folder)]
    return {
        "path": path,
        "step": _number(_STEP, names),
        "epoch": _number(_EPOCH, names),
        "exists": True,
        "link_to": None if path == target else target,
    }


def _number(pattern: re.Pattern[str], names: list[str]) -> int | None:
    for name in names:
        # In loss_step=3-step=90 the first belongs to a metric's name.
        if matches := sorted(pattern.finditer(name), key=lambda match: name[: match.start()].endswith("_")):
            return int(matches[0][matches[0].lastindex or 0])
    return None
