"""Counting the files of folders that hold no curves, so that a data set costs little and is named once."""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from runsift import formats
from runsift.discovery.candidate import Skipped
from runsift.discovery.names import LOG_LIKE
from runsift.discovery.probe import Probe, state_of
from runsift.discovery.tree import Folder
from runsift.logfiles.listing import SHARD, is_unchanged, printable

# From so many files on, a folder with no curves is taken for a data set.
DATA_SET_FILES = 1000
MOST_LISTED = 50
_RUN_PRODUCTS = re.compile(
    r"viz|metric|batch_info|checkpoint|ckpt|weight|model|eval|predict|result|step_\d", re.I
)
DATA_FOLDER = re.compile(r"([^/]*[-_])?(data|datasets?|images)", re.I)
_REMEMBERED_FILES = 100
_MOST_WATCHED = 1000
# Curves are kept in these too, in ways that are not read.
_UNREAD_TABLES = re.compile(r"\.(db|sqlite3?|xlsx?|ods|parquet|arrow|feather)$", re.I)
_UNREAD_DUMPS = re.compile(r"\.(np[yz]|pkl|pickle|joblib|mat|zip|tar|tgz|tar\.gz|bak|tmp)$", re.I)
# Such a file is mostly a config or weights, unless its whole name says otherwise.
_UNREAD_HISTORY = re.compile(
    r"((train(ing)?|val|loss)_)?(history|losses|metrics|results|logs?)\.(ya?ml|pth?|h5|hdf5)", re.I
)
_UNREAD_NOTES = re.compile(
    r"(.*[-_. ])?(train(ing)?|run|exp|results?|metrics|loss)([-_. \d].*)?\.(md|rst)", re.I
)
_CURVE_WORD = re.compile(
    r"metric|log(?!it)|result|hist|loss|curve|evaluations|scalar|stats|runs|tfevents", re.I
)
_NO_LOG = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|(make|docker|snake)file|requirements|last_checkpoint)\b.*"
    r"|(.*[-_])?(config|args|h?params|tokenizer|vocab|merges|tokens|tokens_map)\.(json|txt)|.*\.index\.json|wandb-summary\.json"
    r"|.*\.(c|cc|cpp|cu|h|hpp|java|rs|go|r|m|ts|tex|bib|jinja|model|slurm|bat|ps1|dvc)|.*\.db-(wal|shm|journal)",
    re.I,
)


def is_run_product(folder: str) -> bool:
    """Whether a run's stages may need this sub-folder, however many files it holds."""
    return bool(_RUN_PRODUCTS.search(folder)) and not re.fullmatch(
        r"(?i)(eval\w*[-_])?data(sets?)?(/.*)?", folder
    )


def could_be_log(name: str) -> bool:
    """Whether a user might expect the file to be read, by its path alone."""
    if SHARD.search(name):
        return False
    base = name.rpartition("/")[2]
    if formats.may_hold_logs(name):
        return base != "meta.yaml" and not _NO_LOG.fullmatch(base)
    if _UNREAD_HISTORY.fullmatch(base) or _UNREAD_NOTES.fullmatch(base):
        return True
    return bool(_UNREAD_TABLES.search(base) or (_UNREAD_DUMPS.search(base) and _CURVE_WORD.search(base)))


