"""The images that the trainer drew, by step."""

import base64
from pathlib import PurePath

from runsift.pages import words
from runsift.pages.figures.canvas import spread
from runsift.pages.markup import Html, block, fold, grid, left_out, section
from runsift.pages.views import Row, RunPage

BYTES = 500_000
MOST_IMAGES = 36
TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}


def gallery(run: RunPage) -> Html:
    images = run.read("images")
    kept = images.drop_nulls("thumbnail").sort("step", "batch", "rank", "path")
    series = kept.sort(kept["split"] == "test", "kind", "dataset", maintain_order=True).partition_by(
        "kind", "split", "dataset"
    )
    parts, shown, spent = [], 0, 0
    for rows in series:
        # The same batch at every step, so that the pictures can be compared.
        firsts = rows.unique("step", keep="first", maintain_order=True)
        rows = firsts if len(firsts) > 2 else rows
        size = max(len(_read(run, rows.row(-1, named=True))), 1)
        count = max(1, min(MOST_IMAGES // len(series), BYTES // len(series) // size))
        figures = []
        for row in rows[spread(len(rows), count) if count > 1 else [-1]].iter_rows(named=True):
            content = _read(run, row)
            if content and spent + len(content) <= BYTES * 1.2:
                figures.append(_figure(row, content))
                spent += len(content)
        first = rows.row(0, named=True)
        name = words.dataset_name(first["split"], first["dataset"]) if first["dataset"] else None
        parts.append(fold(" · ".join(filter(None, (first["kind"], name))), grid(figures), opened=shown < 6))
        shown += len(figures)
    return section("Images", *parts, left_out(shown, len(images), "images", "tables/images.parquet, by path"))


def _read(run: RunPage, image: Row) -> bytes:
    try:
        return bytes((run.store.folder / image["thumbnail"]).read_bytes())
    except FileNotFoundError:
        return b""


def _figure(image: Row, content: bytes) -> Html:
    source = (
        f"data:image/{TYPES[PurePath(image['thumbnail']).suffix]};base64,{base64.b64encode(content).decode()}"
    )
    return block("figure", source, f"Step {words.number(image['step'])}", image["path"])
