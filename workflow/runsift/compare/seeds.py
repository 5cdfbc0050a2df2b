"""How large a difference seeds alone can make."""

from typing import NamedTuple

import numpy as np

from runsift.compare.grid import Channel
from runsift.compare.inference import Floats, t_quantile
from runsift.compare.standings import Standing, seeds_of


class SeedNoise(NamedTuple):
    """By channel; NaN where neither side has two seeds. `means` is the difference of the groups' means."""

    single: Floats
    means: Floats
    of_means: Floats
    counts: tuple[int, int]


def channel_noise(
    run: Standing, baseline: Standing, steps: tuple[int, int], split: str, channels: list[Channel]
) -> Floats:
    def values(standing: Standing, step: int) -> Floats:
        grids = [s.run.grids[split] for s in seeds_of(standing.group, step) if split in s.run.grids]
        return np.array([grid.at(step, channels) for grid in grids]).reshape(len(grids), len(channels))

    return _noise(values(run, steps[0]), values(baseline, steps[1]), run.group is baseline.group).single


def score_noise(run: Standing, baseline: Standing, steps: tuple[int, int]) -> SeedNoise:
    def values(standing: Standing, step: int) -> Floats:
        return np.array([s.scores[step] for s in seeds_of(standing.group, step) if step in s.scores])[:, None]

    return _noise(values(run, steps[0]), values(baseline, steps[1]), run.group is baseline.group)


def recipe_verdict(run: Standing, baseline: Standing, noise: SeedNoise) -> str | None:
    """The test of the two groups' mean scores, which takes several seeds a side."""
    if min(noise.counts) < 2 or run.group is baseline.group or run.diverged or baseline.diverged:
        return None
    if abs(noise.means[0]) <= noise.of_means[0]:
        return "unclear"
    assert baseline.task.primary
    return "better" if baseline.task.primary.sign * noise.means[0] < 0 else "worse"


@np.errstate(all="ignore")
def _noise(ours: Floats, theirs: Floats, same_group: bool) -> SeedNoise:
    """95% limits for the difference of two single runs, and of the two means, from the pooled spread."""
    sides = [theirs] if same_group else [ours, theirs]
    counts = np.array([np.isfinite(side).sum(axis=0) for side in sides])
    means = np.array([np.nansum(side, axis=0) for side in sides]) / counts
    squares = sum(np.nansum((side - mean) ** 2, axis=0) for side, mean in zip(sides, means, strict=True))
    df = np.maximum(counts - 1, 0).sum(axis=0).astype(float)
    reach = t_quantile(df) * np.sqrt(squares / df) if df.any() else df + np.nan
    of_means = reach * np.sqrt((1 / counts).sum(axis=0))
    return SeedNoise(
        reach * np.sqrt(2), means[0] - means[-1], of_means, (int(counts[0, 0]), int(counts[-1, 0]))
    )
