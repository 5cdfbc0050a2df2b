"""An executed notebook as one HTML file: its text and results, without code, prompts or warnings."""

import base64
import re
from collections.abc import Iterator, Mapping
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from nbformat import NotebookNode

from runsift.pages.markup import fill
from runsift.pages.site import Site

HIDDEN_TAG = "remove-cell"
HEADING = re.compile(r"<h1>(.*?)</h1>")
SECTION = re.compile(r'<section id="([\w-]+)" data-menu="([^"]*)"')


def document(site: Site, page: str, body: Markup) -> str:
    """Put the theme and the navigation around a page's content."""
    sections = [(anchor, Markup(title)) for anchor, title in SECTION.findall(body)]
    root = "../" * page.count("/")
    heading = HEADING.search(body) if page.startswith("runs/") else None
    title = Markup(heading[1]) if heading else site.menu(page).get(page, page.partition("/")[2])
    return str(fill("page", title=title, site=site, page=page, body=body, sections=sections, root=root))


def content(notebook: NotebookNode) -> Markup:
    return Markup("\n".join(_pieces(notebook)))


def _pieces(notebook: NotebookNode) -> Iterator[str]:
    for cell in notebook.cells:
        if HIDDEN_TAG in cell.metadata.get("tags", ()):
            continue
        if cell.cell_type == "markdown":
            yield _markdown(cell.source)
        for output in cell.get("outputs", ()):
            if output.get("name") == "stdout":
                yield f"<pre>{escape(output.text)}</pre>"
            elif "data" in output:
                yield _richest(output.data)


def _markdown(text: str) -> str:
    return str(MarkdownIt().enable("table").render(text))


def _richest(forms: Mapping[str, Any]) -> str:
    if "text/html" in forms:
        return f'<div class="output">{forms["text/html"]}</div>' if forms["text/html"] else ""
    if "text/markdown" in forms:
        return _markdown(forms["text/markdown"])
    for kind in ("image/svg+xml", "image/png", "image/jpeg"):
        if kind in forms:
            data = base64.b64encode(forms[kind].encode()).decode() if "svg" in kind else forms[kind].strip()
            return f'<p><img src="data:{kind};base64,{data}" alt="Figure"></p>'
    text = forms.get("text/plain", "")
    # The value of a cell that ends in a plotting call, such as <Axes: >, is not meant for the reader.
    return "" if re.fullmatch(r"\[?<.*>\]?|Text\(.*\)|", text, re.DOTALL) else f"<pre>{escape(text)}</pre>"
