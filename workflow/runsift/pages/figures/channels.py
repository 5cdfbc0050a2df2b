"""Figures of one metric's validation statistics: rows of `stats` or `histograms`."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
import seaborn as sns
from matplotlib.colors import Normalize
from matplotlib.ticker import FuncFormatter, MaxNLocator

from runsift.pages.figures.canvas import Floats, Panel, drawable, label, panel, spread, tick
from runsift.pages.palette import ALARM, INK

MOST_CROSSES = 250
PROFILE_STEPS = 4
RIDGES = 10


def bands(rows: pl.DataFrame, colour: str, best: int | None = None, onset: int | None = None) -> Panel:
    """One channel's mean over steps, within its quantiles."""
    rows = rows.sort("step")
    steps, mean = _column(rows, "step"), _column(rows, "mean")
    with panel() as drawn:
        for low, high, alpha in (("q05", "q95", 0.12), ("q25", "q75", 0.22)):
            limits = _column(rows, low), _column(rows, high)
            if len(rows) > 1:
                drawn.axes.fill_between(steps, *limits, color=colour, alpha=alpha, linewidth=0)
            else:
                drawn.axes.vlines(steps, *limits, color=colour, alpha=alpha, linewidth=24)
        broken, partial = rows["n_nonfinite"].to_numpy() > 0, ~rows["complete"].to_numpy()
        # The mean of the values that are left is no mean of the data set, so the line does not join it.
        drawn.line(steps, np.where(broken, np.nan, mean), colour)
        if (hollow := (partial | broken) & np.isfinite(mean)).any():
            drawn.axes.plot(
                steps[hollow], mean[hollow], "o", color=colour, markerfacecolor="white", markersize=5
            )
            drawn.remarks.append("○ part of the samples")
        drawn.fit_values(np.r_[mean, _column(rows, "q05"), _column(rows, "q95")])
        drawn.mark_broken(steps, broken)
        drawn.mark_steps([] if best is None else [best], "best step")
        drawn.mark_steps([] if onset is None else [onset], "onset", ALARM, "--")
        drawn.step_axis("step", steps)
    return drawn


def heat_map(rows: pl.DataFrame) -> Panel:
    """Channel by step. Each channel is set against its own median, since their scales differ."""
    steps, names = rows["step"].unique().sort(), _channel_names(rows)
    at = (rows["channel_index"].rank("dense") - 1).to_numpy(), (rows["step"].rank("dense") - 1).to_numpy()
    means, broken = np.full((len(names), len(steps)), np.nan), np.zeros((len(names), len(steps)), bool)
    means[at], broken[at] = _column(rows, "mean"), rows["n_nonfinite"].to_numpy() > 0
    means[broken] = np.nan
    shown = [label(names[i], 14) for i in spread(len(names), 11)]
    with panel(left=0.25 + 0.065 * max(map(len, shown)), right=0.62, top=0.08) as drawn:
        values, ticks = _against_median(means)
        drawn.remarks.append("mean ÷ the channel's median" if 0 in ticks and ticks[0] == "×1" else "mean")
        axes, colours = drawn.axes, sns.color_palette("vlag", as_cmap=True)
        box = (-0.5, len(steps) - 0.5, len(names) - 0.5, -0.5)
        scale = Normalize(min(ticks), max(ticks))
        image = axes.imshow(
            values, colours.with_extremes(bad="#dfe3e8"), scale, aspect="auto", interpolation="none"
        )
        if broken.any():
            dark = np.where(broken[..., None], (0.11, 0.14, 0.19, 1.0), 0.0)
            axes.imshow(dark, aspect="auto", interpolation="none", extent=box)
            if broken.size <= MOST_CROSSES:
                axes.plot(*np.nonzero(broken)[::-1], "x", color="white", markersize=3.5)
            drawn.remarks.append("black: NaN or infinite")
        if (np.isnan(means) & ~broken).any():
            drawn.remarks.append("grey: not evaluated")
        axes.grid(False)
        axes.set_yticks(spread(len(names), 11), shown)
        axes.set_xticks(spread(len(steps), 6), [tick(steps[i]) for i in spread(len(steps), 6)])
        axes.set_xlabel("step")
        bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.03, 1)))
        bar.set_ticks(list(ticks), labels=list(ticks.values()))
        bar.outline.set_visible(False)
        bar.ax.tick_params(length=0)
    return drawn


