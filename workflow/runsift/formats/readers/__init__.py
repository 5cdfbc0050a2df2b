"""One module a format, found by being here and named after it. Each defines

    recognise(head: Head) -> bool
    read(path: Path, reading: Reading) -> None

Discovery imports them all from the Snakefile, so whatever needs polars or numpy is imported inside `read`.
"""
