"""Writes shards as a distributed trainer does, and merges them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from runsift import shards
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.store.layout import Layout

DESCRIBE = {
    "unique": lambda sample, rng: f"case: {sample}, site=s{sample % 4}",
    "constant": lambda sample, rng: "a sample",
    "few": lambda sample, rng: f"kind {sample % 3}",
    "changing": lambda sample, rng: f"idx: {sample}, random state: {rng.random()}",
    "none": None,
}


@dataclass
class Trainer:
    folder: Path
    size: int = 21
    batch: int = 4
    descriptions: str = "unique"
    batch_info: bool = False
    per_batch: bool = False
    pad: bool = True
    distributed: bool = True
    header: str = ""
    split: str = "valid"
    dataset: str = "data"
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def errors(self, width=2):
        return self.rng.lognormal(size=(self.size, width))

    def path(self, step, name=""):
        return self.folder / "metric" / self.split / f"step_{step}" / self.dataset / name

    def evaluate(self, step, world, values=None, batches=None, order=None, lagging=()):
        """Append one pass and return its values. `batches` is where a kill stops all ranks, or each."""
        values = self.errors() if values is None else values
        order = np.arange(self.size) if order is None else order
        if self.pad and self.distributed:
            order = np.resize(order, -(-self.size // world) * world)
        for rank in range(world):
            own = order[rank::world] if self.distributed else order
            groups = [own[start : start + self.batch] for start in range(0, len(own), self.batch)]
            groups = groups[: batches[rank] if isinstance(batches, list) else batches]
            self._write_rank(step, rank, groups, values, rank in lagging)
        return values

    def _write_rank(self, step, rank, groups, values, lags):
        if not groups:
            return
        if describe := DESCRIBE[self.descriptions]:
            texts = [describe(sample, self.rng) for group in groups for sample in group]
            append(self.path(step, f"description_rank{rank}.txt"), texts)
        if self.batch_info:
            path = self.folder / "batch_info" / self.path(step).relative_to(self.folder / "metric")
            headings = [f"-----begin Valid Dataset # 0 - data - Batch {n} " for n in range(len(groups))]
            append(path / f"rank_{rank}.txt", headings[:2])
        written = groups[:-1] if lags else groups
        lines = [",".join(map(repr, self._noisy(values[s]))) for group in written for s in group]
        append(self.path(step, f"error_rank{rank}.csv"), [self.header] * bool(self.header) + lines)
        if self.per_batch:
            append(self.path(step, f"peak_rank{rank}.csv"), [repr(float(values[g].max())) for g in written])

    def _noisy(self, row):
        """A repeat matches its twin closely, not bit for bit."""
        noise = 1 + self.rng.uniform(-5e-7, 5e-7, len(row))
        return np.where(row == np.round(row), row, row * noise).tolist()


def append(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


def merge(folder, results=None, **settings):
    store = RunStore(Layout(results or folder.parent / "results"), "run")
    shards.update(list_run(folder), store, Settings(shards=settings))
    return store


def problems_of(store, *severities):
    rows = pl.read_parquet(store.folder / "problems" / "shards.parquet").to_dicts()
    return [row for row in rows if not severities or row["severity"] in severities]


def warnings_of(store):
    return [row["message"] for row in problems_of(store, "warning", "error")]


def evaluation(store, step):
    return store.read("evaluations").filter(step=step).row(0, named=True)


def used(store, step, metric="error", split="valid"):
    rows = store.scan_samples(split, "data", step).collect()
    return rows.filter(metric=metric, status="used").sort("sample", maintain_order=True)


def recovers(store, step, values, split="valid"):
    """Whether the used rows are the data set, each sample once and in its place."""
    rows = used(store, step, split=split)
    return rows["sample"].to_list() == list(range(len(values))) and np.allclose(
        rows["values"].to_list(), values, rtol=1e-5, atol=0, equal_nan=True
    )


def snapshot(store):
    """The bytes of every partition and table."""
    root = store.layout.root
    return {str(path.relative_to(root)): path.read_bytes() for path in sorted(root.rglob("*.parquet"))}


def complete_by_metric(store, step):
    return dict(store.read("stats").filter(step=step).select("metric", "complete").rows())


any_descriptions = pytest.mark.parametrize("descriptions", DESCRIBE)
