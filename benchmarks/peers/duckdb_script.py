"""The pandas script's job in DuckDB, with one glob for each run and metric and no sniffing.

Two processes of one thread each take the runs in turn: one process does not keep two cores busy on this.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import duckdb

QUANTILES = {"min": 0, "q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "max": 1}


def quoted(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def shards(run: Path, name: str, columns: dict[str, str], options: str) -> str:
    files = quoted(run / f"metric/*/step_*/*/{name}_rank*")
    options += ", header = false, auto_detect = false, quote = ''"
    return f'read_csv({files}, columns = {columns}, {options}) AS "{name} files"'


def process_run(results: Path, run: Path) -> None:
    database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    first = next(run.glob("metric/*/step_*/*"))
    columns = {}
    for path in sorted(first.glob("*_rank0.csv")):
        metric = path.name.removesuffix("_rank0.csv")
        columns[metric] = [f"{metric}_{n}" for n in range(path.read_text().partition("\n")[0].count(",") + 1)]
    # Globs are sorted and rows keep their order, so the files of all metrics line up.
    values = " POSITIONAL JOIN ".join(
        shards(run, metric, dict.fromkeys(names, "DOUBLE"), "delim = ','")
        for metric, names in columns.items()
    )
    descriptions = shards(run, "description", {"description": "VARCHAR"}, "delim = '\t', filename = true")
    database.execute(f"CREATE TABLE lines AS FROM {descriptions} POSITIONAL JOIN {values}")
    database.execute(rf"""
        CREATE TABLE merged AS
        WITH files AS (
            SELECT filename, min(rowid) AS start, string_split(filename, '/') AS parts,
                parts[-4] AS split, parts[-2] AS dataset, parts[-3][6:]::BIGINT AS step,
                regexp_extract(filename, '(\d+)\.txt$', 1)::BIGINT AS rank,
                count(*) OVER (PARTITION BY parts[-4:-2]) AS ranks
            FROM lines GROUP BY filename
        ), placed AS (
            SELECT {quoted(run.name)} AS run, split, dataset, step, rank, lines.rowid - start AS line,
                rank + line * ranks AS position, lines.* EXCLUDE filename
            FROM lines JOIN files USING (filename)
        ), firsts AS (
            SELECT split, dataset, step, description, min(position) AS sample FROM placed GROUP BY ALL
        )
        SELECT * EXCLUDE position, if(position = sample, 'used', 'padding') AS status
        FROM placed JOIN firsts USING (split, dataset, step, description)
    """)
    database.execute(f"""
        COPY (FROM merged ORDER BY split, dataset, step) TO {quoted(results / "samples")}
        (FORMAT parquet, PARTITION_BY (run, split, dataset, step), OVERWRITE_OR_IGNORE)
    """)
    summaries = ", ".join(
        f"""{{metric: {quoted(metric)}, channel_index: {index}, n: count(*),
            n_nonfinite: count(*) - count({finite}), mean: avg({finite}), std: stddev({finite}),
            q: quantile_cont({finite}, {list(QUANTILES.values())})}}"""
        for metric, names in columns.items()
        for index, finite in enumerate(f'if(isfinite("{name}"), "{name}", NULL)' for name in names)
    )
    quantiles = ", ".join(f'q[{number}] AS "{name}"' for number, name in enumerate(QUANTILES, 1))
    database.execute(f"""
        COPY (SELECT * EXCLUDE q, {quantiles} FROM (
            SELECT run, split, dataset, step, unnest([{summaries}], max_depth := 2)
            FROM merged WHERE status = 'used' GROUP BY run, split, dataset, step
        )) TO {quoted(results / "parts" / f"{run.name}.parquet")}
    """)


if __name__ == "__main__":
    logs, results = map(Path, sys.argv[1:])
    for folder in ("samples", "parts"):
        (results / folder).mkdir(parents=True)
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(partial(process_run, results), sorted(logs.glob("*/runs/*"))))
    duckdb.read_parquet(str(results / "parts/*.parquet")).write_parquet(str(results / "stats.parquet"))
