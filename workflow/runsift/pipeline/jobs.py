"""What each kind of job does. Each imports only its own stages, since every job is a new process."""

import shutil
from collections.abc import Callable
from typing import Any

from runsift.logbook import log
from runsift.pipeline.tickets import Receipt, Ticket
from runsift.problems import UsageError
from runsift.settings import Settings

Order = dict[str, Any]


def _run(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    from runsift.pipeline.sift_run import sift_run

    return sift_run(ticket, order, settings)


def _batch(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    from runsift.pipeline.batch import run_batch

    return run_batch(ticket.layout, order["tickets"])


def _tables(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    from runsift.pipeline.tables import build_tables

    return build_tables(ticket.layout, order, settings)


def _page_list(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    from runsift.pages.plan import plan

    pages = plan(ticket.layout, settings)
    page_jobs = ticket.layout.state / "jobs" / "page"
    for folder in page_jobs.glob("*/*/"):
        if str(folder.relative_to(page_jobs)) not in pages:
            shutil.rmtree(folder, ignore_errors=True)
    return Receipt(details=pages)


def _page(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    from runsift.pages.render import render

    try:
        render(ticket.layout, ticket.subject, settings)
    except Exception as error:
        log.debug("Page %s failed", ticket.subject, exc_info=True)
        return Receipt(failure=str(error) or repr(error))
    return Receipt(products=[f"reports/{ticket.subject}.html", f"reports/{ticket.subject}.ipynb"])


def _alerts(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    from runsift.alerts import send

    return Receipt(failure=None if send(ticket.layout, settings) else "Not delivered.")


def _publish(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    from runsift.publish import publish

    publish(ticket.layout, ticket.subject, settings)
    return Receipt()


def _verdict(ticket: Ticket, order: Order, settings: Settings) -> Receipt:
    faults = []
    for name in order["pages"]:
        page = Ticket(ticket.layout, *name.rsplit("/", 1))
        if (receipt := page.receipt()) and receipt.failure:
            faults.append(f"The page {page.subject} was not renewed. {receipt.failure}")
    if settings.strict:
        from runsift.store.frames import scan_table

        problems = scan_table(ticket.layout, "problems").collect().iter_rows(named=True)
        if serious := [row for row in problems if row["severity"] != "info"]:
            first = "".join(f"\n  {row['run']}: {row['file']}: {row['message']}" for row in serious[:10])
            faults.append(
                f"`strict` is set and {ticket.layout.table('problems')} holds {len(serious)}:{first}"
            )
    if faults:
        raise UsageError("\n".join(faults))
    return Receipt()


BY_KIND: dict[str, Callable[[Ticket, Order, Settings], Receipt]] = {
    "run": _run,
    "batch": _batch,
    "tables": _tables,
    "page_list": _page_list,
    "page": _page,
    "alerts": _alerts,
    "publish": _publish,
    "verdict": _verdict,
}
