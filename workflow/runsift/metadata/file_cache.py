"""A cache of parsed config files, so that each is read once and outlives a purge of the logs."""

import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from runsift import limits
from runsift.logfiles.files import read_start
from runsift.logfiles.listing import Listing
from runsift.logfiles.secrets import mask_params
from runsift.logfiles.text import decode
from runsift.problems import InputError, Problem
from runsift.settings.metadata import MetadataSettings
from runsift.text import natural

# Takes a file's text and a function to report a fault that it could work around.
Parser = Callable[[str, Callable[[str], None]], dict[str, Any]]

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class FileCache:
    """`entries` is plain data for the store. `problems` are those of the files asked for."""

    def __init__(
        self, listing: Listing, settings: MetadataSettings, entries: dict[str, Any], fingerprint: str
    ) -> None:
        self.listing = listing
        self.settings = settings
        self.problems: list[Problem] = []
        self._fingerprint = fingerprint
        self.entries = {
            name: self._masked_anew(entry)
            for name, entry in entries.items()
            if name in listing.files or entry["content"]
        }
        self._names = {name for name in listing.files if not name.startswith("metric/")} | set(self.entries)

    def find(self, pattern: str) -> list[str]:
        """Present and purged files that match a regular expression, oldest first."""
        found = filter(re.compile(pattern).fullmatch, self._names)
        return sorted(found, key=oldest_first)

    def get(self, name: str, parse: Parser, head: int | None = None) -> dict[str, Any] | None:
        """A file's content with secrets masked; None if absent or broken. `head` reads only so many bytes."""
        entry = self.entries.get(name)
        if name in self.listing.files:
            state = [*self.listing.files[name], self._fingerprint]
            if entry is None or entry["state"] != state:
                entry = self.entries[name] = self._read(name, parse, head, state)
        if entry is None:
            return None
        self.problems += [Problem(**problem) for problem in entry["problems"]]
        content: dict[str, Any] | None = entry["content"]
        return content

    def _read(self, name: str, parse: Parser, head: int | None, state: list[Any] | None) -> dict[str, Any]:
        problems: list[Problem] = []
        content = None
        try:
            text = self._text(name, head)
            parsed = parse(text, lambda message: problems.append(Problem(name, message, "info")))
            content = mask_params(parsed, self.settings)
        except InputError as error:
            problems.append(
                Problem(name, f"{error} The file was not used.", line=getattr(error, "line", None))
            )
        except OSError as error:
            # It may be readable next time, and what it held before is still the best we know.
            content, state = self.entries.get(name, {}).get("content"), None
            if not isinstance(error, FileNotFoundError):
                problems.append(Problem(name, f"Cannot read it: {error.strerror}."))
        return {
            "state": state,
            "masking": self._fingerprint,
            "content": content,
            "problems": [*map(asdict, problems)],
        }

    def _text(self, name: str, head: int | None) -> str:
        content = read_start(self.listing.folder / name, head or limits.CONFIG_BYTES + 1)
        if len(content) > limits.CONFIG_BYTES:
            raise InputError(
                f"It is larger than the limit of {limits.CONFIG_BYTES // 2**20} MB for a config."
            )
        return _COLOUR_CODE.sub("", decode(content)).replace("\r\n", "\n").replace("\r", "\n")

    def _masked_anew(self, entry: dict[str, Any]) -> dict[str, Any]:
        """A pattern that was added must also reach what is stored of purged files."""
        if entry["masking"] == self._fingerprint or not entry["content"]:
            return entry
        content = mask_params(entry["content"], self.settings)
        return {**entry, "state": None, "masking": self._fingerprint, "content": content}


def oldest_first(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key for paths: version_9 before version_10, and W&B's sessions by time, online or not."""
    return natural(name.replace("offline-run-", "run-")), name
