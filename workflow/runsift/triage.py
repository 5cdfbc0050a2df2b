"""The runs, worst first, each with the one reason why it needs attention."""

import polars as pl

from runsift.problems import SEVERITIES
from runsift.store.frames import scan_table
from runsift.store.layout import Layout

_STATUS_SEVERITY = {"crashed": "error", "stalled": "warning"}


def triage(layout: Layout) -> pl.DataFrame:
    """`runs` joined with `ranking`, plus `severity` and `reason`, which are null for a healthy run."""
    runs = scan_table(layout, "runs").collect()
    level = pl.col("severity").cast(pl.Enum(SEVERITIES)).to_physical()
    endings = runs.filter(pl.col("status").is_in(list(_STATUS_SEVERITY))).select(
        "run",
        severity=pl.col("status").replace(_STATUS_SEVERITY),
        reason=pl.coalesce("cause", "status"),
    )
    findings = scan_table(layout, "findings").filter(pl.col("severity") != "info")
    # A run that could not be read must not pass for a healthy one.
    unread = (
        scan_table(layout, "problems")
        .filter(pl.col("severity").is_in(["error", "critical"]))
        .select(
            "run",
            severity=pl.lit("warning"),
            reason=pl.concat_str("file", "message", separator=": ", ignore_nulls=True),
        )
    )
    reasons = (
        pl.concat([endings, findings.select("run", "severity", reason="message").collect(), unread.collect()])
        .sort(level, descending=True, maintain_order=True)
        .unique("run", keep="first", maintain_order=True)
    )
    ranking = scan_table(layout, "ranking").drop("last_step").with_row_index("order").collect()
    return (
        runs.drop("task")
        .join(ranking, on="run", how="left")
        .join(reasons, on="run", how="left")
        .sort(level, "order", "run", descending=[True, False, False], nulls_last=True)
        .drop("order")
    )
