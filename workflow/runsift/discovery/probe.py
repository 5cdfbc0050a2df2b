"""Questions about files, with the answers remembered between builds for as long as a file is unchanged."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from runsift import formats
from runsift.digest import digest
from runsift.discovery.outline import Outline, outline_of
from runsift.formats.options import ReadOptions
from runsift.formats.parts import RunPart, parts_of
from runsift.logfiles.listing import printable
from runsift.settings import Settings
from runsift.settings.curves import CurveSettings
from runsift.settings.shards import ExampleFiles
from runsift.store.freshness import fingerprint
from runsift.store.layout import Layout, read_json

Answer = TypeVar("Answer")


class Probe:
    """Answers are JSON data. One that a build does not ask for is forgotten."""

    def __init__(self, settings: CurveSettings | None = None, examples: Sequence[ExampleFiles] = ()) -> None:
        self.settings, self.examples = settings or CurveSettings(), examples
        self.before: dict[str, Any] = {}
        self.answers: dict[str, Any] = {}
        # Stored runs that were seen deleted in their tracker. They stay out after its files are purged too.
        self.deleted: set[str] = set()
        self._made_by = ""
        self._saved: dict[str, Any] = {}

    @classmethod
    def load(cls, layout: Layout, settings: Settings) -> "Probe":
        """With the last build's answers, if its code and settings were the same."""
        probe = cls(settings.curves, settings.shards.examples)
        plugins = [digest(path.read_bytes()) for path in settings.trainers.plugin_files()]
        chosen = settings.model_dump(mode="json", include={"discovery", "curves", "logs"})
        examples = [rule.model_dump() for rule in probe.examples]
        probe._made_by = fingerprint(layout, "discovery", chosen, plugins, examples)
        probe._saved = read_json(_file(layout), {})
        probe.before = {} if settings.full_check else probe._saved.get(probe._made_by, {})
        probe.deleted = set(probe._saved.get("deleted", ()))
        return probe

    def save(self, layout: Layout) -> None:
        content = {self._made_by: self.answers, "deleted": sorted(self.deleted)}
        if content != self._saved:
            layout.write_json(_file(layout), content)

    def recall(self, question: str, path: Path | str) -> Any:
        key = f"{question}:{path}"
        return self.answers.get(key) or self.before.get(key)

    def keep(self, question: str, path: Path | str, answer: object) -> None:
        self.answers[f"{question}:{path}"] = answer

    def forget_since(self, count: int) -> None:
        """Drop all answers but the first `count`."""
        while len(self.answers) > count:
            self.answers.popitem()

    def may_be_log(self, folder: Path, name: str) -> bool:
        is_forced = self.settings.files and self._options(folder / name).reader
        return bool(
            is_forced or (self.examples and self._options(folder / name).examples)
        ) or formats.may_hold_logs(name)

    def format_of(self, path: Path) -> str | None:
        return self.ask("format", path, lambda path: formats.sniff(path, self._options(path)), None)

    def why_not(self, path: Path) -> str:
        """Why nothing is read from a file."""
        if printable(path.name) != path.name:
            return "Its name is not UTF-8."
        if self.format_of(path):
            return "Its format is known, but it holds no points."
        return self.ask(
            "why", path, lambda path: formats.why_not(path, self._options(path)), "It cannot be opened."
        )

    def prints_curves(self, path: Path) -> bool:
        return self.ask("prints", path, lambda path: formats.prints_curves(path, self._options(path)), False)

    def outline(self, path: Path) -> Outline | None:
        return self.ask(
            "outline", path, lambda path: outline_of(path, self.format_of(path), self.settings), None
        )

    def parts(self, path: Path, format: str) -> list[RunPart]:
        """The runs in a file of many. Raises `InputError` if it is damaged."""
        return self.ask("parts", path, lambda path: parts_of(path, format), [], state_of(f"{path}-wal"))

    def ask(
        self, question: str, path: Path, answer: Callable[[Path], Answer], unreadable: Answer, *more: object
    ) -> Answer:
        """The remembered answer, unless the file or `more` has changed."""
        state = [state_of(path), *more]
        entry = self.recall(question, path)
        if not entry or entry[0] != state:
            try:
                entry = [state, answer(path)]
            except OSError:
                return unreadable
        self.keep(question, path, entry)
        known: Answer = entry[1]
        return known

    def _options(self, path: Path) -> ReadOptions:
        return formats.options_for(path, self.settings, self.examples)


def _file(layout: Layout) -> Path:
    return layout.state / "discovery.json"


def state_of(path: Path | str) -> list[int]:
    """Size, time of modification and time of change; nothing for a file that is gone."""
    try:
        state = os.stat(path)
    except OSError:
        return []
    return [state.st_size, state.st_mtime_ns, state.st_ctime_ns]
