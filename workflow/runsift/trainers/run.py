"""A run as the functions of a trainer see it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar

from runsift.formats.logger import Loggers

Answer = TypeVar("Answer")
TEXT_LOG = r"(?!rank_|description_|batch_info).*\.(log|out|txt)"


class CurveSummary(NamedTuple):
    """A curve's row of the `series` table."""

    step_unit: str
    stage: str | None
    n: int
    n_nonfinite: int
    first_step: int
    last_step: int
    last: float
    min: float | None
    max: float | None


class EpochSteps(NamedTuple):
    """The steps at which something was logged in one epoch."""

    first: int
    last: int
    validations: list[int]


class SelectedCurve(NamedTuple):
    """The curve by which a tool picks its best model, and who says so."""

    key: str
    better: Literal["lower", "higher"]
    source: str


@dataclass
class LoggedRun:
    # The config, flattened as in `params`.
    settings: Mapping[str, str]
    curves: Mapping[str, CurveSummary]
    # Paths within the run, of present files and of those that the store remembers.
    files: frozenset[str]
    loggers: Loggers
    # A curve's values by step, in the order of the steps.
    values: Callable[[str], dict[int, float]]
    # Of the curves that count steps; empty if they name no epochs.
    epochs: Callable[[], dict[int, EpochSteps]]
    # `parse(text)` of the newest file that matches a regular expression, remembered over a purge.
    read: Callable[[str, Callable[[str], dict[str, Any]]], dict[str, Any]]
    score: SelectedCurve | None = None
    _answers: dict[object, Any] = field(default_factory=dict, repr=False)

    def once(self, work: Callable[["LoggedRun"], Answer]) -> Answer:
        """`work(run)`, remembered, for what each checkpoint would otherwise work out anew."""
        if work not in self._answers:
            self._answers[work] = work(self)
        answer: Answer = self._answers[work]
        return answer

    def number(self, *keys: str) -> float | None:
        """The first of these settings that is a positive number."""
        for key in keys:
            text = self.settings.get(key, "")
            try:
                # A config tree leaves `${other.key}` unresolved.
                if (
                    0
                    < (number := float(self.settings.get(text[2:-1], text) if "${" in text else text))
                    < math.inf
                ):
                    return number
            except ValueError:
                continue
        return None

    def span(self, unit: str) -> tuple[int, int] | None:
        """The first and last step of the curves that count in this unit."""
        curves = [
            c for key, c in self.curves.items() if c.step_unit == unit and not key.startswith("system/")
        ]
        return (min(c.first_step for c in curves), max(c.last_step for c in curves)) if curves else None

    def steps_are_epochs(self) -> bool:
        """Whether curves that name no epochs have one point at every step, as if the step were the epoch."""
        curves = [curve for curve in self.curves.values() if curve.step_unit == "step" and curve.n > 1]
        dense = all(curve.n == curve.last_step - curve.first_step + 1 for curve in curves)
        return bool(curves) and dense and not self.epochs()

    def epoch_span(self) -> tuple[int, int] | None:
        """The first and last epoch that the curves show."""
        epochs = [*(self.span("epoch") or ()), *self.epochs()]
        if epochs:
            return min(epochs), max(epochs)
        return self.span("step") if self.steps_are_epochs() else None

    def first_epoch(self, usual: int) -> int:
        """The number that the curves give the first epoch: `usual` unless they begin with 0 or 1."""
        first = (self.span("epoch") or (None,))[0]
        return first if first is not None and first in (0, 1) else usual

    def best_step(self) -> int | None:
        """Where the score was first at its best."""
        if not self.score:
            return None
        values = {step: value for step, value in self.values(self.score.key).items() if math.isfinite(value)}
        return (min if self.score.better == "lower" else max)(values, key=values.__getitem__, default=None)
