"""Bring one run's samples, statistics, curves and metadata up to date with its logs."""

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt
from runsift.store.inventory import Inventory


def sift_run(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
    inventory = Inventory(job.layout, job.subject)
    if orders.runs[job.subject].archived and (lost := inventory.lost_records()):
        failure = "{} is missing or damaged, and the logs are gone. The run's tables stay as they were."
        return Receipt(failures=[failure.format(path) for path in lost])
    # With no receipt, what the last job wrote may never have reached the disk.
    inventory.mend(thorough=previous is None)
    with inventory.changing():
        receipt = _sift(job, orders)
        inventory.save_spare()
    return receipt


def _sift(job: Job, orders: Orders) -> Receipt:
    from runsift import curves, discovery, metadata, shards
    from runsift.discovery.record import make_record
    from runsift.discovery.skipped import skipped_in
    from runsift.jobs.attempt import attempt
    from runsift.store.frames import RunStore, from_rows

    run, store, settings = orders.runs[job.subject], RunStore(job.layout, job.subject), orders.settings
    listing = discovery.listing_of(run, orders.survey.boundaries)
    # First, so that whatever is stored under this id is known to belong to this folder.
    record = make_record(run, listing, store.load("record"), job.stamp, settings.trainers.plugins)
    store.save("record", record)
    store.write_problems("job", listing.problems)

    def name_unread_files() -> None:
        rows = skipped_in(listing, shards.files_used(store), job.layout, run.id, settings)
        store.write("skipped", from_rows("skipped", map(vars, rows)))

    stages = {
        "Merging the shards": lambda: shards.update(listing, store, settings),
        "Reading the curves": lambda: curves.update(listing, store, settings),
        "Reading the metadata": lambda: metadata.update(listing, store, settings),
        "Naming the files not read": name_unread_files,
    }
    failures = attempt(run.id, stages, settings.metadata)
    is_due_again = any(problem.may_pass for problem in store.reported)
    valid_until = orders.surveyed_at if is_due_again else None
    # The next survey must be able to match it, and a cluster's node may see other files than the survey does.
    files_digest = run.contents.files_digest or record["files_digest"]
    return Receipt(valid_until=valid_until, failures=failures, files_digest=files_digest)


if __name__ == "__main__":
    main(sift_run, survivable=True)
