"""The metadata stage of a run's job."""

from runsift.logfiles.listing import Listing
from runsift.metadata import images
from runsift.metadata.batch_shapes import read_batch_shapes
from runsift.metadata.checkpoints import list_checkpoints
from runsift.metadata.config import read_params
from runsift.metadata.file_cache import FileCache
from runsift.metadata.info import read_info
from runsift.settings.metadata import MetadataSettings
from runsift.store.frames import RunStore, from_rows
from runsift.store.freshness import fingerprint


def update(listing: Listing, store: RunStore, settings: MetadataSettings) -> None:
    record = store.load("metadata", {})
    loggers = store.load("loggers", {})
    made_by = fingerprint(store.layout, "metadata", settings.secret_keys, settings.secret_values)
    cache = FileCache(listing, settings, record.get("files", {}), made_by)
    params = read_params(cache, loggers)
    info = read_info(cache, params, loggers)
    shapes = read_batch_shapes(cache)
    checkpoints = list_checkpoints(listing, record.get("checkpoints", []))
    index = images.update_index(listing, store, record.get("images", {}), settings.thumbnails)

    # The record holds all that was read, and every job derives the tables from it again.
    store.save("metadata", {"files": cache.entries, "checkpoints": checkpoints, "images": index})
    tables = {
        "params": [{"key": key, "value": value} for key, value in sorted(params.items())],
        "checkpoint_files": checkpoints,
        "batch_shapes": shapes,
        "images": images.image_rows(index),
    }
    for name, rows in tables.items():
        store.write(name, from_rows(name, rows))
    store.save("info", info)
    store.write_problems("metadata", cache.problems + images.image_problems(index))
    images.remove_unused_thumbnails(store, index)
