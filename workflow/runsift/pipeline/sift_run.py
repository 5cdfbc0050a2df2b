"""One run's job: bring its part of the store up to date with its logs and the settings."""

import errno
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from runsift import curves, diagnosis, metadata, shards
from runsift.discovery.record import make_record
from runsift.logbook import log
from runsift.logfiles.listing import Listing, list_run
from runsift.logfiles.secrets import mask_text
from runsift.pipeline.tickets import Receipt, Ticket
from runsift.problems import Problem, UsageError
from runsift.settings import Settings
from runsift.store.frames import RunStore

_RESULTS_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EFBIG)


def sift_run(ticket: Ticket, order: dict[str, Any], settings: Settings) -> Receipt:
    store = RunStore(ticket.layout, ticket.subject)
    folder = Path(order["path"])
    listing = list_run(folder, order["boundaries"]) if order["owns_folder"] else Listing(folder)
    # First, so that whatever is stored under this id is known to belong to this folder.
    record = make_record(listing, store.load("record"), ticket.stamp, order["archived"])
    store.save("record", record)

    stages: dict[str, Callable[[], None]] = {
        "Merging the shards": lambda: shards.update(listing, store, settings),
        "Reading the curves": lambda: curves.update(listing, store, settings),
        "Reading the metadata": lambda: metadata.update(listing, store, settings),
        "Diagnosing the run": lambda: diagnosis.update(store, settings),
    }
    failures = []
    for name, stage in stages.items():
        try:
            stage()
        except (Exception, pl.exceptions.PanicException) as error:
            if isinstance(error, UsageError) or _is_about_results(error):
                raise
            failures.append(mask_text(f"{name} failed: {type(error).__name__}: {error}")[:500])
            log.warning("%s: %s", store.run, failures[-1])
            log.debug("The error in full", exc_info=True)
    outcome = store.load("outcome", {})
    store.write_problems("job", listing.problems + [Problem(None, failure, "error") for failure in failures])
    store.save("record", {**record, "ended": not failures and bool(outcome.get("ended"))})
    return Receipt([f"runs/{store.run}/record.json"], outcome.get("recheck_at"), " ".join(failures) or None)


def _is_about_results(error: BaseException) -> bool:
    # polars gives the cause only as text.
    return any(os.strerror(number) in str(error) for number in _RESULTS_UNWRITABLE)
