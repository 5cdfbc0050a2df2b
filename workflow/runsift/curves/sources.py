"""Reading the files that changed into the store, and the record of what has been read."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, cast

import polars as pl

from runsift import formats
from runsift.curves.lost import content_of, missing_chunks, still_lost, table_of
from runsift.curves.pieces import Extent, Piece, PointWriter, chunk_folder, read_chunk, write_chunk
from runsift.curves.places import oldest_first
from runsift.curves.succession import Succession, holds, succession
from runsift.digest import digest
from runsift.formats.logger import LoggerRecord, Loggers
from runsift.formats.options import DEFAULTS, ReadOptions
from runsift.logfiles.files import WIPED, ends_digest, is_wiped_at
from runsift.logfiles.listing import SHARD, Listing
from runsift.masking import mask_params, mask_text
from runsift.problems import Problem
from runsift.settings import Settings
from runsift.settings.metadata import MetadataSettings
from runsift.store.frames import RunStore
from runsift.store.freshness import fingerprint
from runsift.trainers.registry import log_file
from runsift.trainers.trainer import Trainer

RECORD = "sources"
SHORTER = "The file is now only the beginning of what it was. The longer version in the store is kept."


@dataclass
class Sources:
    pieces: list[Piece] = field(default_factory=list)
    # A digest of the state in which each file was looked at, log or not.
    seen: dict[str, str] = field(default_factory=dict)
    problems: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    loggers: Loggers = field(default_factory=dict)
    # Of the code and the masking under which the files in `seen` were read.
    fingerprint: str = ""
    lost: list[Piece] = field(default_factory=list)
    # For each table with a lost piece: the `content_of` the others when the loss was found.
    at_loss: dict[str, str] = field(default_factory=dict)

    def frozen(self) -> set[str]:
        """The tables that are better left as they are: they hold a lost piece, and lack no news."""
        return {table for table, then in self.at_loss.items() if then == content_of(table, self.pieces)}

    def all_problems(self) -> list[Problem]:
        return [Problem(**fields) for name in sorted(self.problems) for fields in self.problems[name]]


def refresh(listing: Listing, store: RunStore, settings: Settings, trainers: Sequence[Trainer]) -> Sources:
    """Bring the stored sources up to date. What came from files that are gone stays."""
    sources = _load(store)
    secrets = settings.metadata
    states = dict(_states(listing, settings, trainers))
    if not sources.fingerprint:
        _add_extents(sources, states, listing)
    current = fingerprint(store.layout, "curves", secrets.secret_keys, secrets.secret_values)
    if sources.fingerprint != current:
        _mask_again(sources, store, secrets)
        sources.seen, sources.fingerprint = {}, current
    changed = {name for name, state in states.items() if sources.seen.get(name) != state}
    # The pieces that may turn up under another name: their own file is gone or has other content now.
    loose = [piece for piece in sources.pieces if piece.source in changed or piece.source not in states]
    fresh = []
    for name in sorted(changed, key=oldest_first):
        if wiped := [old for old in loose if old.source == name and _is_wiped(old, listing)]:
            # Should the file go on after the NULs, its points follow the stored ones.
            loose = [old for old in loose if old not in wiped or _is_from_text(old)]
            if is_wiped_at(listing.folder / name, listing.files[name].size):
                sources.problems[name], sources.seen[name] = [asdict(Problem(name, WIPED))], states[name]
                continue
        options = replace(_options(name, listing, settings, trainers), part=listing.part)
        pieces, sources.seen[name] = _read(name, listing, store, sources, secrets, options), states[name]
        if not _reread(name, pieces, loose, listing, sources):
            fresh += pieces
    fresh = [piece for piece in fresh if not _adopt_moved(piece, loose, store, sources)]
    for piece in fresh:
        _succeed(piece, loose, store, sources)
    sources.pieces.sort(key=lambda piece: (oldest_first(piece.source), piece.generation))
    _save(sources, store, states)
    return sources


def _load(store: RunStore) -> Sources:
    record = store.load(RECORD, {})
    record.pop("masking", None)
    known = [Piece.from_json(piece) for kind in ("pieces", "lost") for piece in record.pop(kind, ())]
    sources = Sources(**record)
    for piece in known:
        (sources.lost if missing_chunks(store, piece) else sources.pieces).append(piece)
    for piece in sources.lost:
        sources.seen.pop(piece.source, None)
    return sources


def _save(sources: Sources, store: RunStore, files: Container[str]) -> None:
    """Without what is known of files that are gone and left no piece, or the chunks that no piece names."""
    sources.seen = {name: state for name, state in sources.seen.items() if name in files}
    stored = {piece.source for piece in sources.pieces}
    sources.problems = {
        n: rows for n, rows in sources.problems.items() if rows and (n in files or n in stored)
    }
    # An error may have been the file system's, so such a file is tried again.
    for name in sources.problems:
        if _has_error(sources, name):
            sources.seen.pop(name, None)
    sources.lost = still_lost(sources.lost, sources.pieces)
    sources.at_loss = {
        table: sources.at_loss.get(table) or content_of(table, sources.pieces)
        for table in map(table_of, sources.lost)
    }
    plain = {kind: [vars(piece) for piece in getattr(sources, kind)] for kind in ("pieces", "lost")}
    store.save(RECORD, vars(sources) | plain)
    named = {chunk for piece in (*sources.pieces, *sources.lost) for chunk in piece.chunks}
    for path in chunk_folder(store).glob("*.parquet"):
        if path.name not in named:
            path.unlink()


def _extent(listing: Listing, name: str, size: int) -> Extent | None:
    try:
        return size, ends_digest(listing.folder / name, size)
    except OSError:
        return None


def _is_wiped(old: Piece, listing: Listing) -> bool:
    """Whether NULs have taken the place of bytes that the piece was read from."""
    size = old.extent[0] if old.extent else 0
    return is_wiped_at(listing.folder / old.source, size) and old.extent != _extent(listing, old.source, size)


def _reread(name: str, new: list[Piece], loose: list[Piece], listing: Listing, sources: Sources) -> bool:
    """Replace the pieces whose bytes the file still begins with, however differently they now read."""
    own = [old for old in loose if old.source == name]
    # Every reading of a text log has events, but not every one has curves.
    latest = [old for old in own if old.format != formats.PRINTED][-1:]
    extent = latest[0].extent if latest else None
    if not extent or _has_error(sources, name) or extent != _extent(listing, name, extent[0]):
        return False
    for old in own:
        if old.extent == extent:
            loose.remove(old)
            sources.pieces.remove(old)
    for piece in new:
        if piece.rows:
            _append(piece, sources)
    return True


def _has_error(sources: Sources, name: str) -> bool:
    return any(row["severity"] == "error" for row in sources.problems.get(name, ()))


def _add_extents(sources: Sources, states: dict[str, str], listing: Listing) -> None:
    """Format 1 has none. A file that is as it was last seen gave its latest piece, unless it had shrunk."""
    for name, piece in {piece.source: piece for piece in sources.pieces}.items():
        shrunk = any(row["message"] == SHORTER for row in sources.problems.get(name, ()))
        if name in states and sources.seen.get(name) == states[name] and not shrunk and not _is_text(piece):
            with suppress(OSError):
                if formats.sniff(listing.folder / name) not in (None, formats.TEXT):
                    piece.extent = _extent(listing, name, listing.files[name].size)


def _options(name: str, listing: Listing, settings: Settings, trainers: Sequence[Trainer]) -> ReadOptions:
    options = formats.options_for(listing.folder / name, settings.curves, settings.shards.examples)
    rule = log_file(trainers, name)
    return rule.options(options, listing.folder / name) if rule else options


def _states(listing: Listing, settings: Settings, trainers: Sequence[Trainer]) -> Iterator[tuple[str, str]]:
    """The files that may be logs. A file's state includes the folders that are read along with it."""
    folders = {f"/{folder}/" for folders in formats.COMPANIONS.values() for folder in folders}
    companions: dict[str, list[object]] = {}
    files = listing.files if settings.curves.files else listing.without_shards
    for folder in sorted(folders):
        for name in sorted(name for name in files if folder in f"/{name}"):
            companions.setdefault(f"/{name}".partition(folder)[0], []).append((name, files[name]))
    general = formats.options_for(listing.folder, settings.curves)
    by_file = settings.curves.files or settings.shards.examples or any(trainer.logs for trainer in trainers)
    for name, state in files.items():
        if not settings.curves.files and SHARD.search(f"/{name}"):
            continue
        options = _options(name, listing, settings, trainers) if by_file else general
        if options.reader or formats.may_hold_logs(name):
            chosen = (
                []
                if options == DEFAULTS
                else [
                    options.reader,
                    options.step,
                    settings.curves.printed,
                    options.columns,
                    options.ignore,
                    str(options.validation),
                    str(options.examples),
                ]
            )
            yield name, digest(state, companions.get(f"/{name}".rpartition("/")[0]), *chosen)


