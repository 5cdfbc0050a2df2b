"""Bringing a run's partitions and statistics up to date with its files and the settings."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from posixpath import dirname

import polars as pl

from runsift.digest import digest
from runsift.discovery.listing import Listing
from runsift.problems import Problem
from runsift.settings import Settings
from runsift.shards import partition, reading, record
from runsift.shards.files import fingerprint, group_files
from runsift.shards.merge.dataset import DataSet
from runsift.shards.merge.lines import arrange
from runsift.shards.merge.rows import resolve
from runsift.shards.merge.survey import Evaluation
from runsift.shards.model import Key, Shard
from runsift.shards.record import Entry
from runsift.statistics.names import names_dataset
from runsift.statistics.tables import TABLES, Collector
from runsift.store.frames import RunStore, conform, from_rows

# Bytes of shards held in memory at once. Parsed, they take several times as much.
BATCH_BYTES = 16 * 2**20


def update(listing: Listing, store: RunStore, settings: Settings) -> None:
    """Write `samples`, `evaluations`, `stats`, `histograms`, `worst_samples` and `rank_stats` for a run."""
    _Update(listing, store, settings).run()


class _Update:
    def __init__(self, listing: Listing, store: RunStore, settings: Settings) -> None:
        self.listing, self.store, self.settings = listing, store, settings
        self.identity = list(settings.shards.identity)
        self.entries = record.load(store, self.identity)
        groups, self.problems = group_files(listing)
        self.files = {
            key: files
            for key, files in groups.items()
            if key in self.entries or any(file.kind != "batches" for file in files)
        }
        self.fingerprints = {key: fingerprint(files, listing) for key, files in self.files.items()}
        self.analysis = digest(
            settings.shards.model_dump(include={"channels", "worst_samples", "bins"}),
            settings.metrics.model_dump(),
        )
        self.has_tables = all((store.folder / f"{name}.parquet").exists() for name in TABLES)
        # Evaluations whose rows in the tables are out of date, and the new rows with their batch.
        self.redone: dict[Key, int] = {}
        self.new_rows: list[dict[str, pl.DataFrame]] = []

    def run(self) -> None:
        for key in self.files:
            self.entries.setdefault(key, Entry())
        for (split, name), keys in groupby(sorted(self.entries), key=lambda key: key[:2]):
            self._update_dataset(split, name, list(keys))
        self._write_tables()
        for entry in self.entries.values():
            self.problems += entry.failures + entry.problems
        self.store.write_problems("shards", dict.fromkeys(self.problems))
        record.save(self.store, self.identity, self.entries)

    def _path(self, key: Key) -> Path:
        return self.store.layout.partition(self.store.run, *key)

    def _update_dataset(self, split: str, name: str, keys: list[Key]) -> None:
        sizes = self.settings.shards.sizes
        size = next((n for pattern, n in sizes.items() if names_dataset(pattern, split, name)), None)

        def pooled() -> DataSet:
            surveys = {k.step: s for k in keys if k in self.entries and (s := self.entries[k].survey)}
            return DataSet(split, surveys, size)

        # Each batch is merged in the light of the steps seen so far. Later ones seldom change that;
        # where they do, the second round merges it again from the store.
        for batch in self._batches([key for key in keys if self._needs_reading(key)]):
            loaded = self._load(batch)
            self._merge(loaded, pooled())
        dataset = pooled()
        while stale := [key for key in keys if key in self.entries and self._is_stale(key, dataset)]:
            for batch in self._batches(stale):
                self._merge(self._load(batch), dataset)
            dataset = pooled()
        self.problems += [
            Problem(f"metric/{split}", f"{name}: {n.message}", n.severity) for n in dataset.notes()
        ]

    def _needs_reading(self, key: Key) -> bool:
        entry = self.entries[key]
        if not self._path(key).exists():
            entry.files, entry.survey = "", None
        return entry.survey is None or (key in self.files and entry.files != self.fingerprints[key])

    def _is_stale(self, key: Key, dataset: DataSet) -> bool:
        entry = self.entries[key]
        is_analysed = entry.analysed == self.analysis and (self.has_tables or key in self.redone)
        return entry.merged != dataset.digest(key.step) or not is_analysed

    def _batches(self, keys: list[Key]) -> Iterator[list[Key]]:
        batch: list[Key] = []
        held = 0
        for key in keys:
            listed = sum(self.listing.files[file.name].size for file in self.files.get(key, ()))
            weight = max(listed, self.entries[key].n_bytes) or BATCH_BYTES // 4
            if batch and held + weight > BATCH_BYTES:
                yield batch
                batch, held = [], 0
            batch.append(key)
            held += weight
        if batch:
            yield batch

    def _load(self, keys: list[Key]) -> dict[Key, tuple[list[Shard], Evaluation]]:
        """The shards of these evaluations: from the logs if they changed, and otherwise from the store."""
        stored = {key: self._stored(key) for key in keys}
        changed = {
            k: self.files[k]
            for k in keys
            if k in self.files and self.entries[k].files != self.fingerprints[k]
        }
        for key, now in reading.read(self.listing.folder, changed) if changed else ():
            stored[key] = reading.with_stored(now, stored[key])
            entry = self.entries[key]
            entry.failures, entry.merged = now.failures, ""
            entry.files = self.fingerprints[key]
        loaded = {}
        for key, shards in stored.items():
            if not any(shard.file.kind != "batches" for shard in shards):
                self.problems += self.entries.pop(key).failures
                self.redone[key] = -1
                continue
            evaluation = Evaluation(arrange(shards, self.identity))
            self.entries[key].survey = evaluation.survey
            loaded[key] = shards, evaluation
        return loaded

    def _stored(self, key: Key) -> list[Shard]:
        try:
            return partition.load(self._path(key))
        except partition.DamagedError as error:
            self.entries[key].files = ""
            if key not in self.files:
                raise OSError(f"{self._path(key)} is damaged, and its logs are gone: {error}") from error
            return []

    def _merge(self, loaded: dict[Key, tuple[list[Shard], Evaluation]], dataset: DataSet) -> None:
        record.note_unfinished(self.store, loaded)
        collector = Collector(self.settings)
        for key, (shards, evaluation) in loaded.items():
            entry = self.entries[key]
            resolved = resolve(evaluation, dataset.context(key.step))
            if entry.merged != dataset.digest(key.step):
                self.store.layout.write_bytes(self._path(key), partition.encode(shards, resolved))
            entry.merged, entry.analysed = dataset.digest(key.step), self.analysis
            entry.summary = dict(resolved.summary)
            entry.n_files = sum(shard.file.kind != "batches" for shard in shards)
            entry.n_bytes = sum(shard.size for shard in shards)
            folder = dirname(shards[-1].file.name)
            names = {(s.file.metric, s.file.rank): s.file.name for s in shards if s.file.kind == "values"}
            entry.problems = [problem for shard in shards for problem in shard.problems]
            entry.problems += [
                Problem(names[n.shard] if n.shard else folder, n.message, n.severity) for n in resolved.notes
            ]
            entry.problems += [Problem(None, message) for message in collector.add(key, resolved)]
            self.redone[key] = len(self.new_rows)
        self.new_rows.append(collector.frames())

    def _write_tables(self) -> None:
        def is_purged(key: Key) -> bool:
            return sum(file.kind != "batches" for file in self.files.get(key, ())) < self.entries[key].n_files

        rows = [
            key._asdict() | self.entries[key].summary | {"purged": is_purged(key)}
            for key in sorted(self.entries)
        ]
        self.store.write("evaluations", from_rows("evaluations", rows))
        if self.has_tables and not self.redone:
            return
        keys = ["split", "dataset", "step"]
        origin = pl.DataFrame(
            [(*key, self.redone.get(key, -1)) for key in self.entries],
            schema={"split": pl.String, "dataset": pl.String, "step": pl.Int64, "batch": pl.Int64},
            orient="row",
        )
        for name in TABLES:
            parts = {-1: self.store.read(name)} | {
                i: f[name] for i, f in enumerate(self.new_rows) if name in f
            }
            current = [
                conform(
                    name, frame.join(origin.filter(batch=batch), on=keys, how="semi", maintain_order="left")
                )
                for batch, frame in parts.items()
            ]
            order = [*keys, "metric", "channel_index"]
            self.store.write(name, pl.concat(current).sort(order, maintain_order=True).rechunk())
