"""A resumed run's curves with those of the runs it continues."""

from collections.abc import Mapping

import polars as pl

from runsift.store.frames import RunStore, scan_table
from runsift.store.layout import Layout

Links = Mapping[str, tuple[str, int]]


def stored_links(layout: Layout) -> Links:
    """Each joined run's parent and the last step taken from it, as `tables/runs` has them."""
    links = scan_table(layout, "runs").select("run", "parent", "parent_step").drop_nulls().collect()
    return {run: (parent, step) for run, parent, step in links.iter_rows()}


def scan_joined(layout: Layout, run: str, links: Links | None = None) -> pl.LazyFrame:
    """The run's used points after its ancestors' up to each resume step; `origin` names whose they are.

    Pass `links` when scanning many runs, to read `tables/runs` once.
    """
    links = stored_links(layout) if links is None else links
    chain = [run]
    while chain[-1] in links and links[chain[-1]][0] not in chain:
        chain.append(links[chain[-1]][0])
    parent = RunStore(layout, chain.pop())
    points = _used(parent)
    for name in reversed(chain):
        child = RunStore(layout, name)
        points = pl.concat([_inherited(points, parent, child, links[name][1]), _used(child)])
        parent = child
    return points


def main_series(series: pl.DataFrame) -> pl.DataFrame:
    """The row of the series that tells best how far training went: none if no curve has two steps."""
    curves = series.filter(pl.col("last_step") > pl.col("first_step"), pl.col("step_unit").is_in(COUNTED))
    return curves.sort(pl.col("step_unit") != "step", -pl.col("n"), "key").head(1)


COUNTED = ("step", "epoch", "samples")


def _used(store: RunStore) -> pl.LazyFrame:
    return store.scan_curves().filter(status="used").with_columns(origin=pl.lit(store.run))


def _inherited(points: pl.LazyFrame, parent: RunStore, child: RunStore, step: int) -> pl.LazyFrame:
    series, before = child.read("series"), main_series(parent.read("series"))
    units = [*main_series(series)["step_unit"], *before["step_unit"], "step"]
    # A key that counts something else, such as epochs, is cut where the child takes it up.
    other_counter = series.filter(
        (pl.col("step_unit") != units[0]) | ((pl.col("last_step") < step) & (pl.col("first_step") > 0))
    )
    ran_on = bool((before["last_step"] > step).any())
    last = pl.col("key").replace_strict(
        other_counter["key"],
        other_counter["first_step"] - 1,
        default=pl.when(pl.col("step_unit") == units[0]).then(step).otherwise(-1 if ran_on else 2**62),
        return_dtype=pl.Int64,
    )
    unit = pl.col("key").replace_strict(series["key"], series["step_unit"], default=pl.col("step_unit"))
    repeated = _used(child).filter(pl.col("step") <= step).select("key", "step")
    return points.filter(pl.col("step") <= last, pl.col("step_unit") == unit).join(
        repeated, on=["key", "step"], how="anti", maintain_order="left"
    )
