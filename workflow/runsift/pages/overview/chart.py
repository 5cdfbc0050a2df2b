"""The interactive chart: plotly's script and the runs' curves, packed into the page."""

import base64
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup

from runsift.pages.markup import Html, fill, left_out, section
from runsift.pages.overview.chart_series import ChartSeries, chart_series, fill_lines, within_budget
from runsift.pages.views import Overview

# With plotly's 4.7 MB and the tables, this keeps the page under 10 MB.
BYTES = 3_400_000
VISIBLE_RUNS = 12


def curves(report: Overview) -> Html:
    wanted = chart_series(report)
    chosen, points = within_budget(wanted, BYTES)
    fill_lines(report, chosen, points)
    runs = [row for rows in report.tasks.values() for row in rows]
    places = {row["run"]: place for place, row in enumerate(runs)}
    pool = _ArrayTable()
    series = []
    for candidate in chosen:
        packed = _pack(candidate, places, pool)
        if pool.size > BYTES:
            break
        if packed["lines"]:
            series.append(packed)
    if not series:
        return Html()
    data = {
        "runs": [_run(report, task, row) for task, rows in report.tasks.items() for row in rows],
        "series": series,
        "arrays": list(pool.arrays)[: max(_last_array(packed) for packed in series) + 1],
    }
    script = Markup((files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"))
    return section(
        "Curves",
        fill("chart", data=data, plotly=script),
        left_out(
            len(series), len(wanted), "series, to keep this page small", "the store and on the runs' pages"
        ),
    )


def _run(report: Overview, task: str, row: dict[str, Any]) -> dict[str, Any]:
    leading = (row["rank"] or VISIBLE_RUNS) < VISIBLE_RUNS or row["baseline"] == row["run"]
    return {
        "label": report.label(row["run"]),
        "id": row["run"],
        "group": row["group"],
        "task": task,
        "leading": leading or len(report.tasks[task]) <= VISIBLE_RUNS,
        **report.style(row["run"])._asdict(),
    }


class _ArrayTable:
    """Arrays as text, each stored once: most curves share their steps."""

    def __init__(self) -> None:
        self.arrays: dict[str, int] = {}
        self.size = 0

    def add(self, column: pl.Series) -> int:
        exact = column.cast(pl.Float64).to_numpy()
        with np.errstate(over="ignore"):
            short = exact.astype("<f4")
        # Steps must be exact; values need only the digits that are shown, but must not overflow.
        tolerance = 0 if column.dtype.is_integer() else 1e-6
        fits = np.allclose(short, exact, rtol=tolerance, atol=0, equal_nan=True)
        text = ("4" if fits else "8") + base64.b64encode(
            (short if fits else exact.astype("<f8")).tobytes()
        ).decode()
        if text not in self.arrays:
            self.arrays[text] = len(self.arrays)
            self.size += len(text) + 4
        return self.arrays[text]


def _pack(series: ChartSeries, places: dict[str, int], pool: _ArrayTable) -> dict[str, Any]:
    lines = []
    for run, (points, trend) in series.lines.items():
        line: dict[str, Any] = {
            "run": places[run],
            "at": {column.name: pool.add(column) for column in points},
        }
        if trend is not None:
            line["trend"] = {column.name: pool.add(column) for column in trend}
        pool.size += len(str(line))
        lines.append(line)
    pool.size += len(str(series.path)) + len(series.remark) + 60
    return {
        "path": series.path,
        "logged": bool(series.key),
        "unit": series.unit,
        "remark": series.remark,
        "lines": lines,
    }


def _last_array(packed: dict[str, Any]) -> int:
    return int(
        max(max(line[part].values()) for line in packed["lines"] for part in ("at", "trend") if part in line)
    )
