"""Small runs written as a trainer would, and sifted by the real stages."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from runsift import curves, diagnosis, metadata, shards
from runsift.diagnosis.status import status_at
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.conventions import save_conventions
from runsift.store.frames import RunStore
from runsift.store.layout import Layout


def falling(n=300, noise=0.02, seed=0):
    return (0.5 + 3 / np.sqrt(1 + np.arange(n))) * np.exp(np.random.default_rng(seed).normal(0, noise, n))


def changed(values, where, to):
    values = values.copy()
    values[where] = to
    return values


@dataclass
class Trial:
    root: Path

    @property
    def logs(self):
        return self.root / "logs"

    @property
    def store(self):
        return RunStore(Layout(self.root / "results"), "run")

    def write(self, name, text):
        path = self.logs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return self

    def curves(self, columns):
        frame = pl.DataFrame(columns)
        return self.write(
            "metrics.csv", (frame if "step" in columns else frame.with_row_index("step")).write_csv()
        )

    def shards(self, change=lambda values, step: None, ranks=4, steps=8, dataset="sea", metric="error"):
        """64 samples of 6 channels that improve; `change` edits each evaluation in place."""
        rng = np.random.default_rng(1)
        for step in range(100, 100 * steps + 1, 100):
            values = rng.lognormal(0, 0.3, (64, 6)) * (1 + 200 / step)
            change(values, step)
            for rank in range(ranks):
                folder = f"metric/valid/step_{step}/{dataset}"
                lines = [",".join(map(str, row)) for row in values[rank::ranks]]
                self.write(f"{folder}/{metric}_rank{rank}.csv", "\n".join(lines) + "\n")
                self.write(
                    f"{folder}/description_rank{rank}.txt",
                    "".join(f"id={i}\n" for i in range(rank, 64, ranks)),
                )
        return self

    def sift(self, folder=None, record=None, conventions=None, **config):
        self.settings = Settings.model_validate(config)
        listing = list_run(folder or self.logs)
        self.store.save("record", record or {"last_modified": 1e9})
        for stage in (shards, curves, metadata):
            stage.update(listing, self.store, self.settings)
        if conventions:
            save_conventions(self.store.layout, "run", conventions)
        diagnosis.update(self.store, self.settings)
        self.flags, self.findings = self.store.read("flags"), self.store.read("findings")
        self.problems = pl.read_parquet(self.store.folder / "problems/diagnosis.parquet")["message"].to_list()
        assert not self.problems or self.settings.diagnosis.plugins
        return self

    @property
    def serious(self):
        """The rule and onset of each finding that is a warning or worse."""
        return self.findings.filter(pl.col("severity") != "info").select("rule", "step").rows()

    def status(self, now=4e9):
        return status_at(self.store.load("outcome"), now, self.settings)