@dataclass
class Tally:
    """The files in and below a folder that were not taken for curves."""

    folder: str
    files: int = 0
    possible_logs: int = 0
    text_logs: int = 0
    # Some of the possible logs, those with a log's name first.
    examples: list[str] = field(default_factory=list)
    folder_times: dict[str, int] = field(default_factory=dict)
    # Files that were opened. One may be a log that has only begun.
    opened: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    # Files of settings in folders that hold no logs.
    settings: list[str] = field(default_factory=list)

    def add_possible(self, paths: list[str]) -> None:
        self.possible_logs += len(paths)
        self._add_examples(paths)

    def add(self, other: "Tally") -> None:
        self.files += other.files
        self.possible_logs += other.possible_logs
        self.text_logs += other.text_logs
        self.folder_times |= other.folder_times
        self.opened += other.opened
        self.links += other.links
        self.settings += other.settings
        self._add_examples(other.examples)

    def _add_examples(self, paths: list[str]) -> None:
        if paths:
            self.examples = sorted(self.examples + paths, key=_is_plain_name)[:MOST_LISTED]

    def without(self, paths: list[str]) -> "Tally":
        """Less some examples, which have turned out to be read."""
        examples = [path for path in self.examples if path not in paths]
        return Tally(self.folder, self.files - len(paths), self.possible_logs - len(paths), examples=examples)

    def rows(self, why_not: Callable[[Path], str]) -> list[Skipped]:
        """A row for each possible log if they are few, and one for the folder if it holds many files."""
        listed = self.examples
        if self.possible_logs > MOST_LISTED:
            listed = [path for path in listed if not _is_plain_name(path)]
            listed = listed if len(listed) < MOST_LISTED else []
        rows = [Skipped(printable(path), why_not(Path(path))) for path in listed]
        if self.possible_logs > len(listed) or self.files >= DATA_SET_FILES:
            reason = "No curves were found in this folder of many files, which is taken for a data set."
            rows.append(Skipped(printable(self.folder), reason, self.files - len(listed)))
        return rows


def _is_plain_name(path: str) -> bool:
    return not LOG_LIKE.search(path, path.rfind("/") + 1)


def remember(tally: Tally, probe: Probe, answers_before: int) -> None:
    """Keep one answer for a large folder, in place of those for its files and sub-folders."""
    if tally.files < (DATA_SET_FILES if tally.text_logs else _REMEMBERED_FILES):
        return
    states = {path: state_of(path) for path in tally.opened}
    newest = sorted(states, key=lambda path: states[path][1:], reverse=True)
    tally.opened = sorted(newest, key=_is_plain_name)[:_MOST_WATCHED]
    probe.forget_since(answers_before)
    probe.keep("folder", tally.folder, [vars(tally), [states[path] for path in tally.opened]])


def recall(folder: Path, probe: Probe) -> Tally | None:
    """The last build's tally, if no folder in it has gained or lost a file and no opened file has changed."""
    if not (entry := probe.recall("folder", folder)):
        return None
    tally = Tally(**entry[0])
    if not is_unchanged(Path(), tally.folder_times, {}):
        return None
    if list(map(state_of, tally.opened)) != entry[1]:
        return None
    probe.keep("folder", folder, entry)
    return tally


def drop_bulk(folder: Folder, tally: Tally) -> None:
    """Only count the files of a kind that a folder has a thousand of, besides those that were opened."""
    if len(folder.files) < DATA_SET_FILES:
        return
    kept = {*folder.curves, *map(os.path.basename, tally.opened)}
    kinds = Counter(name.rpartition(".")[2] for name in folder.files if name not in kept)
    files = [name for name in folder.files if name in kept or kinds[name.rpartition(".")[2]] < DATA_SET_FILES]
    folder.bulk += len(folder.files) - len(files)
    folder.files = files


def remember_entries(folder: Folder, tally: Tally, probe: Probe) -> None:
    """Spare the next build listing a folder in which a data set lies beside runs."""
    if folder.bulk:
        entries = [folder.files, folder.folders, folder.links, folder.bulk]
        probe.keep("entries", folder.path, [tally.folder_times[tally.folder], *entries])


def recall_entries(folder: Folder, tally: Tally, probe: Probe) -> bool:
    """Fill in the folder as it was remembered, if it has not changed."""
    entry = probe.recall("entries", folder.path)
    if not entry or entry[0] != tally.folder_times[tally.folder]:
        return False
    folder.files, folder.folders, folder.links, folder.bulk = entry[1:]
    return True
