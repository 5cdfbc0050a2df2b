"""Readers of curve files and text logs. Only `read` needs more than the standard library."""

from __future__ import annotations

import functools
import importlib
import json
import logging
import pkgutil
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from runsift.formats import readers
from runsift.formats.head import Head, read_head
from runsift.formats.options import DEFAULTS, ReadOptions
from runsift.formats.options import options_for as options_for
from runsift.formats.parts import MANY_RUNS
from runsift.formats.tabular.likeness import objection
from runsift.logfiles.files import NotAFileError
from runsift.logfiles.listing import SHARD
from runsift.problems import InputError

if TYPE_CHECKING:
    import polars as pl

    from runsift.formats.reading import Reading

TEXT = "text"
# Results with a row for each example, which are no curves.
EXAMPLES = "examples"
# The format of the curves that a text log prints.
PRINTED = "printed"
# The last value of each curve.
SUMMARY = "wandb_summary"
READER_FAILED = "It could not be read to its end, because of a fault in runsift"
# Folders beside a file whose content is part of its reading, by format.
COMPANIONS = {"mlflow_run": ("params", "tags")}

_OTHER_KINDS = re.compile(
    r"\.(ckpt|pth?|bin|safetensors|distcp|onnx|pb|keras|h5|hdf5|nc|grib2?|np[yz]|pkl|pickle|joblib|msgpack"
    r"|arrow|tfrecords?|xlsx?|png|jpe?g|gif|svg|webp|bmp|tiff?|pdf|mp[34]|avi|wav|flac"
    r"|zip|tar|tgz|tar\.gz|py[ci]?|ipynb|sh|sbatch|so|md|rst|html?|css|js|xml|toml|ya?ml|ini|cfg|lock"
    r"|patch|diff|tmp|swp|bak)$",
    re.IGNORECASE,
)
_OTHER_FILES = re.compile(
    r"/((config_tree\.log|tags\.log|wandb-(?!history|summary)[\w-]+\.jsonl?|requirements\.txt|\.[^/]*)$"
    r"|(wandb|latest-run|(offline-)?run-[^/]+)/(logs/)?(core-)?debug[^/]*\.log$"
    r"|batch_info/([^/]+/)*rank_\d+\.txt$)"
)
# Markdown is mostly prose, unless it is called a log.
_MARKDOWN_LOG = re.compile(
    r"(?<![a-z])(logs?|output|stdout|console|history)(?![a-z])[^/]*\.md$", re.IGNORECASE
)
# Console output is sometimes saved under a script's suffix.
_LOG_AS_SCRIPT = re.compile(r"[^/][-_. ](logs?|output|stdout)\.(py|sh|js)$", re.IGNORECASE)
# MLflow names a file after its metric, which may end in the code of a language.
_METRIC_NAME = re.compile(r"(^|/)metrics/.*\.(pt|so|sh|nc)$")
_LIKE_JSON = re.compile(r'[\s[]*(\{\s*[^\s"}]|[-+.\de]+\s+[-.\d])')


def may_hold_logs(relative_name: str) -> bool:
    """Whether a file is worth opening, by its name alone."""
    path = f"/{relative_name}"
    if SHARD.search(path) or _OTHER_FILES.search(path) or ".zarr/" in path:
        return False
    if not _OTHER_KINDS.search(relative_name):
        return True
    return path.endswith("/meta.yaml") or bool(
        _METRIC_NAME.search(relative_name)
        or _MARKDOWN_LOG.search(relative_name)
        or _LOG_AS_SCRIPT.search(relative_name)
    )


def sniff(path: Path, options: ReadOptions = DEFAULTS) -> str | None:
    """The format of a file, from its first bytes, or None if it is no log. May raise `OSError`."""
    if not (options.reader or options.examples or may_hold_logs(path.as_posix())):
        return None
    try:
        head = read_head(path)
    except (FileNotFoundError, IsADirectoryError, NotAFileError):
        return None
    if options.reader:
        return options.reader
    if _is_copy_of_wandb_log(path) or (_LOG_AS_SCRIPT.search(path.name) and not prints_curves(path, options)):
        return None
    head = replace(head, options=options)
    return next((name for name, reader in _readers().items() if reader.recognise(head)), None)


