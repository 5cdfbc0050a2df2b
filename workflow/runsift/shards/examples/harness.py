"""The files of lm-evaluation-harness as the parts of evaluations: a task is a data set."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from runsift.formats.examples.paths import step_in
from runsift.formats.examples.records import Record, array_records, is_array, json_records
from runsift.logfiles.files import open_log
from runsift.logfiles.text import decode
from runsift.problems import InputError, Problem
from runsift.shards.examples.frames import as_text, read_content
from runsift.shards.examples.model import ROWS, Part, Reported, left_out
from runsift.shards.examples.tables import LONGEST_TEXT
from runsift.shards.model import Key
from runsift.trainers.lm_eval import AGGREGATES, NO_FILTER, SAMPLE_FIELDS, TIME

SPLIT = "test"
_SAMPLES = re.compile(rf"samples_(?P<task>.+?)(?:{TIME})?\.jsonl(\.gz)?")
_MOST_FIELDS = 6


def results_beside(path: Path) -> Path | None:
    """The file of results that was written along with a file of samples."""
    time = _time(path.name)
    named = sorted(path.parent.glob(f"*{time}.json"))
    if not time and len(named) > 1:
        named = [path.with_name("results.json")]
    return next((each for each in named if each.is_file()), None)


def read_results(path: Path, name: str) -> tuple[list[tuple[Key, Part]], list[Problem]]:
    results, parts = _load(path), []
    for task, figures in _section(results, "results").items():
        listed = _section(results, "configs", task).get("metric_list")
        stated = {
            e.get("metric"): e.get("aggregation")
            for e in (listed if isinstance(listed, list) else ())
            if isinstance(e, dict) and isinstance(e.get("metric"), str)
        }
        is_group = bool(_section(results, "group_subtasks").get(task)) or task in _section(results, "groups")
        reported = {}
        keys = list(figures) if isinstance(figures, dict) else []
        # Before 0.4 there are no filters.
        for key in [key for key in keys if "," in key] or keys * ("alias" not in keys):
            (metric, _, filter), value = key.partition(","), figures[key]
            if not metric.endswith("_stderr") and _is_number(value):
                higher = _section(results, "higher_is_better", task).get(metric)
                direction = None if higher is None else "higher" if higher else "lower"
                aggregate = "mean over tasks" if is_group else _aggregate(stated.get(metric), metric)
                reported[_metric_name(metric, filter)] = Reported(float(value), aggregate, direction)
        size = _section(results, "n-samples", task).get("effective")
        part = Part(
            name,
            size=size if isinstance(size, int) and _is_number(size) else None,
            time=_time(path.name),
            reported=reported,
        )
        parts += [(Key(SPLIT, as_text(task), _step(name, results)), part)] * bool(reported)
    return parts, []


def read_samples(path: Path, name: str) -> tuple[list[tuple[Key, Part]], list[Problem]]:
    """A part for each filter."""
    results = {}
    with suppress(OSError, InputError):
        results = _load(beside) if (beside := results_beside(path)) else {}
    task = _task(path, results)
    # Early versions write the filters in turn, and do not name them.
    filters = list(
        dict.fromkeys(key.partition(",")[2] for key in _section(results, "results", task) if "," in key)
    )
    seen: Counter[str] = Counter()
    rows: dict[str, list[tuple[str, int, str, dict[str, float]]]] = defaultdict(list)
    docs: dict[str, list[object]] = defaultdict(list)
    faults = []
    with open_log(path) as file:
        for line, record in _records(path, file):
            if isinstance(record, str) or "doc_id" not in record:
                faults.append((line, record if isinstance(record, str) else "it has no doc_id"))
                continue
            doc, question = str(record["doc_id"]), _question(record)
            turn = filters[seen[doc] % len(filters)] if filters else NO_FILTER
            seen[doc] += 1
            # A task may ask the same question twice.
            docs[question] += [doc] * (doc not in docs[question])
            id = question + (f"#{nth}" if (nth := docs[question].index(doc)) else "")
            rows[as_text(record.get("filter", turn))].append(
                (id, line - 1, _describe(record), _scores(record))
            )
    key, parts = Key(SPLIT, task, _step(name, results)), []
    for filter, own in rows.items():
        # A metric that only some samples have is a part of its own, and its mean is over those.
        having: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for metric in dict.fromkeys(metric for *_, scores in own for metric in scores):
            having[tuple(index for index, row in enumerate(own) if metric in row[3])].append(metric)
        for indices, metrics in having.items() or [(tuple(range(len(own))), [])]:
            frame = pl.DataFrame([own[index][:3] for index in indices], schema=ROWS, orient="row")
            values = {
                _metric_name(m, filter): np.array([[own[index][3][m]] for index in indices])
                for m in metrics
                if results or m not in AGGREGATES
            }
            parts.append((key, Part(name, 0, frame, values, bad_rows=len(faults), time=_time(path.name))))
    return parts, left_out(name, faults)


def _records(path: Path, file: BufferedReader) -> Iterator[tuple[int, Record | str]]:
    if path.suffix != ".gz" and file.peek(1).startswith(b"{"):
        return json_records(file)
    text = decode(read_content(path))
    return array_records(text) if is_array(text) else json_records(text.split("\n"))


def _task(path: Path, results: dict[str, Any]) -> str:
    """Until 0.4.2, the model's arguments come before it in the file's name."""
    if found := _SAMPLES.fullmatch(path.name):
        return found["task"]
    named = [task for task in _section(results, "results") if path.stem.endswith(f"_{task}")]
    return max(named, key=len, default=path.stem)


def _load(path: Path) -> dict[str, Any]:
    try:
        results = json.loads(decode(read_content(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not whole JSON ({error})") from None
    return results if isinstance(results, dict) else {}


def _section(results: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        results = inner if isinstance(inner := results.get(key), dict) else {}
    return results


def _time(name: str) -> str:
    found = re.search(TIME, name)
    return found["time"] if found else ""


def _step(name: str, results: dict[str, Any]) -> int:
    """From the folder, else from the revision or checkpoint that was loaded, else from the results' name."""
    folder, _, file = name.rpartition("/")
    arguments = _section(results, "config").get("model_args")
    loaded = re.findall(r"(?:pretrained|peft|revision)'?[=:] ?([^,]*)", str(arguments))
    steps = (step_in(text) for text in (folder, " ".join(loaded), file * file.endswith(".json")))
    return next((step for step in steps if step is not None), 0)


