"""The top of a comparison's page: what can be concluded, and every run against its baseline."""

import polars as pl

from runsift.digest import digest
from runsift.pages import words
from runsift.pages.figures.changes import forest
from runsift.pages.markup import Cell, Html, badge, block, heading, note, numeric, section, table
from runsift.pages.views import Comparison, Row

OUTCOMES = {
    "better": "better beyond seed noise",
    "better once": "better, with too few seeds to rule out luck",
    "worse": "worse",
    "seeds": "different only by as much as seeds are",
    "unclear": "not clearly different",
    "untested": "known only by means, which allow no test",
    "not_comparable": "not comparable",
}
FOREST_ROWS = 20


def ordered_pairs(comparison: Comparison) -> list[Row]:
    """By baseline, and then as the runs are ranked."""
    place = {run: index for index, run in enumerate(comparison.ranking)}
    return sorted(
        comparison.read("pairs").to_dicts(), key=lambda pair: (place[pair["baseline"]], place[pair["run"]])
    )


def anchor(pair: Row) -> str:
    return f"pair-{digest(pair['baseline'], pair['run'])[:8]}"


def conclusion(comparison: Comparison) -> Html:
    pairs = ordered_pairs(comparison)
    baselines = {pair["baseline"] for pair in pairs}
    title = (
        "Runs against their baselines" if len(baselines) != 1 else f"Against {comparison.label(*baselines)}"
    )
    if len(pairs) == 1:
        title = f"{comparison.label(pairs[0]['run'])} against {comparison.label(pairs[0]['baseline'])}"
    above = "Default comparison" if comparison.name == "default" else f"Comparison: {comparison.name}"
    return block("head", title, _sentence(comparison, pairs), above)


def _sentence(comparison: Comparison, pairs: list[Row]) -> str:
    if not pairs:
        return "There is nothing to compare: no two runs here share their validation data and metrics."
    if len(pairs) == 1:
        return str(pairs[0]["conclusion"])
    outcomes: dict[str, list[str]] = {outcome: [] for outcome in OUTCOMES}
    for pair in pairs:
        outcomes[_outcome(pair)].append(comparison.label(pair["run"]))
    clauses = [] if outcomes["better"] else ["none is shown to be a better recipe"]
    for outcome, runs in outcomes.items():
        if runs:
            names = f" ({words.listed(runs, 3)})" if outcome in ("better", "better once") else ""
            clauses.append(f"{len(runs):,} {'is' if len(runs) == 1 else 'are'} {OUTCOMES[outcome]}{names}")
    return f"Of {len(pairs):,} runs, {'; '.join(clauses)}."


def _outcome(pair: Row) -> str:
    verdict: str = pair["verdict"]
    if verdict not in ("better", "worse"):
        return "untested" if verdict == "unclear" and pair["ci_low"] is None else verdict
    if pair["within_seed_noise"] or (pair["same_group"] and pair["diff"] is not None):
        return "seeds"
    return "better once" if verdict == "better" and pair["within_seed_noise"] is None else verdict


def verdict_badge(pair: Row) -> Html:
    """Hollow, like the scorecard's cells, where seeds alone could explain the difference."""
    if _outcome(pair) == "seeds":
        return block("badge", f"{pair['verdict']} seeds", pair["verdict"].capitalize())
    return badge(pair["verdict"])


def standings(comparison: Comparison) -> Html:
    pairs = ordered_pairs(comparison)
    if len(pairs) < 2:
        return Html()
    parts: list[object] = []
    groups: dict[str, list[Row]] = {}
    for pair in pairs:
        groups.setdefault(pair["baseline"], []).append(pair)
    for baseline, rows in groups.items():
        ranking = comparison.ranking[baseline]
        if len(groups) > 1:
            parts.append(heading(Html("Against {}").format(comparison.link(baseline)), ranking["task"]))
        reason = rows[0]["baseline_reason"]
        score = (
            ranking["primary_metric"]
            and f"Score: {ranking['primary_metric']}; {ranking['direction']} is better."
        )
        parts.append(note(" ".join(filter(None, (score, reason)))))
        columns = ("Run", "Verdict", "Change in score", "Seed noise", "Channels", "Step", "Details")
        plot = _forest(comparison, rows) if len(parts) < 12 else Html()
        kind = "stacked" if plot or len(groups) == 1 else "stacked aligned"
        listing = table(columns, (_row(comparison, pair) for pair in rows), kind)
        parts.append(Html('<div class="beside">{}{}</div>').format(listing, plot) if plot else listing)
    return section("Standings", *parts)


def _row(comparison: Comparison, pair: Row) -> list[object]:
    tested = pair["n_better"] or pair["n_worse"] or (pair["n_unclear"] and pair["ci_low"] is not None)
    bounds = words.interval(pair["relative_low"], pair["relative_high"])
    return [
        Cell(comparison.link(pair["run"]), kind="name"),
        verdict_badge(pair),
        numeric(pair["relative"], change_of(pair), bounds != words.NOTHING and bounds),
        Cell(_noise(pair), kind="tight", below=seed_noise(pair)),
        Cell(
            f"▲ {pair['n_better']}  ▼ {pair['n_worse']}" if tested else words.NOTHING,
            kind="tight",
            below=tested and f"{pair['n_unclear']} unclear",
        ),
        numeric(
            pair["step"],
            below=pair["step"] != pair["baseline_step"] and f"vs {words.number(pair['baseline_step'])}",
        ),
        Html('<a href="#{}">Details</a>').format(anchor(pair)),
    ]


def change_of(row: Row) -> str:
    """A verdict without a difference comes from non-finite values."""
    if row["diff"] is None and row["verdict"] in ("better", "worse"):
        return "NaN/∞"
    return "0%" if row["diff"] == 0 else words.change(row["relative"])


def _noise(pair: Row) -> str:
    if pair["same_group"]:
        return "same recipe"
    if pair["diff"] is None:
        return words.NOTHING
    return {None: "too few seeds", True: "within", False: "beyond"}[pair["within_seed_noise"]]


def seed_noise(row: Row) -> str | None:
    if row["seed_noise"] is None or not row["baseline_mean"]:
        return None
    return "±" + words.change(abs(row["seed_noise"] / row["baseline_mean"])).lstrip("+")


def _forest(comparison: Comparison, pairs: list[Row]) -> Html:
    """A run that blew up would squeeze all the others into one point, so it stays in the table only."""
    shown = [pair for pair in pairs if pair["relative"] is not None and abs(pair["relative"]) <= 3][
        :FOREST_ROWS
    ]
    if len(shown) < 2:
        return Html()
    rows = pl.DataFrame(shown, comparison.scan("pairs").collect_schema())
    drawn = forest(rows, [comparison.label(pair["run"]) for pair in shown], "change in score")
    rest = f"{len(pairs) - len(shown)} more in the table" if len(shown) < len(pairs) else None
    return drawn.html("Change in score", "95% intervals", rest)
