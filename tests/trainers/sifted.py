"""Logs taken through discovery and every stage, in this process."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from runsift.discovery.survey import survey
from runsift.jobs import in_process
from runsift.jobs.orders import Orders
from runsift.store.conventions import load_conventions
from runsift.store.layout import Layout

RECORDED = Path(__file__).parent / "logs"
DAY = 86_400


@dataclass
class Sifted:
    layout: Layout

    def table(self, name):
        return pl.read_parquet(self.layout.table(name))

    def rows(self, name, *columns):
        return self.table(name).select(columns).rows()

    @property
    def run(self):
        """The only run's rows of `runs` and `ranking`."""
        ranking, runs = (
            self.table(name).row(by_predicate=pl.lit(True), named=True) for name in ("ranking", "runs")
        )
        return ranking | runs | {"task": ranking["task"]}

    @property
    def checkpoint(self):
        return self.run["checkpoint"] and str(Path(self.run["checkpoint"]).relative_to(self.run["path"]))

    @property
    def conventions(self):
        return load_conventions(self.layout, self.run["run"])

    @property
    def params(self):
        return dict(self.rows("params", "key", "value"))

    @property
    def scores(self):
        """Of each checkpoint, by its name."""
        return {Path(path).name: score for path, score in self.rows("checkpoints", "path", "score")}

    def points(self, key):
        curves = pl.read_parquet(self.layout.curves(self.run["run"]) / "*.parquet")
        return curves.filter(key=key, status="used").sort("step").select("step", "value").rows()


def sift(logs, scratch, after=0, **config):
    """`after` is how many seconds from now the runs' status is judged."""
    layout = Layout(scratch / "results")
    orders = Orders(layout, {"logs": [str(logs)], **config}, ".", 1, surveyed_at=time.time() + after)
    orders.survey = survey(layout, orders.settings)
    assert not in_process.build_tables(orders)
    return Sifted(layout)


def recorded(name, scratch):
    """A copy of what a real tool wrote, for a test to change."""
    return Path(shutil.copytree(RECORDED / name, scratch / "logs"))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
