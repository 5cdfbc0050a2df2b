"""Which points to send to a service that can add to a history but never change it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

POINT = ("name", "step")
SENT = pl.Schema({"name": pl.String(), "step": pl.Int64(), "value": pl.Float64()})
POINTS = pl.Schema({**SENT, "wall_time": pl.Float64()})


@dataclass(frozen=True)
class PointUpdate:
    # Points to send; `correction` is true where the service has another value for the step.
    points: pl.DataFrame
    # All that the service holds once they are sent.
    sent: pl.DataFrame
    # The present last value of each series.
    latest: dict[str, float]
    # From this step on, some series shows a value that was corrected or withdrawn.
    revised_from: int | None


def changes(wanted: pl.DataFrame, sent: pl.DataFrame) -> PointUpdate:
    both = wanted.join(sent.rename({"value": "old"}), on=POINT, how="left", maintain_order="left")
    value, old = pl.col("value"), pl.col("old")
    same = (value == old) | value.is_close(old, rel_tol=1e-12)
    points = both.filter(~same.fill_null(False)).with_columns(correction=old.is_not_null()).drop("old")
    withdrawn = sent.join(wanted, on=POINT, how="anti")
    revised = pl.concat([points.filter("correction")["step"], withdrawn["step"]])
    return PointUpdate(
        points,
        newest(sent, points),
        dict(wanted.group_by("name").agg(value.sort_by("step").last()).sort("name").iter_rows()),
        revised.sort().first() if len(revised) else None,  # type: ignore[arg-type]
    )


def newest(*publications: pl.DataFrame) -> pl.DataFrame:
    """The value that was sent last for each step of each series."""
    points = pl.concat([pl.DataFrame(schema=SENT), *(part.select(*SENT) for part in publications)])
    return points.unique(POINT, keep="last").sort(POINT)


def thin(curve: pl.DataFrame, limit: int, also: pl.Series) -> pl.DataFrame:
    """Logged points that keep a curve's shape, and those at the steps `also`.

    Each window gives its lowest and highest point, its first NaN and its first infinity. The windows of
    `curves.reduce` shift as a curve grows, which would add old points at every publication. These are a
    power of two wide and start at step 0, so a longer curve's are unions of the old ones.
    """
    steps, values = curve["step"].to_numpy(), curve["value"].to_numpy()
    rows = None
    if not (steps[1:] > steps[:-1]).all():
        # A service shows one value a step: a non-finite one if there is any, else the last.
        rows = np.lexsort((~np.isfinite(values), steps))
        rows = rows[np.append(np.diff(steps[rows]) > 0, True)]
        steps, values = steps[rows], values[rows]
    kept = np.arange(len(steps)) if len(steps) <= limit else _landmarks(steps, values, limit, also)
    return curve[kept if rows is None else rows[kept]]


def _landmarks(
    steps: NDArray[np.int64], values: NDArray[np.float64], limit: int, also: pl.Series
) -> NDArray[np.int64]:
    first, last = int(steps[0]), int(steps[-1])
    shift = ((last - first) // (limit // 2)).bit_length()
    starts = np.searchsorted(steps, np.arange(first >> shift, (last >> shift) + 1) << shift)
    places = np.searchsorted(steps, also.to_numpy()).clip(max=len(steps) - 1)
    kept = [0, len(steps) - 1, *places[steps[places] == also.to_numpy()]]
    for start, end in pairwise([*starts, len(steps)]):
        window = values[start:end]
        finite = np.isfinite(window)
        if finite.any():
            kept.append(start + np.where(finite, window, np.inf).argmin())
            kept.append(start + np.where(finite, window, -np.inf).argmax())
        kept += [start + kind.argmax() for kind in (np.isnan(window), np.isinf(window)) if kind.any()]
    return np.unique(kept)
