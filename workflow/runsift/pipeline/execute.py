"""Doing the job that writes a receipt.

With `status`, the job's process has just ended with it. Death by a signal on the last attempt is recorded
as the job's result, so that one run or page that kills its process holds up no other.
"""

import os
import sys
from pathlib import Path

from runsift import logbook
from runsift.logbook import log
from runsift.pipeline import jobs
from runsift.pipeline.tickets import Receipt, Ticket
from runsift.problems import UsageError
from runsift.settings import Settings
from runsift.store.layout import Layout
from runsift.store.locks import locked

_STOP_THE_BUILD = 3
# A shell reports death by a signal as this plus the signal's number.
SIGNALLED = 128


def execute(results: str, receipt: str, attempt: str, status: str | None = None) -> int:
    layout = Layout(Path(results))
    name = Path(receipt).resolve().relative_to((layout.state / "jobs").resolve())
    ticket = Ticket(layout, str(name.parent), name.stem)
    order = ticket.order()
    if not order:
        print(f"A later build has taken over {ticket.job}.", file=sys.stderr)
        return _STOP_THE_BUILD
    if status and (int(status) <= SIGNALLED or int(attempt) < order["attempts"]):
        return int(status)
    settings = Settings.model_validate(order["settings"])
    logbook.start(layout, settings.log_file)
    os.chdir(order["base"])
    try:
        # A cluster job can outlive the build that submitted it.
        with locked(ticket.folder / "lock"):
            ticket.void_others()
            if status:
                failure = f"Its job died with exit status {status} (137 often means out of memory)."
                log.error("%s: %s", ticket.job, failure)
                ticket.sign(Receipt(failure=failure))
            else:
                log.debug("Starting %s", ticket.name)
                ticket.sign(jobs.BY_KIND[name.parts[0]](ticket, order, settings))
    except (UsageError, OSError) as error:
        log.error("%s", error if isinstance(error, UsageError) else f"{ticket.job}: {error}")
        log.debug("The error in full", exc_info=True)
        return _STOP_THE_BUILD
    return 0
