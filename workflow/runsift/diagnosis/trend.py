"""Block medians and noise level of a series."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

BLOCKS = 40
# The present level of a long series is taken from this many points, so that a late change shows.
_TAIL_POINTS = 25
_MAD_TO_SIGMA = 1.4826


def median(values: Floats) -> float:
    """The median, ten times faster than numpy's on short arrays."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2]) / 2 + float(ordered[len(ordered) // 2]) / 2


def quantile(values: Floats, share: float) -> float:
    return float(np.sort(values)[round(share * (len(values) - 1))])


def scatter(values: Floats) -> float:
    """The standard deviation of the noise. Slopes, jumps and outliers hardly affect it."""
    if len(values) < 3:
        return 0.0
    bends = values[2:] - 2 * values[1:-1] + values[:-2]
    return median(np.abs(bends)) * _MAD_TO_SIGMA / math.sqrt(6)


def block_medians(values: Floats, width: int) -> Floats:
    """The lower median of each whole block."""
    blocks, middle = values[: len(values) // width * width].reshape(-1, width), (width - 1) // 2
    if width > 10_000:
        # One at a time, to spare a copy of the whole curve.
        return np.array([np.partition(block, middle)[middle] for block in blocks])
    return np.sort(blocks, axis=1)[:, middle].copy()


def start_of_last_stretch(condition: NDArray[np.bool_]) -> int:
    """The index from which `condition` holds to the end; its length if the last is false."""
    return 0 if condition.all() else len(condition) - int(np.argmin(condition[::-1]))


def longest_stretch(condition: NDArray[np.bool_]) -> int:
    edges = np.flatnonzero(np.diff(condition, prepend=False, append=False))
    return int((edges[1::2] - edges[::2]).max(initial=0))


@dataclass(frozen=True)
class Scale:
    """Maps values to badness: higher is worse, and twice as bad is log(2) more."""

    sign: float
    # For a series that is never negative, what zero counts as; else the change that counts as a factor of e.
    unit: float
    logarithmic: bool

    @classmethod
    def of(cls, values: Floats, higher_is_better: bool) -> "Scale":
        sign = -1.0 if higher_is_better else 1.0
        if values.min() >= 0:
            return cls(sign, float(values.min(where=values > 0, initial=values.max() or 1.0)), True)
        some = values[:: max(1, len(values) // 1000)]
        spread = quantile(some, 0.9) / 2 - quantile(some, 0.1) / 2
        return cls(sign, max(spread, abs(median(some)) / 2, 1e-12), False)

    def badness(self, values: Floats) -> Floats:
        result: Floats = np.maximum(values, self.unit) if self.logarithmic else values / self.unit
        if self.logarithmic:
            np.log(result, out=result)
        result *= self.sign
        return result

    def value(self, badness: float) -> float:
        signed = badness * self.sign
        return math.exp(min(signed, 700)) if self.logarithmic else signed * self.unit


@dataclass(frozen=True, eq=False)
class Trend:
    """`levels` is the median badness of each block of `width` points, and `steps` is where each begins."""

    scale: Scale
    steps: Ints
    levels: Floats
    width: int
    n_points: int
    # The last value as it was logged.
    last: float
    # The badness at the very beginning and at the very end, and the noise of each.
    start: float
    end: float
    start_noise: float
    end_noise: float

    @classmethod
    def of(cls, steps: Ints, badness: Floats, scale: Scale, last: float) -> "Trend":
        width = max(1, len(badness) // BLOCKS)
        levels = block_medians(badness, width) if width > 1 else badness
        tail = badness[-max(3, min(width, _TAIL_POINTS)) :]
        # A median would lag one point behind a steady rise.
        rising = width == 1 and len(badness) > 3 and (np.diff(badness[-4:]) > 0).all()
        return cls(
            scale,
            steps[::width][: len(levels)].copy(),
            levels,
            width,
            len(badness),
            last,
            float(badness[0]),
            float(tail[-1]) if rising else median(tail),
            scatter(badness[:100]),
            scatter(badness[-100:]) / math.sqrt(len(tail)),
        )

    @property
    def reached(self) -> float:
        """The value that a series has worsened to: for a short one, its last if that is worse still."""
        return self.scale.value(max(self.end, float(self.levels[-1])) if self.width == 1 else self.end)

    @cached_property
    def noise(self) -> float:
        """Of one level. In logarithms the noise of a loss grows as it falls, so the later half counts too."""
        later = self.levels[len(self.levels) // 2 :]
        return max(scatter(self.levels), scatter(later) if len(later) >= 10 else 0.0)

    @cached_property
    def smooth(self) -> Floats:
        """The levels without single dips and peaks, each being the median of three."""
        if len(self.levels) < 8:
            return self.levels
        before, here, after = self.levels[:-2], self.levels[1:-1], self.levels[2:]
        middle = np.maximum(np.minimum(before, here), np.minimum(np.maximum(before, here), after))
        return np.concatenate(([max(self.levels[0], middle[0])], middle, [middle[-1]]))

    def gain_since(self, step: int) -> float:
        """How much better the end is than the level at `step`, less what noise explains."""
        index = max(0, int(np.searchsorted(self.steps, step, "right")) - 1)
        late = median(self.smooth[-max(1, (len(self.levels) - index) // 4) :])
        return float(self.smooth[index]) - late - self.noise

    @cached_property
    def overall_gain(self) -> tuple[float, float]:
        """How much better the last quarter is than the beginning, and the standard error of that."""
        quarter = max(1, len(self.levels) // 4)
        late = median(self.levels[-quarter:])
        # A quick learner makes all its progress within the first points.
        for early, noise in ((self.start, self.start_noise), (float(self.levels[0]), self.noise)):
            if early - late > max(3 * noise, 0.05):
                return early - late, noise
        return median(self.levels[:quarter]) - late, 1.25 * self.noise * math.sqrt(2 / quarter)
