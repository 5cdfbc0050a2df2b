"""Each finding, with the plot that shows it."""

from collections.abc import Iterator

import polars as pl

from runsift.pages import words
from runsift.pages.figures import channels
from runsift.pages.markup import (
    Html,
    badge,
    block,
    code,
    fold,
    join,
    left_out,
    note,
    numeric,
    prose,
    section,
    table,
)
from runsift.pages.run.training import plot_keys
from runsift.pages.views import Row, RunPage
from runsift.text import natural, plural

MOST_PLOTS = 12
MOST_FLAGS = 60
MOST_ROWS = 200
_NO_DIRECTION = (
    "Nothing says which way these are better. "
    "To have every rule judge one, list it in `metrics.lower_is_better` or `metrics.higher_is_better`."
)
PARTLY_CHECKED = {
    "nan": ("checked for NaN only", _NO_DIRECTION),
    "scale": ("checked for NaN, scale and collapse only", _NO_DIRECTION),
    "none": ("not checked", "These are taken for settings, timings or counts."),
}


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
        *_partly_checked(run),
    )


def _partly_checked(run: RunPage) -> Iterator[Html]:
    """The curves that some rules skip, so that no finding is not taken for a clean bill of health."""
    curves = run.read("curve_checks")
    for checks, (title, why) in PARTLY_CHECKED.items():
        if keys := sorted(curves.filter(checks=checks)["key"], key=natural):
            yield fold(
                f"{plural(len(keys), 'curve')} {title}",
                note(prose(why)),
                Html("<p>{}</p>").format(Html(", ").join(map(code, keys[:MOST_ROWS]))),
                left_out(MOST_ROWS, len(keys), "curves", "tables/series.parquet"),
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
    if finding["rule"] == "non_finite" and finding["metric"]:
        evidence = join([evidence, _nonfinite_samples(run, finding)])
    title = words.rule_name(finding["rule"])
    return block(
        "finding", badge(finding["severity"]), title, finding["message"], evidence, _plot(run, finding)
    )


def _nonfinite_samples(run: RunPage, finding: Row) -> Html:
    """Which samples of the first channel to break are NaN at its onset or now, unless it is all of them."""
    channel = {name: finding[name] for name in ("split", "dataset", "metric", "channel")}
    stats = run.scan("stats").filter(pl.col("step") >= finding["step"], **channel).sort("step").collect()
    ends = stats.filter(pl.col("step").is_in([finding["step"], stats["step"].max()]))
    ends = ends.filter(pl.col("n_nonfinite").is_between(1, pl.col("n") - 1))
    steps: dict[tuple[int | None, str | None], list[int]] = {}
    for step, index in ends.select("step", "channel_index").iter_rows():
        samples = run.store.scan_samples(finding["split"], finding["dataset"], step)
        value = pl.col("values").list.get(index, null_on_oob=True)
        bad = samples.filter(~value.is_finite(), metric=finding["metric"], status="used").sort("sample")
        for sample in bad.select("sample", "description").collect().iter_rows():
            steps.setdefault(sample, []).append(step)
    rows = [(*sample, words.listed(at)) for sample, at in steps.items()]
    return fold(
        f"{plural(len(rows), 'sample')} with NaN or infinity",
        table(("Sample", "Description", "At step"), rows[:MOST_FLAGS]),
        left_out(MOST_FLAGS, len(rows), "samples", "the table `samples`"),
    )


def _evidence(flag: Row) -> tuple[object, object]:
    if flag["rule"] == "non_finite" and flag["value"] is not None:
        return numeric(flag["value"], f"{100 * flag['value']:.3g}% non-finite at the onset"), None
    return flag["value"], flag["threshold"]


def _subject(flag: Row) -> str:
    dataset = flag["dataset"] and words.dataset_name(flag["split"], flag["dataset"])
    channel = words.channel_name(flag["metric"], flag["channel"])
    return str(flag["key"] or " · ".join(part for part in (dataset, channel) if part))


def _peers(run: RunPage, key: str) -> list[str]:
    """The two channels of the key's stream that end nearest to its median."""
    series = run.read("series")
    own = series.filter(key=key).row(0, named=True)
    others = series.filter(
        pl.col("key") != key,
        pl.col("key").str.starts_with(key.removesuffix(own["channel"])),
        pl.col("channel").is_not_null(),
        stream=own["stream"],
        step_unit=own["step_unit"],
    )
    return others.sort((pl.col("last") - pl.col("last").median()).abs(), "key")["key"].head(2).to_list()


def _plot(run: RunPage, finding: Row) -> Html:
    rule, step, title = finding["rule"], finding["step"], _subject(finding)
    if finding["key"] in run.read("series")["key"].to_list():
        keys = [finding["key"], *(_peers(run, finding["key"]) if rule == "channel_scale" else ())]
        return join(drawn.html(title) for drawn in plot_keys(run, [keys], onset=step))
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
