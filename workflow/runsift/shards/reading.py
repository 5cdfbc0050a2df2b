"""Reading the files of evaluations, and joining them with what the store holds of purged ones."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache

from runsift import limits
from runsift.logfiles.files import WIPED, read_listed
from runsift.logfiles.listing import Listing
from runsift.masking import quoted
from runsift.problems import InputError, Problem
from runsift.shards import bulk, plain, text
from runsift.shards.model import Key, Shard, ShardFile


@dataclass
class EvaluationFiles:
    """The files of one evaluation as they are now."""

    contents: dict[ShardFile, bytes] = field(default_factory=dict)
    shards: list[Shard] = field(default_factory=list)
    # Files that could not be read. Unlike a shard's own problems, these are not part of the partition.
    failures: list[Problem] = field(default_factory=list)

    def fail(self, file: ShardFile, cause: object) -> None:
        self.failures.append(Problem(file.name, f"Not read: {cause}.", "error"))


def read(listing: Listing, groups: dict[Key, list[ShardFile]]) -> Iterator[tuple[Key, EvaluationFiles]]:
    """Read several evaluations at once, which is much cheaper than one by one."""
    readings = {key: _load(listing, files) for key, files in groups.items()}
    numeric = {
        file: content
        for reading in readings.values()
        for file, content in reading.contents.items()
        if file.kind == "values"
    }
    blocks = dict(zip(numeric, bulk.parse(list(numeric.values())), strict=True))
    # Steps repeat their descriptions, and the very same strings are quick to hash and compare.
    split_lines = cache(text.split_lines)
    for key, reading in readings.items():
        _ShardParser(reading, blocks, split_lines).finish()
        yield key, reading


def with_stored(reading: EvaluationFiles, stored: list[Shard]) -> list[Shard]:
    """What was read, and the stored copy of each file that has since vanished or been wiped."""
    # A crash leaves NULs at the end of a file, or throughout.
    wiped = {old.file for old in stored if b"\0\0\0\0" in reading.contents.get(old.file, b"")[: old.size]}
    if wiped := {old.file for old in stored if old.file in wiped and not _begins_with(reading, old)}:
        reading.shards = [shard for shard in reading.shards if shard.file not in wiped]
        reading.failures = [f for f in reading.failures if all(f.file != file.name for file in wiped)]
        reading.failures += [Problem(file.name, WIPED) for file in sorted(wiped)]
    shards = {shard.file: shard for shard in reading.shards}
    gone = [old for old in stored if old.file not in shards or not shards[old.file].size]
    if not _was_rewritten(reading, [old for old in stored if old.length]):
        shards.update((old.file, old) for old in gone)
    return [shards[file] for file in sorted(shards)]


def _was_rewritten(reading: EvaluationFiles, stored: list[Shard]) -> bool:
    """Whether the folder was cleared and filled anew, so that vanished files belong to another pass."""
    now = {shard.file: shard for shard in reading.shards if shard.size}
    pairs = [(old, now[old.file]) for old in stored if old.file in now]
    if any((old.size, old.checksum) == (new.size, new.checksum) for old, new in pairs):
        return False
    return any(old.length != new.length and not _begins_with(reading, old) for old, new in pairs)


def _begins_with(reading: EvaluationFiles, old: Shard) -> bool:
    return zlib.crc32(reading.contents[old.file][: old.size]) == old.checksum


def _load(listing: Listing, files: list[ShardFile]) -> EvaluationFiles:
    reading, folder, most = EvaluationFiles(), str(listing.folder), limits.SHARD_LINES
    taken, listed = [], []
    for file in files:
        if (size := listing.files[file.name].size) > limits.RECORD_BYTES:
            reading.fail(file, f"a shard may have at most {limits.RECORD_BYTES // 2**20} MB")
        else:
            taken.append(file)
            listed.append((f"{folder}/{file.name}", size))
    for file, content in zip(taken, read_listed(listed, limits.RECORD_BYTES), strict=True):
        if isinstance(content, OSError):
            if not isinstance(content, FileNotFoundError):
                reading.fail(file, content.strerror)
        elif len(content) > most and max(content.count(b"\n"), content.count(b"\r")) > most:
            reading.fail(file, f"a shard may have at most {most:,} lines")
        else:
            reading.contents[file] = content
    return reading


class _ShardParser:
    """Turns one evaluation's bytes into shards. What a file leaves open, its neighbours settle."""

    def __init__(
        self,
        reading: EvaluationFiles,
        blocks: dict[ShardFile, bulk.Block | None],
        split_lines: Callable[[bytes], tuple[list[str], str]],
    ) -> None:
        self.reading, self.split_lines = reading, split_lines
        self.shards: dict[ShardFile, Shard] = {}
        self.tables: dict[ShardFile, plain.ParsedLines] = {}
        self.unfinished: dict[ShardFile, tuple[list[str], str]] = {}
        for file, content in reading.contents.items():
            shard = self.shards[file] = Shard(file, len(content), zlib.crc32(content))
            if block := blocks.get(file):
                shard.header, shard.values = block
            elif file.kind == "batches":
                shard.batches = text.count_batches(content)
            else:
                self._parse_plainly(file)

    def finish(self) -> None:
        self._settle_last_lines()
        self._settle_blank_descriptions()
        metrics = defaultdict(list)
        for file in self.shards:
            if file.kind == "values":
                metrics[file.metric].append(file)
        for files in metrics.values():
            shapes = {(self.shards[f].values.shape[1], len(self.shards[f].header)) for f in files}
            # Nothing but the count of lines tells a lone file's one-word header from a bad first line.
            is_doubtful = (
                len(files) == 1
                and shapes == {(1, 1)}
                and self._length(files[0]) < self._longest_beside(files[0])
            )
            if len(shapes) > 1 or is_doubtful or any(file in self.tables for file in files):
                self._settle_metric(files)
        self.reading.shards = list(self.shards.values())

    def _parse_plainly(self, file: ShardFile, with_last_line: bool = False) -> None:
        try:
            lines, rest = self.split_lines(self.reading.contents[file])
            if with_last_line:
                lines = [*lines, rest]
            elif rest.strip():
                self.unfinished[file] = (lines, rest)
            if file.kind == "values":
                self.tables[file] = plain.parse(lines)
            else:
                self.shards[file].descriptions = lines
        except InputError as error:
            self._refuse(file, error)

    def _refuse(self, file: ShardFile, error: InputError) -> None:
        self.reading.fail(file, error)
        for known in (self.shards, self.tables, self.unfinished):
            known.pop(file, None)

    def _length(self, file: ShardFile) -> int:
        return self.tables[file].length if file in self.tables else self.shards[file].length

    def _settle_last_lines(self) -> None:
        if not self.unfinished:
            return
        is_habit = self._never_ends_lines()
        for file, (lines, rest) in list(self.unfinished.items()):
            if is_habit:
                self._parse_plainly(file, with_last_line=True)
                continue
            message = f"The last line has no end, so it is left out as half-written: {quoted(rest)}."
            self.shards[file].problems.append(Problem(file.name, message, line=len(lines) + 1))
            self.shards[file].is_torn = True

    def _never_ends_lines(self) -> bool:
        """A kill tears one file a rank. If all stop at the same whole line, that is the writer's habit."""
        files = [file for file in self.shards if file.kind != "batches"]
        ranks = {file.rank for file in files}
        if len(self.unfinished) < len(files) or len(files) < 2 * len(ranks):
            return False
        lengths = [self._length(file) for file in files]
        return max(lengths) - min(lengths) <= (len(ranks) > 1) and all(
            not lines or rest.count(",") == lines[-1].count(",")
            for file, (lines, rest) in self.unfinished.items()
            if file.kind == "values"
        )

    def _settle_blank_descriptions(self) -> None:
        """A blank line is an empty description, unless the metrics have no line for it."""
        for file, shard in self.shards.items():
            if not all(shard.descriptions):
                filled = [line for line in shard.descriptions if line]
                if filled and len(filled) == self._longest_beside(file):
                    shard.descriptions = filled

    def _longest_beside(self, file: ShardFile) -> int:
        others = [other for other in self.shards if other != file and other.kind != "batches"]
        peers = [other for other in others if other.rank == file.rank] or others
        return max(map(self._length, peers), default=0)

    def _settle_metric(self, files: list[ShardFile]) -> None:
        for file in files:
            if file in self.tables and self.tables[file].gapped:
                self.tables[file].count_empty_rows(self._longest_beside(file))
        width = self._width(files)
        for file in files:
            shard = self.shards[file]
            if file not in self.tables and (shard.header or shard.values.shape[1] != width):
                shard.header = []
                self._parse_plainly(file)
        headers = Counter(tuple(self.tables[file].header) for file in files if file in self.tables)
        for file in files:
            if (table := self.tables.get(file)) is None:
                continue
            if table.titles and table.length + 1 == self._longest_beside(file):
                # What looked like the header beneath a title is a bad line beneath the header.
                table = plain.parse(table.lines, most_titles=len(table.titles) - 1)
            is_headed = table.header and (headers[tuple(table.header)] > 1 or len(table.header) == width > 1)
            if table.skipped and not is_headed and len(table.rows) == self._longest_beside(file):
                table.count_every_line()
            try:
                table.fill(self.shards[file], width)
            except InputError as error:
                self._refuse(file, error)

    def _width(self, files: list[ShardFile]) -> int:
        """That of most lines, unless a later pass has changed it."""
        by_file = [
            self.tables[file].widths()
            if file in self.tables
            else [self.shards[file].values.shape[1]] * self.shards[file].length
            for file in files
        ]
        counts = Counter(width for widths in by_file for width in widths)
        last = by_file[0][-3:]
        if len(last) == 3 and len(set(last)) == 1 and 3 * counts[last[0]] >= counts.total() > 0:
            changed = by_file[0][0] != last[0]
            if changed:
                return last[0]
        return counts.most_common(1)[0][0] if counts else 1
