"""Figures of training curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.lines import Line2D

from runsift.pages.figures.canvas import Floats, Panel, drawable, panel
from runsift.pages.palette import ALARM, INK, MUTED
from runsift.pages.traces import Trace


def curves(
    traces: Mapping[str, Trace],
    unit: str,
    colour: str,
    restarts: Sequence[int] = (),
    onset: int | None = None,
    best: int | None = None,
) -> Panel:
    """Up to three curves on one scale. The first has the run's colour; the others differ in dash too."""
    looks: list[tuple[str, Any]] = list(zip((colour, INK, MUTED), ("-", "--", "-."), strict=True))[
        : len(traces)
    ]
    with panel() as drawn:
        values = [_draw(drawn, trace, *look) for trace, look in zip(traces.values(), looks, strict=True)]
        drawn.fit_values(np.concatenate(values))
        steps = np.concatenate([trace.points["step"].to_numpy() for trace in traces.values()]).astype(float)
        if steps.min() < steps.max():
            drawn.axes.update_datalim([(steps.min(), 1), (steps.max(), 1)], updatey=False)
        for trace in traces.values():
            drawn.mark_broken(_steps(trace.points), ~np.isfinite(trace.points["value"].to_numpy()))
        drawn.mark_steps(restarts, "restart")
        drawn.mark_steps([] if best is None else [best], "best step")
        drawn.mark_steps([] if onset is None else [onset], "onset", ALARM, "--")
        drawn.step_axis(unit, steps)
        if len(traces) > 1:
            drawn.legend([Line2D([], [], color=tone, linestyle=dash) for tone, dash in looks], list(traces))
    return drawn


def _draw(drawn: Panel, trace: Trace, colour: str, dash: str) -> Floats:
    """Returns the values that the scale must hold."""
    points = trace.points
    steps, values = _steps(points), drawable(points["value"])
    if "n" in points.columns and len(points) < trace.length:
        low, high = drawable(points["min"]), drawable(points["max"])
        if "counts" in points.columns:
            _histograms(drawn, points, colour)
            drawn.remarks.append("shade: distribution in each window")
        else:
            drawn.axes.fill_between(steps, low, high, color=colour, alpha=0.2, linewidth=0)
            drawn.axes.plot(steps, drawable(points["median"]), color=colour, linewidth=0.6)
            drawn.remarks.append("window mean, median (thin) and range")
        drawn.line(steps, values, colour, linestyle=dash)
        return np.concatenate([low, high])
    if trace.trend is None:
        drawn.line(steps, values, colour, linestyle=dash)
    else:
        drawn.line(steps, values, colour, linewidth=0.7, alpha=0.45)
        # A window's mean belongs at its middle.
        middles = (drawable(trace.trend["first_step"]) + _steps(trace.trend)) / 2
        drawn.axes.plot(middles, drawable(trace.trend["value"]), color=colour, linestyle=dash)
        drawn.remarks.append("bold: window means")
    return values


def _histograms(drawn: Panel, windows: pl.DataFrame, colour: str) -> None:
    counts = np.array(windows["counts"].to_list(), float)
    edges = np.linspace(drawable(windows["min"]), drawable(windows["max"]), counts.shape[1] + 1, axis=1)
    filled = counts > 0
    if filled.any():
        steps = np.broadcast_to(_steps(windows)[:, None], counts.shape)
        shade = 0.1 + 0.6 * (counts / counts.max(axis=1, keepdims=True))[filled]
        looks = {"linewidth": min(8, 250 / len(windows)), "alpha": shade, "rasterized": True}
        drawn.axes.vlines(steps[filled], edges[:, :-1][filled], edges[:, 1:][filled], colour, **looks)


def _steps(points: pl.DataFrame) -> Floats:
    return drawable(points["step"])
