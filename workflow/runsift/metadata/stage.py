"""The metadata stage of a run's job."""

from runsift.discovery.listing import Listing
from runsift.settings.metadata import MetadataSettings
from runsift.store.frames import RunStore


def update(listing: Listing, store: RunStore, settings: MetadataSettings) -> None:
    store.save("info", {})
