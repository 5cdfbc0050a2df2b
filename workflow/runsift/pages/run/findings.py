"""Each finding, with the plot that shows it."""

import polars as pl

from runsift.pages import words
from runsift.pages.figures import channels
from runsift.pages.markup import Html, badge, block, fold, join, left_out, numeric, section, table
from runsift.pages.run.training import plot_keys
from runsift.pages.views import Row, RunPage
from runsift.text import plural

MOST_PLOTS = 12
MOST_FLAGS = 60
MOST_ROWS = 200


def findings(run: RunPage) -> Html:
    rows, flags = run.read("findings").to_dicts(), run.read("flags")
    cards = [(row, _card(run, row, flags.filter(finding=row["finding"]))) for row in rows[:MOST_PLOTS]]
    notes = [card for row, card in cards if row["severity"] == "info"]
    rest = [(badge(row["severity"]), row["step"], row["message"]) for row in rows[MOST_PLOTS:MOST_ROWS]]
    return section(
        "Findings",
        *(card for row, card in cards if row["severity"] != "info"),
        fold(
            f"{plural(len(notes), 'note')} for information",
            *notes,
            opened=len(notes) == len(cards) == 1,
        ),
        fold(plural(len(rest), "further finding"), table(("Severity", "Step", "Finding"), rest)),
        left_out(MOST_ROWS, len(rows), "findings", "tables/findings.parquet"),
    )


def _card(run: RunPage, finding: Row, flags: pl.DataFrame) -> Html:
    several = flags["rule"].n_unique() > 1
    affected = [
        (_subject(flag), words.rule_name(flag["rule"]) if several else None, flag["step"], *_evidence(flag))
        for flag in flags.head(MOST_FLAGS).iter_rows(named=True)
    ]
    more = join(
        [
            table(("Where", "What", "From step", "Value", "Threshold"), affected),
            left_out(MOST_FLAGS, len(flags), "flags", "tables/flags.parquet"),
        ]
    )
    evidence = (
        fold(f"Evidence: {plural(len(flags), 'flag')}", more, opened=len(flags) > 1)
        if any(row[0] for row in affected)
        else ""
    )
    title = words.rule_name(finding["rule"])
    return block(
        "finding", badge(finding["severity"]), title, finding["message"], evidence, _plot(run, finding)
    )


def _evidence(flag: Row) -> tuple[object, object]:
    if flag["rule"] == "non_finite" and flag["value"] is not None:
        return numeric(flag["value"], f"{100 * flag['value']:.3g}% non-finite"), None
    return flag["value"], flag["threshold"]


def _subject(flag: Row) -> str:
    dataset = flag["dataset"] and words.dataset_name(flag["split"], flag["dataset"])
    channel = words.channel_name(flag["metric"], flag["channel"])
    return str(flag["key"] or " · ".join(part for part in (dataset, channel) if part))


def _plot(run: RunPage, finding: Row) -> Html:
    rule, step, title = finding["rule"], finding["step"], _subject(finding)
    if finding["key"] in run.read("series")["key"].to_list():
        return join(drawn.html(title) for drawn in plot_keys(run, [[finding["key"]]], onset=step))
    if rule == "incomplete" and finding["dataset"]:
        where = {name: finding[name] for name in ("split", "dataset")}
        evaluations = run.read("evaluations").filter(~pl.col("sanity_check"), **where).drop_nulls("n_samples")
        if len(evaluations):
            return channels.coverage(evaluations, run.colour).html(title, "samples evaluated")
    if not finding["metric"] or not finding["dataset"]:
        return Html()
    metric = {name: finding[name] for name in ("split", "dataset", "metric") if finding[name]}
    channel = metric | ({"channel": finding["channel"]} if finding["channel"] else {})
    stats = run.scan("stats").filter(**channel).collect()
    if stats.is_empty():
        return Html()
    if rule == "channel_scale" or stats["channel_index"].n_unique() > 1:
        peers = run.scan("stats").filter(**metric).collect()
        return channels.profile(peers, step).html(
            _subject(finding | {"channel": None}), "mean of each channel"
        )
    if rule == "rank_skew" and len(ranks := run.scan("rank_stats").filter(**channel, step=step).collect()):
        return channels.rank_means(ranks["mean"][0].to_list(), run.colour).html(
            title, f"means at step {step:,}"
        )
    if rule == "outlier_samples" and len(bins := run.scan("histograms").filter(**channel).collect()):
        return channels.distributions(bins, run.colour).html(title, "distribution of the samples")
    return channels.bands(stats, run.colour, onset=step).html(title, "mean and quantiles")