def _read(
    name: str,
    listing: Listing,
    store: RunStore,
    sources: Sources,
    secrets: MetadataSettings,
    options: ReadOptions,
) -> list[Piece]:
    """What a file holds now. A text log gives its events and, apart from them, its printed curves."""
    path = listing.folder / name
    try:
        format = None if options.ignore == ".*" else formats.sniff(path, options)
    except OSError as error:
        sources.problems[name] = [asdict(Problem(name, f"Cannot read it: {error.strerror}.", "error"))]
        return []
    if format is None or format == formats.EXAMPLES:
        sources.problems.pop(name, None)
        return []
    extent = _extent(listing, name, listing.files[name].size)
    piece = Piece(name, formats.PRINTED if format == formats.TEXT else format, extent=extent)
    writer = PointWriter(store, piece)
    reading = formats.read(path, format, name, writer.add, options)
    writer.close()
    if piece.rows:
        piece.head = digest(piece.tracks[0], read_chunk(store, piece.chunks[0], "step", "value").row(0))
        piece.axes = reading.axes
        piece.marks = [restart.position for restart in reading.restarts]
        piece.mark_steps = [restart.step for restart in reading.restarts]
        piece.copied_at = listing.files[name].mtime_ns if reading.full_copy else None
    pieces = [piece]
    if format == formats.TEXT:
        pieces = [_events(Piece(name, format, extent=extent), reading.events, store, secrets)]
        pieces += [piece] if piece.rows else []
    sources.problems[name] = [asdict(problem) for problem in reading.problems]
    if reading.config or reading.environment or reading.ending:
        record = LoggerRecord(
            format=format, config=reading.config, environment=reading.environment, ending=reading.ending
        )
        # Settings that the file no longer gives were purged from beside it, or are yet to be rewritten.
        if before := sources.loggers.get(name):
            record["config"] = before["config"] | reading.config
            record["environment"] = before["environment"] | reading.environment
        sources.loggers[name] = _masked_logger(record, secrets)
    return pieces