def why_not(path: Path, options: ReadOptions = DEFAULTS) -> str:
    """A sentence that says why `sniff` takes a file for no log."""
    if not may_hold_logs(path.as_posix()):
        return "Its name is not that of a log. To read it, name a reader for it in `curves.files`."
    try:
        head = replace(read_head(path), options=options)
        if isinstance(refusal := _readers()[EXAMPLES].examine(head), str):
            return refusal
        samplers = [reader.first_rows for reader in _readers().values() if hasattr(reader, "first_rows")]
        rows = next((rows for sampler in samplers if (rows := sampler(head)) is not None), None)
    except OSError as error:
        return f"Cannot read it: {error.strerror}."
    if _is_copy_of_wandb_log(path):
        return "The .wandb file of the same run holds the same history, and is read instead."
    if rows is not None:
        return objection(rows, path, options.step) or "Its tables hold settings or results, not curves."
    return _what_it_is(head)


def _what_it_is(head: Head) -> str:
    if not head.data.strip():
        return "It is empty."
    if head.data.startswith(b"PAR1"):
        return "It is a Parquet file with no column for a step or a loss, or one that is cut short."
    if not head.text:
        return "It is a binary file of no known format."
    # A printed matrix and rich text open with a bracket too.
    if head.opens_as_json and (".json" in head.path.name.lower() or not _LIKE_JSON.match(head.text)):
        try:
            json.loads(head.text if head.is_whole_file and head.path.suffix == ".json" else "0")
        except (ValueError, RecursionError) as error:
            return f"It is not valid JSON: {error}."
        return "It is JSON with no list of steps or values, such as a config or a summary."
    if head.path.suffix.lower() in (".csv", ".tsv"):
        return "It has no header line with rows of numbers under it."
    return "It is text with no table, log records or printed curves. `curves.printed` can describe its lines."


def _is_copy_of_wandb_log(path: Path) -> bool:
    return path.name in ("wandb-history.jsonl", "wandb-summary.json") and any(
        any(folder.glob("*.wandb")) for folder in path.absolute().parents[:2]
    )


def prints_curves(path: Path, options: ReadOptions = DEFAULTS) -> bool:
    """Whether the first or last 512 kB of a text log hold curves. May raise `OSError`."""
    from runsift.formats.printed.sample import read_ends, shows_curves

    return any(shows_curves(text, options.lines, is_prose=path.suffix == ".md") for text in read_ends(path))


def read(
    path: Path,
    format: str,
    name: str | None = None,
    sink: Callable[[pl.DataFrame], None] | None = None,
    options: ReadOptions = DEFAULTS,
) -> Reading:
    """Parse one file. Whatever is wrong with it is in the reading's problems, under `name`.

    A problem of severity `error` means that the file was not read to its end.
    """
    from runsift.formats.reading import Reading

    reading = Reading(name or path.name, sink, options)
    try:
        _readers()[format].read(path, reading)
    except InputError as error:
        reading.report(str(error), severity="error")
    except OSError:
        # Readers turn their own into `InputError`, so this is the sink failing to write.
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("The %s reader failed on %s", format, path)
        reading.report(f"{READER_FAILED}: {error!r:.200}", severity="error")
    return reading


@functools.cache
def _readers() -> dict[str, ModuleType]:
    """Each module of `readers` by its name. Text comes last, since a table may be called `training.log`."""
    names = sorted((module.name for module in pkgutil.iter_modules(readers.__path__)), key=_rank)
    return {name: importlib.import_module(f"{readers.__name__}.{name}") for name in names}


def _rank(format: str) -> int:
    """A summary, an export of many runs and a per-example file would also pass for a table of curves."""
    return {SUMMARY: -3, **dict.fromkeys(MANY_RUNS, -2), EXAMPLES: -1, TEXT: 1}.get(format, 0)
