"""Copy the tables to W&B or MLflow."""

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt


def publish_to(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
    from runsift.publish import publish

    publish(job.layout, job.subject, orders.settings)
    return Receipt()


if __name__ == "__main__":
    main(publish_to)