def profile(rows: pl.DataFrame, best: int | None) -> Panel:
    """The mean of every channel at a few steps: for a rollout, error against lead time."""
    names = _channel_names(rows)
    whole = rows.filter("complete") if rows["complete"].any() else rows
    steps = whole["step"].unique().sort().to_list()
    chosen = {steps[i] for i in spread(len(steps), PROFILE_STEPS - (best in steps[1:-1]))}
    chosen |= {step for step in steps if step == best}
    rows = rows.with_columns(place=pl.col("channel_index").rank("dense") - 1).filter(
        pl.col("step").is_in(chosen)
    )
    rows = rows.sort("step", "place").with_columns(mean=pl.when(pl.col("n_nonfinite") == 0).then("mean"))
    ordered = is_sequence(names)
    with panel() as drawn:
        colours = sns.color_palette("crest", len(chosen)).as_hex()
        for (_, part), colour, marker in zip(
            rows.group_by("step", maintain_order=True), colours, "v^so", strict=False
        ):
            options = {"marker": marker, "markersize": 3.5 if len(names) < 60 else 1.5, "markevery": None}
            style = "-" if ordered else "none"
            drawn.line(_column(part, "place"), _column(part, "mean"), colour, linestyle=style, **options)
        drawn.legend(drawn.axes.lines, [f"step {tick(step)}" for step in sorted(chosen)])
        drawn.fit_values(_column(rows, "mean"))
        broken = rows.group_by("place").agg(pl.col("n_nonfinite").max() > 0).sort("place")
        drawn.mark_broken(_column(broken, "place"), broken["n_nonfinite"].to_numpy())
        channel_axis(drawn, names)
    return drawn


def distributions(rows: pl.DataFrame, colour: str) -> Panel:
    """One channel's histograms side by side, each mirrored about its step."""
    rows = rows.drop_nulls(["low", "high", "counts"]).sort("step")
    rows = rows[spread(len(rows), RIDGES)]
    with panel() as drawn:
        for place, (low, high, counts) in enumerate(rows.select("low", "high", "counts").iter_rows()):
            if low == high or not any(counts):
                drawn.axes.plot([place - 0.4, place + 0.4], drawable([low, low]), color=colour)
                continue
            edges = np.repeat(np.linspace(drawable(low), drawable(high), len(counts) + 1), 2)[1:-1]
            half = np.repeat(np.array(counts) / max(counts) * 0.44, 2)
            drawn.axes.fill_betweenx(
                edges, place - half, place + half, color=colour, alpha=0.7, linewidth=0.3
            )
        drawn.fit_values(np.r_[_column(rows, "low"), _column(rows, "high")])
        places = spread(len(rows), 10 if len(rows) and rows["step"][-1] < 1000 else 4)
        drawn.axes.set_xticks(places, [tick(rows["step"][i]) for i in places])
        drawn.axes.set(xlabel="step", xlim=(-0.7, len(rows) - 0.3))
    return drawn


def rank_means(means: Sequence[float | None], colour: str) -> Panel:
    values = drawable(means)
    with panel() as drawn:
        sns.scatterplot(x=np.arange(len(values)), y=values, color=colour, edgecolor=INK, ax=drawn.axes)
        drawn.fit_values(values)
        drawn.step_axis("rank", np.arange(len(values), dtype=float))
    return drawn


def channel_axis(drawn: Panel, names: Sequence[str]) -> None:
    longest = min(max(map(len, names)), 16)
    drawn.axes.xaxis.set_major_locator(
        MaxNLocator(max(2, min(10, 48 // (longest + 2))), integer=True, min_n_ticks=1)
    )
    drawn.axes.xaxis.set_major_formatter(
        FuncFormatter(lambda at, _: label(names[int(at)], 16) if 0 <= at < len(names) and at % 1 == 0 else "")
    )
    drawn.axes.set(
        xlabel="lead time or channel" if is_sequence(names) else "channel", xlim=(-0.6, len(names) - 0.4)
    )


def is_sequence(names: Sequence[str]) -> bool:
    """Channels such as 0, 1, 2, 3 or t+6h, t+12h differ only in a number, so a line may join them."""
    return len(names) > 3 and len({re.sub(r"[\d.]+", "0", name) for name in names}) == 1


def _against_median(means: Floats) -> tuple[Floats, dict[float, str]]:
    """The values to colour, and the colour bar's ticks from its one end to the other."""
    finite = means[np.isfinite(means)]
    if finite.size and finite.min() < 0:
        reach = float(np.abs(finite).max())
        return means, {-reach: f"{-reach:.2g}", 0: "0", reach: f"{reach:.2g}"}
    median = np.array([[np.median(row[~np.isnan(row)]) if np.isfinite(row).any() else 1] for row in means])
    ratios = np.log10(np.clip(np.where(means == median, 1, means / median), 0.1, 10))
    largest = 10 ** np.abs(ratios[np.isfinite(ratios)]).max(initial=0)
    factor = next((factor for factor in (1.1, 1.25, 1.5, 2, 3, 5) if largest <= factor), 10)
    more = "+" if factor == 10 else ""
    return ratios, {-np.log10(factor): f"÷{factor}{more}", 0: "×1", np.log10(factor): f"×{factor}{more}"}


def _channel_names(rows: pl.DataFrame) -> list[str]:
    return rows.unique("channel_index", keep="last").sort("channel_index")["channel"].to_list()


def _column(rows: pl.DataFrame, name: str) -> Floats:
    return drawable(rows[name].cast(pl.Float64).to_numpy())
