"""What a reader gives for one file. Times are seconds since 1970; a clock with no zone is taken as UTC."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import polars as pl

from runsift.formats.logger import Environment, LoggedEnding
from runsift.formats.options import DEFAULTS, ReadOptions
from runsift.problems import Problem, Severity

NAME = pl.Categorical()
POINTS = pl.Schema(
    {
        # As logged. Under a two-line header it is `stream.channel`, or the bare name for `global` columns.
        "key": NAME,
        # Never null: a file with no axis counts its rows from 0.
        "step": pl.Int64(),
        # `step`, `epoch`, `samples` or `row`.
        "step_unit": NAME,
        "epoch": pl.Float64(),
        "samples": pl.Int64(),
        "wall_time": pl.Float64(),
        # Never null: what was not logged is no point.
        "value": pl.Float64(),
        # The rest is null unless the file itself states it.
        "stream": NAME,
        "channel": NAME,
        "stage": NAME,
        "rank": pl.Int32(),
    }
)
EVENTS = pl.Schema(
    {
        "line": pl.Int64(),
        "time": pl.Float64(),
        # DEBUG, INFO, WARNING, ERROR or CRITICAL.
        "level": pl.String(),
        "rank": pl.Int64(),
        "logger": pl.String(),
        "message": pl.String(),
    }
)
_LISTED_PROBLEMS = 20


class RestartMark(NamedTuple):
    """The writer's own mark that training starts again at `step`, after `position` points of the file."""

    position: int
    step: int
    wall_time: float | None


@dataclass
class Reading:
    """The content of one file. Text in it is as logged: secrets are not masked yet."""

    # The name that problems carry.
    file: str
    # Receives the points piece by piece, in file order; `points` then stays empty.
    sink: Callable[[pl.DataFrame], None] | None = None
    options: ReadOptions = DEFAULTS
    point_count: int = 0
    # Of a table: the column that counts each unit.
    axes: dict[str, str] = field(default_factory=dict)
    restarts: list[RestartMark] = field(default_factory=list)
    # The file repeats the run's whole history up to its last step, as each `trainer_state.json` does.
    full_copy: bool = False
    events: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=EVENTS))
    # Hyperparameters, possibly nested.
    config: dict[str, Any] = field(default_factory=dict)
    environment: Environment = field(default_factory=Environment)
    ending: LoggedEnding = field(default_factory=LoggedEnding)
    problems: list[Problem] = field(default_factory=list)
    _pieces: list[pl.DataFrame] = field(default_factory=list, repr=False)

    @property
    def points(self) -> pl.DataFrame:
        """Every point in file order, with the columns of `POINTS`."""
        # Columns that no piece has are filled in last, as constants, which take no memory.
        frame = pl.concat(self._pieces, how="diagonal", rechunk=False) if self._pieces else pl.DataFrame()
        return _complete(frame)

    def add_points(self, frame: pl.DataFrame) -> None:
        """Append points. They need `key`, `step`, `step_unit` and `value`; other columns are optional."""
        if self.options.ignore and len(frame):
            keys = frame["key"].cast(pl.String)
            ignored = [key for key in keys.unique() if re.fullmatch(self.options.ignore, key)]
            frame = frame.filter(~keys.is_in(ignored))
        if frame.is_empty():
            return
        frame = frame.cast({name: POINTS[name] for name in frame.columns})
        self.point_count += len(frame)
        if self.sink:
            self.sink(_complete(frame))
        else:
            self._pieces.append(frame)

    def report(self, message: str, line: int | None = None, severity: Severity = "warning") -> None:
        if len(self.problems) < _LISTED_PROBLEMS or severity == "error":
            self.problems.append(Problem(self.file, message, severity, line))
        elif len(self.problems) == _LISTED_PROBLEMS:
            self.problems.append(Problem(self.file, "Further faults in this file are not listed.", line=line))


def _complete(frame: pl.DataFrame) -> pl.DataFrame:
    if frame.is_empty():
        return pl.DataFrame(schema=POINTS)
    return frame.select(
        name if name in frame.columns else pl.lit(None, kind).alias(name) for name, kind in POINTS.items()
    )
