"""What a detector is given: one curve, or one channel's statistics over the evaluations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from runsift.diagnosis.trend import Floats, Ints, Scale, Trend
from runsift.roles import Role

Family = tuple[str | None, ...]
# `scale` is NaN, scale and collapse, which need no direction.
Checks = Literal["all", "scale", "nan", "none"]


class Place(NamedTuple):
    """What a flag is about: the `key` of a curve, a channel, a data set, or with no field the whole run."""

    split: str | None = None
    dataset: str | None = None
    metric: str | None = None
    channel: str | None = None
    key: str | None = None

    @property
    def name(self) -> str:
        """What patterns in the settings are matched with."""
        return "/".join(part for part in self if part is not None)

    @property
    def label(self) -> str:
        """How a message names it."""
        if self.metric is None:
            return self.name
        channel = f" channel {self.channel}" if self.channel else ""
        return f"{self.dataset}/{self.metric}{channel}" + (
            "" if self.split == "valid" else f" ({self.split})"
        )


@dataclass(frozen=True, eq=False)
class Series:
    """`steps` and `values` are the finite points in order; for a channel, complete evaluations' means."""

    place: Place
    role: Role
    steps: Ints
    values: Floats
    # Every step, and the share of its values that are NaN or infinite: 0 or 1 for a curve.
    all_steps: Ints
    nonfinite: Floats
    unit: str = "step"
    # Series of one family are peers: the channels of a metric, or of a stream.
    family: Family | None = None
    stream: str | None = None
    # For a channel, the numeric columns of `stats` at `steps`.
    stats: Mapping[str, Floats] = field(default_factory=dict)
    checks: Checks = "all"
    # It counts as a loss only because nothing says which way is better.
    assumed_loss: bool = False

    @property
    def label(self) -> str:
        return self.place.label

    @property
    def is_curve(self) -> bool:
        return self.place.key is not None

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.values, self.role.kind == "score")

    @cached_property
    def badness(self) -> Floats:
        return self.scale.badness(self.values)

    @cached_property
    def trend(self) -> Trend:
        return Trend.of(self.steps, self.badness, self.scale, float(self.values[-1]))

    def at(self, index: int) -> str:
        """`step 40` or `epoch 3`, for the finite point at `index`."""
        return self.when(int(self.steps[index]))

    def when(self, step: int) -> str:
        return f"{step:,} samples" if self.unit == "samples" else f"{self.unit} {step}"

    def step_before(self, step: int) -> int:
        """The last step at which it was looked at before `step`, or -1."""
        index = int(np.searchsorted(self.all_steps, step))
        return int(self.all_steps[index - 1]) if index else -1


class SeriesTrend(NamedTuple):
    """A series without its points, which is enough to compare it with the others."""

    place: Place
    role: Role
    unit: str
    family: Family | None
    trend: Trend
