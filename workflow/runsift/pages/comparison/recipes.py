"""Seed groups against the baseline's: one verdict and one scorecard for each recipe."""

import polars as pl

from runsift.digest import digest
from runsift.pages import words
from runsift.pages.comparison.scorecard import scorecard
from runsift.pages.comparison.summary import change_of, ordered_recipes
from runsift.pages.markup import Cell, Html, badge, fold, join, note, numeric, prose, section, table
from runsift.pages.views import Comparison, Row

# Shared among the recipes, to keep the page under 10 MB.
TILES = 6000
LEAD = (
    "Means over seeds, so these verdicts are about the recipes and not about two checkpoints. "
    "The 95% intervals come from the spread between seeds."
)


def recipes(comparison: Comparison) -> Html:
    pairs = ordered_recipes(comparison)
    if not pairs:
        return Html()
    columns = ("Recipe", "Against", "Verdict", "Change in score", "Seeds", "Channels")
    cards = [_card(comparison, pair, TILES // len(pairs), place == 0) for place, pair in enumerate(pairs)]
    return section("Recipes", table(columns, map(_row, pairs), "stacked"), *cards, lead=LEAD)


def _anchor(pair: Row) -> str:
    return f"recipe-{digest(pair['task'], pair['baseline_group'], pair['group'])[:8]}"


def _row(pair: Row) -> list[object]:
    bounds = words.interval(pair["relative_low"], pair["relative_high"])
    return [
        Cell(pair["group"], kind="name"),
        Cell(pair["baseline_group"], kind="name"),
        Cell(badge(pair["verdict"]), below=Html('<a href="#{}">Details</a>').format(_anchor(pair))),
        numeric(pair["relative"], change_of(pair), bounds != words.NOTHING and bounds),
        numeric(len(pair["runs"]), f"{len(pair['runs'])} vs {len(pair['baseline_runs'])}"),
        Cell(
            f"▲ {pair['n_better']}  ▼ {pair['n_worse']}", kind="tight", below=f"{pair['n_unclear']} unclear"
        ),
    ]


def _card(comparison: Comparison, pair: Row, tiles: int, opened: bool) -> Html:
    names = {name: pair[name] for name in ("task", "baseline_group", "group")}
    of_single_runs = dict.fromkeys(("share_won", "seed_noise", "within_seed_noise"), pl.lit(None))
    cells = comparison.scan("recipe_comparisons").filter(**names).with_columns(**of_single_runs).collect()
    title = Html("{} {} <small>against {}: {}</small>").format(
        badge(pair["verdict"]), pair["group"], pair["baseline_group"], change_of(pair)
    )
    body = [
        Html("<p>{}</p>").format(prose(pair["conclusion"])),
        note(prose(" ".join(pair["notes"]))),
        scorecard(cells, tiles),
    ]
    return fold(title, join(body), opened=opened, anchor=_anchor(pair))
