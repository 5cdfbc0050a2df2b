"""Bring one run's samples, statistics, curves and metadata up to date with its logs."""

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt


def sift_run(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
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
    return Receipt([f"runs/{run.id}/record.json"], failures=attempt(run.id, stages))


if __name__ == "__main__":
    main(sift_run, survivable=True)
