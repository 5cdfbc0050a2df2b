"""Reading and writing the store's Parquet files with their declared columns."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from runsift.problems import SEVERITIES, Problem, RunProblems, UsageError
from runsift.store.damage import fault_of
from runsift.store.layout import Layout, read_json
from runsift.store.schemas import SCHEMAS


def empty(name: str) -> pl.DataFrame:
    return pl.DataFrame(schema=SCHEMAS[name])


def conform(name: str, frame: pl.DataFrame) -> pl.DataFrame:
    """Order and type the columns as declared; those that are missing become null."""
    if frame.schema == SCHEMAS[name]:
        return frame
    if frame.is_empty():
        return empty(name)
    absent = [pl.lit(None).alias(column) for column in SCHEMAS[name] if column not in frame.columns]
    return frame.with_columns(absent).select(pl.col(c).cast(kind) for c, kind in SCHEMAS[name].items())


def from_rows(name: str, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=SCHEMAS[name])


def write_frame(layout: Layout, path: Path, frame: pl.DataFrame) -> None:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression_level=1)
    layout.write_bytes(path, buffer.getvalue())


def scan_file(name: str, path: Path) -> pl.LazyFrame:
    """One file of a table, or no rows if it does not exist. A damaged one is named."""
    if (fault := fault_of(path)) not in (None, "missing"):
        raise UsageError(f"{path} is {fault}. The next `runsift run` makes it again.")
    return scan_parts(name, [path])


def scan_parts(name: str, parts: Iterable[Path]) -> pl.LazyFrame:
    """The rows of those files that exist. Columns that a file predates are null."""
    if not (present := [part for part in parts if part.exists()]):
        return empty(name).lazy()
    return pl.scan_parquet(
        present, schema=SCHEMAS[name], missing_columns="insert", glob=False, hive_partitioning=False
    )


def check_whole(files: Iterable[Path]) -> None:
    """Name the first damaged file of curves or samples. One that a build has just removed is no fault."""
    for path in files:
        if (fault := fault_of(path)) not in (None, "missing"):
            raise UsageError(
                f"{path} is {fault}. `runsift run --config full_check=true` makes it again, "
                "or says what is lost."
            )


def scan_table(layout: Layout, name: str) -> pl.LazyFrame:
    return scan_file(name, layout.table(name))


def write_table(layout: Layout, name: str, frame: pl.DataFrame) -> None:
    write_frame(layout, layout.table(name), conform(name, frame))


def problem_rows(problems: RunProblems) -> pl.DataFrame:
    return from_rows("problems", ({"run": run, **asdict(problem)} for run, problem in problems))


def complete_problems(layout: Layout, others: RunProblems) -> None:
    """Write the table `problems`: the gathered ones and these."""
    rows = pl.concat([scan_file("problems", layout.gathered_problems).collect(), problem_rows(others)])
    worst_first = -pl.col("severity").cast(pl.Enum(SEVERITIES)).to_physical().cast(pl.Int8)
    rows = rows.sort("run", worst_first, "file", "line", "message")
    # Two stages may meet the same fault, such as a file that cannot be opened, and weigh it differently.
    once = rows.unique(["run", "file", "line", "message"], keep="first", maintain_order=True)
    write_table(layout, "problems", once)


@dataclass(frozen=True)
class RunStore:
    """What the store holds about one run."""

    layout: Layout
    run: str
    # Those that were written through this object.
    reported: list[Problem] = field(default_factory=list, compare=False)

    @property
    def folder(self) -> Path:
        return self.layout.run_folder(self.run)

    def scan(self, name: str) -> pl.LazyFrame:
        return scan_file(name, self.folder / f"{name}.parquet")

    def read(self, name: str) -> pl.DataFrame:
        return self.scan(name).collect()

    def write(self, name: str, frame: pl.DataFrame) -> None:
        """Replace this run's part of a table. The `run` column is filled in here."""
        write_frame(self.layout, self.folder / f"{name}.parquet", self._own(name, frame))

    def write_problems(self, stage: str, problems: Iterable[Problem]) -> None:
        """Replace all the problems that a stage has reported for this run."""
        self.reported.extend(problems := list(problems))
        frame = self._own("problems", from_rows("problems", map(asdict, problems)))
        write_frame(self.layout, self.folder / "problems" / f"{stage}.parquet", frame)

    def load(self, name: str, default: Any = None) -> Any:
        return read_json(self.folder / f"{name}.json", default)

    def save(self, name: str, value: object) -> None:
        self.layout.write_json(self.folder / f"{name}.json", value)

    def scan_curves(self) -> pl.LazyFrame:
        """Every point of every curve, whatever its status."""
        files = sorted(self.layout.curves(self.run).glob("*.parquet"))
        if not files:
            return empty("curves").lazy()
        check_whole(files)
        return pl.scan_parquet(files, glob=False, hive_partitioning=False)

    def scan_samples(self, split: str, dataset: str, step: int) -> pl.LazyFrame:
        """Every line of one evaluation, whatever its status."""
        return scan_file("samples", self.layout.partition(self.run, split, dataset, step))

    def _own(self, name: str, frame: pl.DataFrame) -> pl.DataFrame:
        return conform(name, frame.with_columns(run=pl.lit(self.run))) if len(frame) else empty(name)
