"""Tell people what is new."""

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt


def send_alerts(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
    from runsift.alerts import send

    return Receipt(failures=[] if send(job.layout, orders.settings) else ["Not delivered."])


if __name__ == "__main__":
    main(send_alerts, survivable=True)
