"""What a detector is, and what it reports. Plug-ins import from here."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from runsift.diagnosis.series import Place, Series
from runsift.problems import SEVERITIES, Severity

if TYPE_CHECKING:
    from runsift.diagnosis.run import Run

__all__ = ["Count", "Factor", "Flag", "Place", "Positive", "RunDetector", "Series", "SeriesDetector"]

Count = Annotated[int, Field(ge=1)]
Factor = Annotated[float, Field(gt=1)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class Flag:
    """One thing that is wrong in one place. `step` is its onset, and `message` one sentence."""

    rule: str
    severity: Severity
    message: str
    step: int | None = None
    value: float | None = None
    threshold: float | None = None
    place: Place = field(default_factory=Place)
    unit: str = "step"
    # The last step at which all was well, and the first at which it was well again.
    since: int | None = None
    until: int | None = None
    # Flags that name the same cause make one finding, whatever their steps.
    cause: str | None = None

    def __post_init__(self) -> None:
        if self.severity not in SEVERITIES:
            raise ValueError(f"severity is {self.severity!r}, not one of {', '.join(SEVERITIES)}")
        # Checked here, where the error names the plug-in, and not when the table is written.
        for name, kind in (("message", str), ("step", int), ("value", float), ("threshold", float)):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, kind(getattr(self, name)))


class SeriesDetector(ABC):
    """Called with every series of one of its `kinds`. Subclasses are frozen dataclasses of parameters."""

    rule: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]] = ("loss",)
    min_points: ClassVar[int] = 1

    @abstractmethod
    def __call__(self, series: Series, run: Run) -> Iterable[Flag]: ...

    def flag(self, series: Series, severity: Severity, step: int, message: str, **evidence: Any) -> Flag:
        """A flag on `series`; `evidence` holds further fields of `Flag`, such as `value` and `threshold`."""
        since = series.step_before(step)
        return Flag(
            self.rule, severity, message, step, place=series.place, unit=series.unit, since=since, **evidence
        )


class RunDetector(ABC):
    """Called once with the whole run."""

    rule: ClassVar[str]

    @abstractmethod
    def __call__(self, run: Run) -> Iterable[Flag]: ...


Detector = SeriesDetector | RunDetector


def number(value: float) -> str:
    """Three significant digits, in plain notation where that is short."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"
