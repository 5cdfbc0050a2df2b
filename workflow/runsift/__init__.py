"""Sift training runs: what broke, which checkpoint to take, and what won."""

from __future__ import annotations

from typing import TYPE_CHECKING

from runsift.bundle import SNAKEFILE

if TYPE_CHECKING:
    import os

    from runsift.api import Results

__version__ = "0.1.0"
__all__ = ["SNAKEFILE", "__version__", "open"]


def open(results: str | os.PathLike[str]) -> Results:
    """Open a results folder; each table is a lazy polars frame."""
    # Imported here because the Snakefile loads this package and must not wait for polars.
    from runsift.api import Results

    return Results(results)
