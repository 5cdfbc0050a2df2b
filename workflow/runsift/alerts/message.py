"""The digest: plain text of bounded length, worst first."""

import re
from collections import Counter
from dataclasses import dataclass
from urllib.parse import quote

from runsift.alerts.news import ENDINGS, News
from runsift.logfiles.secrets import mask_text
from runsift.problems import SEVERITIES
from runsift.store.frames import scan_table
from runsift.store.layout import Layout

# Slack cuts a message at 4,000 characters, and Telegram at 4,096.
BODY_CHARACTERS = 3500
LINE_CHARACTERS = 240
LINES_PER_RUN = 4
FINDINGS = {"info": "a note", "warning": "a warning", "error": "an error", "critical": "a critical fault"}


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    severity: str


def compose(news: list[News], layout: Layout, base_url: str | None) -> Message:
    labels = dict(scan_table(layout, "ranking").select("run", "label").collect().iter_rows())
    statuses = dict(scan_table(layout, "runs").select("run", "status").collect().iter_rows())
    pages = base_url.removesuffix("index.html").rstrip("/") if base_url else str(layout.reports.absolute())

    ordered = sorted(news, key=lambda item: (-SEVERITIES.index(item.severity), item.run or ""))
    runs: dict[str, list[News]] = {}
    for item in ordered:
        if item.run:
            runs.setdefault(item.run, []).append(item)

    # The link comes first, so that it survives a service that cuts the text short.
    blocks = [f"{pages}/index.html"]
    notes = [item.text for item in news if not item.run][-1:]
    for shown, (run, items) in enumerate(runs.items()):
        page = f"{pages}/runs/{quote(run) if base_url else run}.html"
        block = "\n".join([_heading(run, labels.get(run), statuses.get(run)), *_lines(items), page])
        if sum(len(text) + 2 for text in [*blocks, block, *notes]) > BODY_CHARACTERS - 60:
            blocks.append(f"More runs with news, on the page: {len(runs) - shown}")
            break
        blocks.append(block)
    return Message(_title(runs), "\n\n".join(blocks + notes), ordered[0].severity)


def as_text(text: str) -> str:
    """One short line in which nothing is a mention, a tag or a disguised link to a chat service."""
    text = mask_text(text[: 10 * LINE_CHARACTERS])
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    text = re.sub(r"@(?=[^\W\d])", "＠", text)
    text = re.sub(r"<(?=[^\s\d=.-])", "‹", text).replace("](", "] (").replace("`", "'")
    return text if len(text) <= LINE_CHARACTERS else text[: LINE_CHARACTERS - 1] + "…"


def _heading(run: str, label: str | None, status: str | None) -> str:
    # The present status matters when news is late: the run may have been resumed since.
    state = (status or "no longer listed").replace("_", " ")
    return f"{as_text(label or run)}: {state}"


def _lines(items: list[News]) -> list[str]:
    # A crash leads, but "finished" must not come before what went wrong.
    items = sorted(items, key=lambda item: item.subject not in ENDINGS or item.severity == "info")
    lines = [f"- {as_text(item.text)}" for item in items[:LINES_PER_RUN]]
    if len(items) > LINES_PER_RUN:
        lines.append(f"- and {len(items) - LINES_PER_RUN} more")
    return lines


def _title(runs: dict[str, list[News]]) -> str:
    """Each run is counted once, under its worst news."""
    counts = Counter(
        ENDINGS[worst.subject][1] if worst.subject in ENDINGS else f"with {FINDINGS[worst.severity]}"
        for worst, *_ in runs.values()
    )
    parts = [f"{n} {'run' if n == 1 else 'runs'} {what}" for what, n in counts.items()]
    return f"runsift: {', '.join(parts) or 'older runs with trouble'}"
