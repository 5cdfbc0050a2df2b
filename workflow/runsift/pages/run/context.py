"""The tables behind a run: its checkpoints, what the merge did, its config and machine."""

import polars as pl

from runsift.pages import words
from runsift.pages.markup import (
    Html,
    block,
    code,
    facts,
    fold,
    heading,
    left_out,
    note,
    section,
    table,
)
from runsift.pages.problems import problem_table
from runsift.pages.views import Row, RunPage
from runsift.text import plural

MOST_ROWS = 200
MOST_PARAMS = 800
REMOVED_SAMPLES = {
    "n_padding": ("Padding samples", "The sampler repeats the first samples to give all ranks equally many."),
    "n_superseded": ("Superseded samples", "A later pass over the same step replaced them."),
    "n_duplicate": ("Duplicate samples", "Another rank holds the same."),
}
REMOVED_POINTS = {
    "superseded": ("Superseded curve points", "Training restarted and logged these steps again."),
    "duplicate": ("Duplicate curve points", "Another logger or rank holds the same."),
}


def checkpoints(run: RunPage) -> Html:
    files = run.read("checkpoints").sort(
        "best", "tied", pl.col("note").is_null(), "step", descending=True, nulls_last=True
    )
    rows = [
        (
            row["step"],
            row["score"],
            "Recommended" if row["best"] else "Tied with the best" if row["tied"] else row["note"] or "",
            code(row["path"].removeprefix(f"{run.about['path']}/")),
        )
        for row in files.head(MOST_ROWS).iter_rows(named=True)
    ]
    return section(
        "Checkpoints",
        table(("Step", "Score", "Remark", "File"), rows),
        left_out(MOST_ROWS, len(files), "checkpoints", "tables/checkpoints.parquet"),
    )


def merge(run: RunPage) -> Html:
    """What was set aside when shards and curves were put together, and what could not be read."""
    evaluations = run.read("evaluations").sort("split", "dataset", "step")
    points = dict(run.store.scan_curves().group_by("status").len().collect(engine="streaming").iter_rows())
    removed: list[tuple[str, object, str]] = [
        (what, evaluations[column].sum(), why) for column, (what, why) in REMOVED_SAMPLES.items()
    ]
    removed += [(what, points.get(status), why) for status, (what, why) in REMOVED_POINTS.items()]
    listing = table(("Set aside", "In all", "Why"), (row for row in removed if row[1]))
    restarts = run.read("restarts").select("step", "previous_step", "step_unit").unique(maintain_order=True)
    jumps = [
        f"from {unit} {words.number(old)} to {words.number(new)}" for new, old, unit in restarts.iter_rows()
    ]
    problems = run.read("problems")
    return section(
        "Data",
        listing or note("The merge had nothing to set aside." if len(evaluations) else None),
        note(jumps and f"Training went back {words.listed(jumps)}."),
        fold(
            f"Table of {plural(len(evaluations), 'evaluation')}",
            _evaluations(evaluations.tail(MOST_ROWS)),
            left_out(MOST_ROWS, len(evaluations), "evaluations", "tables/evaluations.parquet"),
        ),
        heading("Problems in the input") if len(problems) else None,
        problem_table(problems),
        lead="What the merge left out of the numbers above stays in the store." if listing else None,
    )


def _evaluations(evaluations: pl.DataFrame) -> Html:
    counts = ("step", "n_samples", "n_expected", "world_size", "passes", *REMOVED_SAMPLES)
    return table(
        (
            "Data set",
            "Step",
            "Samples",
            "Of",
            "Ranks",
            "Passes",
            "Padding",
            "Superseded",
            "Duplicates",
            "Remark",
        ),
        (
            (words.dataset_name(row["split"], row["dataset"]), *(row[name] for name in counts), _remark(row))
            for row in evaluations.iter_rows(named=True)
        ),
    )


def _remark(evaluation: Row) -> str:
    remarks = {
        "sanity check": evaluation["sanity_check"],
        "incomplete": not evaluation["complete"],
        f"no rank {words.listed(evaluation['missing_ranks'] or [])}": evaluation["missing_ranks"],
        "logs purged": evaluation["purged"],
    }
    return ", ".join(text for text, holds in remarks.items() if holds)


def setup(run: RunPage) -> Html:
    about = run.about
    gpus = f"{about['gpu_count']} × {about['gpu']}" if about["gpu"] and about["gpu_count"] else about["gpu"]
    shapes = run.read("batch_shapes")
    rows = [
        (row["split"], row["dataset"], row["field"], " × ".join(map(str, row["shape"] or ())), row["dtype"])
        for row in shapes.head(MOST_ROWS).iter_rows(named=True)
    ]
    details = {
        "Task": about["task"],
        "Tags": ", ".join(about["tags"] or ()),
        "Trainer": "none recognised" if about["trainer"] == "generic" else about["trainer"],
        "Name": about["name"],
        "Host": about["host"],
        "GPUs": gpus,
        "Git commit": code(about["git_commit"]),
        "Folder": code(about["path"]),
    }
    return section(
        "Set-up",
        Html('<div class="card">{}</div>').format(facts(details)),
        fold(
            "Batch shapes",
            table(("Split", "Data set", "Field", "Shape", "Type"), rows),
            left_out(MOST_ROWS, len(shapes), "shapes", "tables/batch_shapes.parquet"),
        ),
        _config(run),
    )


def _config(run: RunPage) -> Html:
    params = run.read("params")
    listing = table(
        ("Key", "Value"),
        (
            (code(key), code(value))
            for key, value in params.head(MOST_PARAMS).select("key", "value").iter_rows()
        ),
    )
    return fold(
        f"Config: {plural(len(params), 'key')}",
        block("filtered", "keys", listing) if listing else None,
        left_out(MOST_PARAMS, len(params), "keys", "tables/params.parquet"),
    )
