"""NumPy's `.npz` with an array of steps. Every other array of that length is a curve of its rows' means."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from runsift import limits
from runsift.formats.head import Head
from runsift.logfiles.files import open_log
from runsift.problems import InputError

if TYPE_CHECKING:
    from runsift.formats.reading import Reading


def recognise(head: Head) -> bool:
    """Most such files are data, so a trainer or a setting must ask for it."""
    return False


def read(path: Path, reading: Reading) -> None:
    import tokenize
    import zipfile
    import zlib

    import numpy as np
    import polars as pl

    try:
        with open_log(path) as file, zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > limits.RECORD_BYTES:
                raise InputError(f"It unpacks to more than the limit of {limits.RECORD_BYTES >> 20} MB.")
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        MemoryError,
        RuntimeError,
        SyntaxError,
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"It is not a whole .npz file of numbers: {error}") from None
    axis = reading.options.step or "step"
    steps = arrays.pop(axis, None)
    if steps is None or steps.ndim != 1 or steps.dtype.kind not in "iu" or int(steps.max(initial=0)) >= 2**63:
        raise InputError(f"It has no array `{axis}` of whole numbers.")
    for key, values in arrays.items():
        if values.size and values.shape[:1] == steps.shape and values.dtype.kind in "biuf":
            means = values.reshape(len(steps), -1).mean(axis=1)
            reading.add_points(pl.DataFrame({"key": key, "step": steps, "step_unit": "step", "value": means}))
