"""Fail the build, after all else is done, for a page that failed or under `strict`."""

from runsift.jobs.execute import main
from runsift.jobs.orders import Orders
from runsift.jobs.receipts import Job, Receipt
from runsift.problems import UsageError


def judge_build(job: Job, orders: Orders, previous: Receipt | None) -> Receipt:
    faults = [
        f"The page {key.partition('/')[2]} was not renewed. {failure}"
        for key in orders.jobs
        if key.startswith("render_page/") and job.subject != "tables"
        for failure in orders.failures(key)
    ]
    if orders.settings.strict:
        from runsift.store.frames import scan_table

        problems = scan_table(job.layout, "problems").collect().iter_rows(named=True)
        if serious := [row for row in problems if row["severity"] != "info"]:
            first = "".join(f"\n  {row['run']}: {row['file']}: {row['message']}" for row in serious[:10])
            faults.append(f"`strict` is set and {job.layout.table('problems')} holds {len(serious)}:{first}")
    if faults:
        raise UsageError("\n".join(faults))
    return Receipt()


if __name__ == "__main__":
    main(judge_build)
