"""Points as rows of a W&B history, and back.

W&B drops a row whose `_step` is not above the last, so `_step` only counts rows here. The training
step is a value in the row, declared as the x axis, and is free to go back.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any

import numpy as np
import polars as pl
import wandb

from runsift.publish.content import HISTOGRAMS, Publication, bins_value
from runsift.publish.points import POINT, SENT, newest
from runsift.store.schemas.columns import FLOAT, INT, TEXT

# A row of histograms stays far below the size of a request.
VALUES_A_ROW = 1000
PREFIXES = ("stats/", "curves/", HISTOGRAMS)
BINS = {"name": TEXT, "step": INT, "low": FLOAT, "high": FLOAT, "n": pl.List(INT)}


def rows_of(points: pl.DataFrame, content: Publication) -> Iterator[dict[str, Any]]:
    bins = content.histograms.select(*POINT, "low", "high", "counts")
    rows = points.join(bins, on=POINT, how="left").select(
        pl.col("name").replace_strict(content.units, default="step", return_dtype=pl.String).alias("axis"),
        *("step", "name", "value", "low", "high", "counts"),
    )
    for (axis, step), group in groupby(
        rows.sort("axis", "step", "name").iter_rows(), key=lambda row: row[:2]
    ):
        while batch := list(islice(group, VALUES_A_ROW)):
            yield {axis: step, **{name: _value(*rest) for _, _, name, *rest in batch}}


def points_of(rows: Iterable[Mapping[str, Any]], content: Publication) -> pl.DataFrame:
    """What a history holds. Non-finite numbers may come as text, and absent ones as null."""
    scalars, histograms = [], []
    for row in rows:
        for name, value in row.items():
            step = row.get(content.units.get(name, "step"))
            if value is None or step is None or not name.startswith(PREFIXES):
                continue
            if isinstance(value, Mapping):
                histograms.append((name, int(step), *_span(value), value["values"]))
            else:
                scalars.append((name, int(step), float(value)))
    bins = pl.DataFrame(histograms, schema=BINS, orient="row")
    bins = bins.with_columns(value=bins_value(pl.col("low"), pl.col("high"), pl.col("n")))
    return newest(pl.DataFrame(scalars, schema=SENT, orient="row"), bins)


def _value(value: float, low: float, high: float, counts: list[int] | None) -> Any:
    if counts is None:
        return value
    # Weighted ends, because the width of a diverged channel's range can overflow.
    share = np.linspace(0, 1, len(counts) + 1)
    return wandb.Histogram(np_histogram=(np.array(counts), low * (1 - share) + high * share))


def _span(histogram: Mapping[str, Any]) -> tuple[float, float]:
    # The hosted service packs equal bins into their start, size and number.
    if packed := histogram.get("packedBins"):
        return packed["min"], packed["min"] + packed["size"] * packed["count"]
    return histogram["bins"][0], histogram["bins"][-1]
