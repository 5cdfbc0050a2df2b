"""Bringing a run's partitions and statistics up to date with its files and the settings."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, groupby
from posixpath import dirname

import polars as pl

from runsift.logfiles.listing import Listing
from runsift.problems import Problem
from runsift.settings import Settings
from runsift.shards import partition, reading, record
from runsift.shards.examples.stage import Examples
from runsift.shards.files import files_digest, group_files
from runsift.shards.merge.beside import beside
from runsift.shards.merge.lines import arrange
from runsift.shards.merge.profile import DataSet, SiblingEvaluations
from runsift.shards.merge.rows import resolve
from runsift.shards.merge.samplers import Sampler
from runsift.shards.merge.survey import Evaluation
from runsift.shards.model import Key, Shard
from runsift.shards.record import Entry
from runsift.shards.resolved import Resolved
from runsift.shards.secrets import mask_shards
from runsift.shards.statistics.names import misfit, stated_size
from runsift.shards.statistics.tables import TABLES, Collector
from runsift.store.frames import RunStore, conform, from_rows
from runsift.store.freshness import fingerprint

# Bytes of shards held in memory at once. Parsed, they take several times as much.
BATCH_BYTES = 16 * 2**20


def update(listing: Listing, store: RunStore, settings: Settings) -> None:
    """Write `samples`, `evaluations`, `stats`, `histograms`, `worst_samples` and `rank_stats` for a run."""
    _Update(listing, store, settings).run()


class _Update:
    def __init__(self, listing: Listing, store: RunStore, settings: Settings) -> None:
        self.listing, self.store, self.settings = listing, store, settings
        self.sampler = Sampler(settings.shards.sampler or "", settings.shards.batch_size or 0)
        masking = settings.metadata.secret_keys, settings.metadata.secret_values
        self.surveyed_by = fingerprint(
            store.layout, "shards", settings.shards.identity, self.sampler, masking
        )
        self.entries = record.load(store, self.surveyed_by)
        groups, self.problems = group_files(listing)
        self.files = {
            key: files
            for key, files in groups.items()
            if key in self.entries or any(file.kind != "batches" for file in files)
        }
        self.fingerprints = {key: files_digest(files, listing) for key, files in self.files.items()}
        self.analysis = fingerprint(
            store.layout,
            "shards",
            settings.shards.model_dump(include={"channels", "worst_samples", "bins"}),
            settings.metrics.model_dump(),
            masking,
        )
        self.has_tables = all((store.folder / f"{name}.parquet").exists() for name in TABLES)
        self.collector = Collector(settings)
        # Evaluations that neither the logs nor the store can give.
        self.lost: set[Key] = set()
        self._path = cache(lambda key: store.layout.partition(store.run, *key))

    def run(self) -> None:
        taken = {*self.files, *(key for key, entry in self.entries.items() if entry.summary)}
        examples = Examples(self.listing, self.store, self.settings, taken)
        examples.update(self.collector, self.analysis, self.has_tables)
        self.entries = {key: entry for key, entry in self.entries.items() if key not in examples.entries}
        for key in self.files:
            self.entries.setdefault(key, Entry())
        groups = [list(keys) for _, keys in groupby(sorted(self.entries), key=lambda key: key[:2])]
        for keys, dataset in [(keys, self._update_dataset(keys)) for keys in groups]:
            split, name, _ = keys[0]
            # Data sets that were read after it may have more to say.
            if dataset.beside != self._beside(keys):
                dataset = self._update_dataset(keys)
            self.problems += [
                Problem(f"metric/{split}", f"{name}: {n.message}", n.severity) for n in dataset.notes()
            ]
        for key, entry in sorted(self.entries.items()):
            self.problems += [failure for failure in entry.failures if failure.file in self.listing.files]
            self.problems += entry.problems
            if key in self.lost and entry.summary:
                self.problems.append(record.loss(self.store, key, entry.summary))
            elif key in self.lost:
                del self.entries[key]
            elif entry.n_files < entry.n_files_before:
                rest = f"Only {entry.n_files} of its {entry.n_files_before} files were still in the logs."
                self.problems.append(record.loss(self.store, key, None, rest))
        self.problems += self._fewer_ranks_than_beside()
        self._write_tables(examples)
        self.store.write_problems("shards", dict.fromkeys([*self.problems, *examples.problems()]))
        examples.save()
        record.save(self.store, self.surveyed_by, self.entries)

    def _beside(self, keys: list[Key]) -> SiblingEvaluations:
        if len(keys) > 2:
            return SiblingEvaluations()
        return beside(*keys[0][:2], {key: entry.survey for key, entry in self.entries.items()})

    def _update_dataset(self, keys: list[Key]) -> DataSet:
        split, name, _ = keys[0]
        size = stated_size(self.settings.shards.sizes, split, name)

        def pooled() -> DataSet:
            surveys = {k.step: s for k in keys if (s := self.entries[k].survey)}
            return DataSet(split, surveys, size, self._beside(keys))

        # Each batch is merged in the light of the steps seen so far. Later ones seldom change that;
        # where they do, the second round merges it again from the store.
        dataset = None
        for batch in self._batches([key for key in keys if self._needs_reading(key)]):
            self._merge(self._load(batch), dataset := pooled())
        dataset = dataset or pooled()
        while stale := [key for key in keys if key not in self.lost and self._is_stale(key, dataset)]:
            for batch in self._batches(stale):
                self._merge(self._load(batch), dataset)
            dataset = pooled()
        return dataset

    def _has_news(self, key: Key) -> bool:
        return key in self.files and self.entries[key].files != self.fingerprints[key]

    def _needs_reading(self, key: Key) -> bool:
        return self.entries[key].survey is None or self._has_news(key) or not self._path(key).exists()

    def _is_stale(self, key: Key, dataset: DataSet) -> bool:
        entry = self.entries[key]
        is_analysed = entry.analysed == self.analysis and (self.has_tables or key in self.collector.added)
        return not is_analysed or not dataset.is_current(key.step, entry.merged)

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
        found = {key: self._stored(key) for key in keys}
        changed = {key: self.files[key] for key in keys if self._has_news(key)}
        for key, now in reading.read(self.listing, changed):
            found[key] = reading.with_stored(now, found[key])
            entry = self.entries[key]
            entry.failures, entry.merged = now.failures, ""
            # A file that could not be read is tried again by the next job.
            entry.files = "" if now.failures else self.fingerprints[key]
        mask_shards(chain.from_iterable(found.values()), self.settings.metadata)
        loaded = {}
        for key, shards in found.items():
            if any(shard.file.kind != "batches" for shard in shards):
                loaded[key] = shards, Evaluation(arrange(shards, self.settings.shards.identity, self.sampler))
            else:
                self.lost.add(key)
        # One kind of work at a time, as in `_merge`.
        for key, (_, evaluation) in loaded.items():
            self.entries[key].survey = evaluation.survey
        return loaded

    def _stored(self, key: Key) -> list[Shard]:
        if not (shards := partition.load(self._path(key))):
            entry = self.entries[key]
            entry.files, entry.n_files_before = "", max(entry.n_files, entry.n_files_before)
        return shards

    def _merge(self, loaded: dict[Key, tuple[list[Shard], Evaluation]], dataset: DataSet) -> None:
        record.note_unfinished(self.store, loaded)
        # One kind of work at a time over the batch, which keeps its code in the processor's cache.
        merged = [
            (key, shards, resolve(evaluation, dataset.context(key.step)))
            for key, (shards, evaluation) in loaded.items()
        ]
        changed = {
            key: (shards, resolved)
            for key, shards, resolved in merged
            if not dataset.is_current(key.step, self.entries[key].merged)
        }
        for key, content in zip(changed, partition.encode(changed.values()), strict=True):
            self.store.layout.write_bytes(self._path(key), content)
        self.collector.add({key: resolved for key, _, resolved in merged})
        for key, shards, resolved in merged:
            entry = self.entries[key]
            entry.merged, entry.analysed = dataset.digest(key.step, resolved.needs_neighbours), self.analysis
            entry.summary = resolved.summary
            entry.n_files = sum(shard.file.kind != "batches" for shard in shards)
            entry.n_bytes = sum(shard.size for shard in shards)
            entry.problems = list(self._problems(key, shards, resolved))

    def _problems(self, key: Key, shards: list[Shard], resolved: Resolved) -> Iterator[Problem]:
        for shard in shards:
            yield from shard.problems
        files = [shard.file for shard in shards if shard.file.kind != "batches"]
        for note in resolved.notes:
            names = (file.name for file in files if (file.metric, file.rank) == note.shard)
            yield Problem(next(names, dirname(shards[-1].file.name)), note.message, note.severity, note.line)
        for metric in resolved.metrics:
            if complaint := misfit(self.settings.shards.channels, key, metric.name, metric.width):
                yield Problem(None, complaint)

    def _fewer_ranks_than_beside(self) -> Iterator[Problem]:
        """A data set with no other step to go by can still be held against the others at its step."""
        single = {k: e.summary for k, e in self.entries.items() if e.summary and e.summary["passes"] == 1}
        most: dict[tuple[str, int], int] = defaultdict(int)
        for key, summary in single.items():
            most[key.split, key.step] = max(most[key.split, key.step], summary["world_size"])
        for key, summary in sorted(single.items()):
            own, usual = summary["world_size"], most[key.split, key.step]
            if own < min(usual, summary["n_samples"]) and summary["complete"]:
                message = f"{key.dataset} has {own} ranks at step {key.step}, and another data set {usual}."
                yield Problem(f"metric/{key.split}", f"{message} If files are missing, so are samples.")

    def _write_tables(self, examples: Examples) -> None:
        summaries = {
            key: e.summary for owner in (self, examples) for key, e in owner.entries.items() if e.summary
        }
        purged = {
            k for k, entry in self.entries.items() if self._count_listed(k) < entry.n_files
        } | examples.purged()
        evaluations = [
            {**key._asdict(), **summaries[key], "purged": key in purged} for key in sorted(summaries)
        ]
        self.store.write("evaluations", from_rows("evaluations", evaluations))
        if self.has_tables and not (self.collector.added or self.lost or examples.has_dropped_some):
            return
        columns = {"split": pl.String, "dataset": pl.String, "step": pl.Int64}
        unchanged = pl.DataFrame(
            [key for key in summaries if key not in self.collector.added], columns, orient="row"
        )
        for name, new in self.collector.frames():
            rows = conform(name, new.with_columns(run=pl.lit(self.store.run)) if len(new) else new).lazy()
            if len(unchanged):
                kept = self.store.scan(name).join(
                    unchanged.lazy(), on=list(columns), how="semi", maintain_order="left"
                )
                rows = pl.concat([kept, rows])
            ordered = rows.sort(*columns, "metric", "channel_index", maintain_order=True)
            self.store.write(name, ordered.collect().rechunk())

    def _count_listed(self, key: Key) -> int:
        return sum(file.kind != "batches" for file in self.files.get(key, ()))
