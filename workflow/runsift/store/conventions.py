"""What a run's trainer says about its curves and its end: the store's `conventions.json`.

The metadata stage writes it; diagnosis, comparison and `runsift explain` read it. Keys are the run's own
curve keys. Where the record is silent, a curve's name is all there is to go by.
"""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from runsift.store.layout import Layout, read_json


@dataclass(frozen=True)
class CurveRole:
    """None leaves that part to the curve's name. A `neutral` curve is a setting, a timing or a count."""

    kind: Literal["loss", "score", "neutral"] | None
    split: Literal["train", "valid", "test"] | None
    # Who says so, as a phrase: `greater_is_better in training_args.bin`, `Ultralytics' convention`.
    source: str
    # It may worsen or swing widely in healthy training, like the rewards and losses of RL.
    moving_target: bool = False


@dataclass(frozen=True)
class ExpectedChange:
    """The trainer itself makes these curves jump at `step`, the first on their axis with the new level."""

    keys: list[str]
    step: int
    reason: str


@dataclass(frozen=True)
class Assumption:
    about: Literal["axis", "validation", "checkpoint", "end", "settings"]
    # A whole sentence, and the line of settings that settles it, if one does.
    text: str
    setting: str | None = None

    @property
    def sentence(self) -> str:
        return f"{self.text} If not, set `{self.setting}`." if self.setting else self.text


@dataclass(frozen=True)
class PlannedLength:
    unit: Literal["step", "epoch"]
    total: int
    source: str
    # Of a length in epochs: how many are surely done, and how many may be although no curve shows it yet.
    done: int = 0
    done_at_most: int = 0


@dataclass(frozen=True)
class Ending:
    status: Literal["finished", "early_stopped", "crashed"]
    cause: str | None = None


@dataclass(frozen=True)
class LogLines:
    """What a tool writes to its text log, as regular expressions that polars can read."""

    # A new start of the run.
    start: tuple[str, ...] = ()
    # A line that ends every start which Python survives. The log surely or probably has one if it has these.
    exit: tuple[str, ...] = ()
    promises_exit: tuple[str, ...] = ()
    suggests_exit: tuple[str, ...] = ()
    finished: tuple[str, ...] = ()
    early_stop: tuple[str, ...] = ()
    out_of_time: tuple[str, ...] = ()


@dataclass(frozen=True)
class Conventions:
    trainer: str = "generic"
    # The curve by which the trainer itself picks its best model. It always has a role with a kind.
    score: str | None = None
    score_source: str | None = None
    roles: dict[str, CurveRole] = field(default_factory=dict)
    expected_changes: list[ExpectedChange] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    lengths: list[PlannedLength] = field(default_factory=list)
    # What the trainer's own files say of the end, and whether silence without one is a stall.
    ending: Ending | None = None
    expects_end: bool = False
    logs_nan_as_zero: bool = False
    # Those of all known tools, since the lines themselves show which one wrote a log.
    lines: LogLines = LogLines()
    # Why its settings allow it to end short of its planned length, such as `Early stopping`.
    may_stop_by: str | None = None


def load_conventions(layout: Layout, run: str) -> Conventions:
    return conventions_from(read_json(layout.run_folder(run) / "conventions.json", {}))


def conventions_from(record: dict[str, Any]) -> Conventions:
    return Conventions(
        record.get("trainer", "generic"),
        record.get("score"),
        record.get("score_source"),
        {key: CurveRole(**role) for key, role in record.get("roles", {}).items()},
        [ExpectedChange(**change) for change in record.get("expected_changes", [])],
        [Assumption(**assumption) for assumption in record.get("assumptions", [])],
        [PlannedLength(**length) for length in record.get("lengths", [])],
        Ending(**record["ending"]) if record.get("ending") else None,
        record.get("expects_end", False),
        record.get("logs_nan_as_zero", False),
        LogLines(**{kind: tuple(patterns) for kind, patterns in record.get("lines", {}).items()}),
        record.get("may_stop_by"),
    )


def save_conventions(layout: Layout, run: str, conventions: Conventions) -> None:
    layout.write_json(layout.run_folder(run) / "conventions.json", asdict(conventions))
