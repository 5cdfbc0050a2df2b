"""Execute one page's notebook and write its HTML, unless it would show the same again."""

from dataclasses import replace

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt
from runsift.jobs.worker import shared
from runsift.logbook import log
from runsift.pages.imports import without

# It would load clients for remote file systems, and a formatter for the cell of parameters.
_UNUSED_BY_PAPERMILL = ("pyarrow", "boto3", "gcsfs", "azure", "github", "black")


def render_page(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
    page = job.subject
    listed = Job(job.layout, "list_pages", job.stamp.rpartition(".")[0]).receipt()
    if not listed or page not in listed.pages:
        return Receipt(unchanged=True)
    shows = {page: listed.pages[page]}
    if previous and previous.pages == shows and previous.holds(job.layout):
        return replace(previous, unchanged=True)

    try:
        with without(*_UNUSED_BY_PAPERMILL):
            from runsift.pages.kernel import close_shared
            from runsift.pages.render import render

            shared.callback(close_shared)
            render(job.layout, page, orders.settings, shows[page])
    except Exception as error:
        log.debug("Page %s failed", page, exc_info=True)
        return Receipt(failures=[str(error) or repr(error)])
    return Receipt([f"reports/{page}.html", f"reports/{page}.ipynb"], pages=shows)


if __name__ == "__main__":
    main(render_page, survivable=True)