def _metric_name(metric: str, filter: str) -> str:
    return as_text(metric if filter in ("", NO_FILTER) else f"{metric},{filter}")


def _aggregate(stated: object, metric: str) -> str | None:
    """A function of the task's own is written down as its source."""
    if not isinstance(stated, str):
        return AGGREGATES.get(metric)
    function = re.search(r"(?:def|<function) (\w+)", stated)
    return as_text(function[1] if function else stated[:40])


def _question(record: Record) -> str:
    """The start of the harness's hash of the document, which early versions leave to us."""
    if not isinstance(stated := record.get("doc_hash"), str):
        text = json.dumps(record.get("doc"), indent=2, ensure_ascii=False)
        stated = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return as_text(stated[:16])


def _scores(record: Record) -> dict[str, float]:
    listed = record.get("metrics")
    names = [str(name) for name in listed] if isinstance(listed, list) else record.keys() - SAMPLE_FIELDS
    return {name: float(record[name]) for name in sorted(names) if _is_number(record.get(name))}


def _is_number(value: object) -> bool:
    """JSON's whole numbers can be too large for a float or a column."""
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)


def _describe(record: Record) -> str:
    """The document's first plain fields, for slices and to show which question it is."""
    doc = {
        name: cell for name, cell in _section(record, "doc").items() if isinstance(cell, str | int | float)
    }
    fields = {"doc_id": record["doc_id"], **dict(list(doc.items())[:_MOST_FIELDS])}
    texts = {
        re.sub(r"\W+", "_", name): " ".join(as_text(cell).split())[:LONGEST_TEXT]
        for name, cell in fields.items()
    }
    quoted = {
        name: text if re.fullmatch(r"[\w.-]+", text) else '"' + text.replace('"', "'") + '"'
        for name, text in texts.items()
    }
    return ", ".join(f"{name}: {text}" for name, text in quoted.items())
