"""Sorting the words after `runsift run` into our settings and what passes through to Snakemake."""

import os
import re
from dataclasses import dataclass
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any

from runsift import bundle
from runsift.problems import UsageError
from runsift.settings import Settings, load
from runsift.store import version
from runsift.store.layout import Layout

CONFIG_FILE = Path("runsift.yaml")
TARGETS = ("all", "tables", "alerts", "publish")
_PRODUCT = re.compile(r"(?![\w.-]+=)(.*/)?(tables/\w+\.parquet|reports/.+\.html)")
# Snakemake works in a folder under the results, so these must be absolute before it sees them.
_PATH_OPTIONS = ("--profile", "--workflow-profile", "--conda-prefix", "--apptainer-prefix", "--report")
# A value, an option with its value attached, or a common switch.
_TAKES_NO_MORE = re.compile(r"[^-].*|--[\w-]+=.*|-[cj]\d+|-[nkpF]|--dry-?run|--verbose", re.DOTALL)


@dataclass(frozen=True)
class Invocation:
    settings: Settings
    targets: list[str]
    options: list[str]

    def has(self, *names: str) -> bool:
        """Whether one of these options is given, in any of its spellings."""
        return any(
            word == name or word.startswith(f"{name}=" if name.startswith("--") else name)
            for word in self.options
            for name in names
        )


def parse(words: list[str], results: str | None) -> Invocation:
    leading = list(takewhile(lambda word: not word.startswith("-"), words))
    options = [part for word in words[len(leading) :] for part in _split_option(word)]
    # A folder of logs may be called `all`; then it comes first.
    logs = [w for i, w in enumerate(leading) if not _is_target(w) or (i == 0 and os.path.isdir(w))]
    targets = [word for word in leading if word not in logs]
    logs = logs or _take_folders(options)

    files = [Path(name) for name in _take(options, targets, "--configfile", "--configfiles")]
    settings = read_settings(files, _take(options, targets, "--config", "-C"), logs=logs, results=results)

    for index, word in enumerate(options[:-1]):
        value = options[index + 1]
        if word == "--profile" and not os.path.exists(value) and (bundle.PROFILES / value).is_dir():
            options[index + 1] = str(bundle.PROFILES / value)
        elif word in _PATH_OPTIONS and value[0] != "-" and ("profile" not in word or os.path.exists(value)):
            options[index + 1] = os.path.abspath(value)
    targets = [word if word in TARGETS else os.path.realpath(word) for word in targets]
    options = [os.path.realpath(word) if _PRODUCT.fullmatch(word) else word for word in options]
    return Invocation(settings, targets, options)


def read_settings(files: list[Path], words: list[str], **given: object) -> Settings:
    """From the config files, then the words of `--config`, then the command's own arguments."""
    config = load.merge(_read(files), load.read_words(words))
    config |= {key: value for key, value in given.items() if value}
    return load.anchored(load.load(config), Path.cwd())


def existing_results(given: str | None) -> Layout:
    """The results that a command other than `run` is about."""
    layout = Layout(Path(given or load.load(_read([])).results).expanduser().resolve())
    if not (layout.root / version.FILE).exists():
        raise UsageError(f"{layout.root} holds no runsift results. Name the folder that `runsift run` wrote.")
    version.check(layout)
    return layout


def _is_target(word: str) -> bool:
    return word in TARGETS or bool(_PRODUCT.fullmatch(word))


def _read(files: list[Path]) -> dict[str, Any]:
    config: dict[str, Any] = {}
    for path in files or ([CONFIG_FILE] if CONFIG_FILE.exists() else []):
        config = load.merge(config, load.read_file(path))
    return config


def _split_option(word: str) -> list[str]:
    name = word.partition("=")[0]
    return (
        word.split("=", 1)
        if name in (*_PATH_OPTIONS, "--config", "--configfile", "--configfiles")
        else [word]
    )


def _take_folders(options: list[str]) -> list[str]:
    """Remove the logs that were given after an option, where they cannot be its value."""
    places = [
        index
        for index, (before, word) in enumerate(pairwise(options), start=1)
        if _TAKES_NO_MORE.fullmatch(before) and word not in TARGETS and os.path.isdir(word)
    ]
    return [options.pop(index) for index in reversed(places)][::-1]


def _take(options: list[str], targets: list[str], *names: str) -> list[str]:
    """Remove these options and return their values. A target that follows them goes to `targets`."""
    values: list[str] = []
    while (start := next((i for i, word in enumerate(options) if word in names), None)) is not None:
        following = list(takewhile(lambda word: not word.startswith("-"), options[start + 1 :]))
        del options[start : start + 1 + len(following)]
        targets += [word for word in following if _is_target(word)]
        values += [word for word in following if not _is_target(word)]
    return values
