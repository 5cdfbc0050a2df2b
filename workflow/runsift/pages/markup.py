"""The building blocks of a page. Whatever is not already `Markup` is escaped, so log text stays text."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from runsift import bundle
from runsift.pages import words
from runsift.text import plural

THEME = bundle.REPORTS / "theme"
LONGEST_CELL = 600


class Html(Markup):
    """Markup that a notebook displays."""

    def _repr_html_(self) -> str:
        return str(self)

    def __repr__(self) -> str:
        return "<part of a runsift page>"


@dataclass(frozen=True)
class Cell:
    content: object
    # What the column sorts by, where that is not the text.
    value: float | None = None
    kind: str = ""
    below: object = None


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(THEME),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(words=words, asset=asset)
    return environment


def asset(name: str) -> Markup:
    return Markup((THEME / name).read_text(encoding="utf-8"))


def fill(template: str, /, **values: Any) -> Html:
    return Html(_environment().get_template(f"{template}.html").render(values))


def block(name: str, /, *args: Any, **values: Any) -> Html:
    """Call a macro of the theme's `blocks.html`."""
    return Html(getattr(_environment().get_template("blocks.html").module, name)(*args, **values))


def join(blocks: Iterable[object]) -> Html:
    return Html("".join(escape(part) for part in blocks if part))


def section(title: str, *blocks: object, lead: object = None) -> Html:
    """A heading with an entry in the page's menu. With nothing to show there is no section."""
    body = join(blocks)
    anchor = re.sub(r"\W+", "-", title.lower())
    return block("section", anchor, title, lead, body) if body else Html()


def heading(title: object, aside: object = None) -> Html:
    return block("heading", title, aside)


def note(text: object) -> Html:
    return Html('<p class="note">{}</p>').format(text) if text else Html()


def prose(text: str) -> Html:
    """One of our own messages, with the settings that it names in backticks set as code."""
    parts = re.split(r"`([\w./-]+(?:: [^`]+)?)`", text)
    return join(code(part) if place % 2 else part for place, part in enumerate(parts))


def left_out(shown: int, total: int, things: str, where: str) -> Html:
    return note(f"Showing {shown:,} of {total:,} {things}; all are in {where}." if shown < total else None)


def fold(summary: object, *blocks: object, opened: bool = False, anchor: str | None = None) -> Html:
    body = join(blocks)
    return block("fold", summary, body, opened, anchor) if body else Html()


def grid(figures: Iterable[object]) -> Html:
    body = join(figures)
    return Html('<div class="grid">{}</div>').format(body) if body else Html()


def figure_rows(figures: Sequence[Html], in_view: int) -> Html:
    """The first figures in view, and the others a click away."""
    figures = [figure for figure in figures if figure]
    rest = figures[in_view:]
    return join([grid(figures[:in_view]), fold(plural(len(rest), "more plot"), grid(rest))])


def facts(entries: Mapping[str, object]) -> Html:
    known = {name: value for name, value in entries.items() if value not in (None, "", words.NOTHING)}
    return block("facts", known) if known else Html()


def badge(kind: str | None) -> Html:
    """A status, severity or verdict: a word and a sign, so that colour is never the only signal."""
    if kind is None:
        return Html()
    return block("badge", kind, words.STATUS_NAMES.get(kind, kind.replace("_", " ").capitalize()))


def code(text: object) -> Html:
    return Html() if text is None else Html("<code>{}</code>").format(words.shorten(str(text), LONGEST_CELL))


def numeric(value: float | None, text: object = None, below: object = None) -> Cell:
    sortable = None if value is None or math.isnan(value) else max(-1e308, min(value, 1e308))
    return Cell(words.number(value) if text is None else text, sortable, "number", below)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], kind: str = "") -> Html:
    """A sortable table. Columns that hold nothing are left out, unless it is `aligned` with others."""
    body = [[_cell(item) for item in row] for row in rows]
    if not body:
        return Html()
    filled = [
        any(cell.content not in ("", words.NOTHING) for cell in cells) for cells in zip(*body, strict=True)
    ]
    kept = [i for i in range(len(columns)) if filled[i] or "aligned" in kind]
    head = [(columns[i], any("number" in row[i].kind for row in body)) for i in kept]
    return block("table", head, [[row[i] for i in kept] for row in body], kind)


def _cell(item: object) -> Cell:
    if isinstance(item, Cell):
        return item
    if isinstance(item, int | float):
        return numeric(item)
    if item is None:
        return Cell(words.NOTHING)
    return Cell(item if isinstance(item, Markup) else words.shorten(str(item), LONGEST_CELL))
