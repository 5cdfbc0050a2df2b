"""A run's text logs: its warnings and errors, and the last lines before a crash or a silence."""

import polars as pl

from runsift.pages import words
from runsift.pages.markup import Cell, Html, badge, fold, join, left_out, section, table
from runsift.pages.views import RunPage
from runsift.text import natural

LEVELS = ["CRITICAL", "ERROR", "WARNING"]
MOST_EVENTS = 40
LONGEST_EVENT = 4000
# An error among a log's last this many events is taken for its end, and this many before it are shown.
END, LINES_BEFORE = 100, 15
MOST_LOGS = 3
EXCEPTION = r"(?m)^(?:\[rank\d+\]: )?[\w.]*(?:Error|Exception|Interrupt|Exit)\b.*"


def log(run: RunPage) -> Html:
    """Warnings and errors, the gravest first; repeats of one message are counted."""
    message = pl.col("message").fill_null("")
    exception = message.str.extract_all(EXCEPTION).list.last().str.replace(r"^\[rank\d+\]: ", "")
    # The numbers in an exception tell two failures apart; those in other messages are mostly steps.
    is_traceback = message.str.contains("Traceback (most recent call last)", literal=True)
    kind = pl.coalesce(pl.when(is_traceback).then(exception), message.str.replace_all(r"\d+", "0"))
    events = (
        run.scan("events")
        .filter(pl.col("level").is_in(LEVELS))
        .with_columns(message=message, exception=exception, kind=kind.hash())
        .group_by("level", "kind", "source", maintain_order=True)
        .agg(pl.col("message", "exception", "time", "line").first(), count=pl.len())
        # Two loggers may have captured the same events.
        .sort("count", descending=True, maintain_order=True)
        .unique(["level", "kind"], keep="first", maintain_order=True)
        .sort(pl.col("level").cast(pl.Enum(LEVELS)), "time", "source", "line")
        .collect()
    )
    rows = [
        (
            badge(row["level"].lower()),
            Cell(words.moment(row["time"]), kind="tight", below=f"{row['source']}:{row['line']}"),
            row["count"],
            Cell(_message(row["message"], row["exception"]), kind="text"),
        )
        for row in events.head(MOST_EVENTS).iter_rows(named=True)
    ]
    return section(
        "Log",
        _last_lines(run) if run.about["status"] in ("crashed", "stalled") else None,
        table(("Level", "First seen", "Times", "Message"), rows, "stacked"),
        left_out(MOST_EVENTS, len(events), "kinds of warnings and errors", "tables/events.parquet"),
    )


def _message(text: str, exception: str | None) -> object:
    lines = text.strip().splitlines()
    if len(lines) < 2:
        return words.shorten(text, 600)
    return fold(words.shorten(exception or lines[0], 300), _pre(words.shorten(text, LONGEST_EVENT)))


def _last_lines(run: RunPage) -> Html:
    """The end of the newest logs that end on an error, or of any logs if none does, at every level."""
    events = run.scan("events").select("source", "line", "level", pl.col("message").fill_null(""))
    tails = events.group_by("source").tail(END).collect().partition_by("source")
    tails.sort(key=lambda tail: natural(tail["source"][0]), reverse=True)
    is_error = pl.col("level").is_in(LEVELS[:2])
    failed = [part for tail in tails if len(part := tail.filter(is_error.reverse().cum_sum().reverse() > 0))]
    folds: list[Html] = []
    for tail in (failed or tails)[:MOST_LOGS]:
        # A launcher adds an error for every rank, and those must not crowd out what came before.
        recent = tail.filter((~is_error).reverse().cum_sum().reverse() <= LINES_BEFORE)
        lines = recent.head(2 * LINES_BEFORE).select("line", "message").rows()
        text = "\n".join(f"{line or '':>6}  {words.shorten(message.strip(), 600)}" for line, message in lines)
        title = f"{tail['source'][0]}: {'the lines before its error' if failed else 'its last lines'}"
        folds.append(fold(title, _pre(text), opened=not folds))
    return join(folds)


def _pre(text: str) -> Html:
    return Html("<pre>{}</pre>").format(text)
