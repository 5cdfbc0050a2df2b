"""Finding runs under the log roots, listing their files and naming them."""

from runsift.discovery.found import FoundRun, listing_of

__all__ = ["FoundRun", "listing_of"]
