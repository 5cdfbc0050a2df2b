"""One module a format, found by being here and named after it. Each defines

    recognise(head: Head) -> bool
    read(path: Path, reading: Reading) -> None

A reader of tables may add `first_rows(head) -> list[Row] | None`, by which `why_not` explains a refusal.

Discovery imports them all from the Snakefile, so whatever needs polars or numpy is imported inside `read`.
"""
