"""One digest a build, for people who are not looking at the page."""

from runsift.settings import Settings
from runsift.store.layout import Layout


def send(layout: Layout, settings: Settings) -> bool:
    """Announce what is new. True when nothing is left undelivered."""
    raise NotImplementedError
