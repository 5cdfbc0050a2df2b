"""A run's folder and its store, for tests of the metadata stage."""

import io
import shutil

import polars as pl
from PIL import Image

from runsift import metadata
from runsift.logfiles.listing import list_run
from runsift.settings import Settings
from runsift.store.frames import RunStore
from runsift.store.layout import Layout
from runsift.trainers import load_trainers, recognise


class SampleRun:
    def __init__(self, scratch, folder=None, results="results"):
        self.folder = folder or scratch / "run"
        self.store = RunStore(Layout(scratch / results), "run")

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        found = recognise(self.folder, list_run(self.folder).files, load_trainers())
        self.store.save("record", {"trainers": found, "archived": False})
        return self

    def update(self, **settings):
        metadata.update(list_run(self.folder), self.store, Settings(metadata=settings))
        return self

    def purge(self):
        shutil.rmtree(self.folder)
        return self

    @property
    def params(self):
        return dict(self.store.read("params").select("key", "value").rows())

    @property
    def info(self):
        return self.store.load("info")

    @property
    def problems(self):
        return pl.read_parquet(self.store.folder / "problems" / "metadata.parquet").to_dicts()

    def rows(self, table, *columns):
        return self.store.read(table).select(columns).rows()

    def stored(self):
        """Everything that a reader of the store can see."""
        tables = {
            name: self.store.read(name).rows()
            for name in ("params", "checkpoint_files", "batch_shapes", "images")
        }
        thumbnails = sorted(path.name for path in self.store.folder.glob("thumbnails/*"))
        return {**tables, "info": self.info, "problems": self.problems, "thumbnails": thumbnails}


def png(colour="red", size=(40, 30), mode="RGB"):
    content = io.BytesIO()
    Image.new(mode, size, colour).save(content, "png")
    return content.getvalue()
