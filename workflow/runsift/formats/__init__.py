"""Readers of curve files and text logs. Only `read` needs more than the standard library."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from runsift.formats.reading import Reading

TEXT = "text"
# Folders beside a file whose content is part of its reading, by format.
COMPANIONS = {"mlflow_run": ("params", "tags")}


def may_hold_logs(relative_name: str) -> bool:
    """Whether a file is worth opening, by its name alone."""
    return "step_" not in relative_name and not relative_name.endswith((".png", ".ckpt"))


def sniff(path: Path) -> str | None:
    """The format of a file, from its first bytes, or None if it is no log."""
    return None


def read(
    path: Path, format: str, name: str | None = None, sink: Callable[[pl.DataFrame], None] | None = None
) -> Reading:
    """Parse one file. Whatever is wrong with it is in the reading's problems, under `name`."""
    from runsift.formats.reading import Reading

    return Reading(name or path.name, sink)