def _events(piece: Piece, events: pl.DataFrame, store: RunStore, secrets: MetadataSettings) -> Piece:
    if len(events):
        first = events.row(0, named=True)
        piece.head = digest(first["time"], mask_text(first["message"].partition("\n")[0]))
        piece.rows, piece.chunks = len(events), [write_chunk(store, _masked(events, secrets))]
    return piece


def _adopt_moved(new: Piece, loose: list[Piece], store: RunStore, sources: Sources) -> bool:
    """Let a file take the place of what it held under another name, such as `train.log.1` of `train.log`."""
    name = PurePosixPath(new.source).name
    alike = [
        old
        for old in loose
        if (old.format, old.head) == (new.format, new.head)
        and (_is_from_text(new) or PurePosixPath(old.source).name == name)
    ]
    if all(old.source == new.source for old in alike):
        return False
    # A file that has merely grown takes the place of no other.
    alike.sort(key=lambda old: old.source != new.source)
    old = next((old for old in alike if old.rows <= new.rows and holds(store, new, old)), None)
    if old is None or old.source == new.source:
        return False
    loose.remove(old)
    sources.pieces.remove(old)
    sources.loggers.pop(old.source, None)
    _append(new, sources)
    return True


def _succeed(new: Piece, loose: list[Piece], store: RunStore, sources: Sources) -> None:
    same = [old for old in loose if old.source == new.source and _is_text(old) == _is_text(new)]
    if not _is_from_text(new):
        # The first, torn line of a table may have passed for a text log.
        sources.pieces = [old for old in sources.pieces if old.source != new.source or not _is_text(old)]
    old = max(same, key=lambda piece: piece.generation, default=None)
    outcome = succession(store, old, new) if old else Succession.FOLLOWS
    if old and outcome is Succession.REPLACES:
        sources.pieces.remove(old)
    if outcome is Succession.FALLS_SHORT:
        if not _is_from_text(new):
            sources.problems[new.source].append(asdict(Problem(new.source, SHORTER, "info")))
    elif new.rows:
        _append(new, sources)


def _is_text(piece: Piece) -> bool:
    return piece.format == formats.TEXT


def _is_from_text(piece: Piece) -> bool:
    return piece.format in (formats.TEXT, formats.PRINTED)


def _append(new: Piece, sources: Sources) -> None:
    same = (old for old in sources.pieces if old.source == new.source and _is_text(old) == _is_text(new))
    new.generation = max((old.generation + 1 for old in same), default=0)
    sources.pieces.append(new)


def _mask_again(sources: Sources, store: RunStore, secrets: MetadataSettings) -> None:
    """New masking must also reach what is stored of purged files."""
    texts = [piece for piece in sources.pieces if piece.format == formats.TEXT]
    for piece in texts:
        piece.chunks = [write_chunk(store, _masked(events, secrets)) for events in piece.frames(store)]
    sources.problems = {n: [asdict(Problem(**row)) for row in rows] for n, rows in sources.problems.items()}
    sources.loggers = {name: _masked_logger(said, secrets) for name, said in sources.loggers.items()}


def _masked(events: pl.DataFrame, secrets: MetadataSettings) -> pl.DataFrame:
    messages = [mask_text(message, secrets) for message in events["message"]]
    return events.with_columns(message=pl.Series(messages, dtype=pl.String))


def _masked_logger(record: LoggerRecord, secrets: MetadataSettings) -> LoggerRecord:
    parts = {part: mask_params(value, secrets) for part, value in record.items() if isinstance(value, dict)}
    return cast(LoggerRecord, {**record, **parts})
