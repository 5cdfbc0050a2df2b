"""A cache of parsed config files, so that each is read once and outlives a purge of the logs."""

import re
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from runsift import limits
from runsift.logfiles.files import is_blank, read_start
from runsift.logfiles.listing import Listing
from runsift.logfiles.text import decode
from runsift.masking import mask_params
from runsift.problems import InputError, Problem
from runsift.settings.metadata import MetadataSettings
from runsift.text import natural

# Takes a file's text and a function to report a fault that it could work around.
Parser = Callable[[str, Callable[[str], None]], dict[str, Any]]
BinaryParser = Callable[[bytes, Callable[[str], None]], dict[str, Any]]

# Joins a file's name and the purpose for which it was parsed.
_TAG = "\0"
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
            if name.partition(_TAG)[0] in listing.files or entry["content"]
        }
        self.names = {name for name in listing.files if not name.startswith("metric/")}
        self.names |= {key.partition(_TAG)[0] for key in self.entries}

    def find(self, pattern: str) -> list[str]:
        """Present and purged files that match a regular expression, oldest first."""
        found = filter(re.compile(pattern).fullmatch, self.names)
        return sorted(found, key=oldest_first)

    def used(self) -> list[str]:
        """The files that were read as a config, or in which a trainer found something."""
        keys = (key for key, entry in self.entries.items() if entry["content"] or _TAG not in key)
        return sorted({key.partition(_TAG)[0] for key in keys})

    def get(self, name: str, parse: Parser, head: int | None = None) -> dict[str, Any] | None:
        """A file's content with secrets masked; None if absent or broken. `head` reads only so many bytes."""
        return self.get_binary(name, lambda content, report: parse(_text(content), report), head)

    def get_facts(self, name: str, parse: Callable[[str], dict[str, Any]]) -> dict[str, Any] | None:
        """What a trainer's function makes of the start of a file, which may also be a config."""
        key = f"{name}{_TAG}{parse.__module__}.{parse.__name__}"
        return self.get_binary(key, lambda content, _: parse(_text(content)), limits.CONFIG_BYTES)

    def get_binary(self, key: str, parse: BinaryParser, head: int | None = None) -> dict[str, Any] | None:
        entry, name = self.entries.get(key), key.partition(_TAG)[0]
        if name in self.listing.files:
            state = [*self.listing.files[name], self._fingerprint]
            if entry is None or entry["state"] != state:
                entry = self.entries[key] = self._read(key, parse, head, state)
        if entry is None:
            return None
        self.problems += [Problem(**problem) for problem in entry["problems"]]
        content: dict[str, Any] | None = entry["content"]
        return content

    def _read(
        self, key: str, parse: BinaryParser, head: int | None, state: list[Any] | None
    ) -> dict[str, Any]:
        name = key.partition(_TAG)[0]
        problems: list[Problem] = []
        content, before = None, self.entries.get(key, {}).get("content")
        try:
            parsed = parse(
                self._bytes(name, head), lambda message: problems.append(Problem(name, message, "info"))
            )
            content = mask_params(parsed, self.settings)
        except InputError as error:
            problems.append(
                Problem(name, f"{error} The file was not used.", line=getattr(error, "line", None))
            )
        except OSError as error:
            # It may be readable next time, and what it held before is still the best we know.
            content, state = before, None
            if not isinstance(error, FileNotFoundError):
                problems.append(Problem(name, f"Cannot read it: {error.strerror}."))
        # A trainer's function may find nothing in a file that has changed, but a config never holds nothing.
        is_void = content is None or (not content and _TAG not in key)
        if before and content != before and (is_void or is_blank(self.listing.folder / name)):
            content = before
            problems.append(Problem(name, "It is now empty or broken. What it held before is kept."))
        return {
            "state": state,
            "masking": self._fingerprint,
            "content": content,
            "problems": [*map(asdict, problems)],
        }

    def _bytes(self, name: str, head: int | None) -> bytes:
        content = read_start(self.listing.folder / name, head or limits.CONFIG_BYTES + 1)
        if len(content) > limits.CONFIG_BYTES:
            raise InputError(
                f"It is larger than the limit of {limits.CONFIG_BYTES // 2**20} MB for a config."
            )
        return content

    def _masked_anew(self, entry: dict[str, Any]) -> dict[str, Any]:
        """A pattern that was added must also reach what is stored of purged files."""
        if entry["masking"] == self._fingerprint or not entry["content"]:
            return entry
        content = mask_params(entry["content"], self.settings)
        problems = [asdict(Problem(**problem)) for problem in entry["problems"]]
        return {"state": None, "masking": self._fingerprint, "content": content, "problems": problems}


def _text(content: bytes) -> str:
    return _COLOUR_CODE.sub("", decode(content)).replace("\r\n", "\n").replace("\r", "\n")


def oldest_first(name: str) -> tuple[tuple[str | int, ...], str]:
    """A sort key for paths: version_9 before version_10, and W&B's sessions by time, online or not."""
    return natural(name.replace("offline-run-", "run-")), name
