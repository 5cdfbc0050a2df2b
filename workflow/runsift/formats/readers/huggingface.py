"""Hugging Face's `trainer_state.json`. Each checkpoint holds a copy, with the whole history up to then."""

from __future__ import annotations

import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from runsift import limits
from runsift.formats.head import Head
from runsift.formats.logger import LoggedEnding
from runsift.formats.source import CUT_SHORT, read_text
from runsift.problems import InputError

if TYPE_CHECKING:
    from runsift.formats.reading import Reading

_HISTORY = re.compile(r'"log_history"\s*:\s*\[')
_BETWEEN_ROWS = re.compile(r"[\s,]*")
_BATCH_ROWS = 50_000


def recognise(head: Head) -> bool:
    found = head.text.lstrip().startswith("{") and _HISTORY.search(head.text)
    # JSON lines may end in a summary that repeats their rows.
    return bool(found and "}\n{" not in head.text[: found.start()].replace("\r", ""))


def read(path: Path, reading: Reading) -> None:
    from pydantic_core import from_json

    from runsift.formats.tabular.cells import from_records
    from runsift.formats.tabular.table import Table

    text = read_text(path, reading, limits.RECORD_BYTES // 2)
    try:
        state, is_whole = from_json(text), True
    except ValueError as error:
        state, is_whole = _whole_rows(text, from_json), False
        if "EOF" in str(error):
            reading.report(CUT_SHORT, severity="info")
        else:
            reading.report(f"Only the rows before a fault in the JSON are read: {error}.", severity="error")
    del text
    if not isinstance(state, dict) or not isinstance(state.get("log_history"), list):
        raise InputError("It holds no list `log_history`.")
    rows = [row for row in state["log_history"] if isinstance(row, dict)]
    reading.full_copy = True
    table = Table(reading)
    for start in range(0, len(rows), _BATCH_ROWS):
        table.add(from_records(rows[start : start + _BATCH_ROWS]))
    if is_whole:
        reading.ending = _ending(state, rows)
        settings = ("max_steps", "num_train_epochs", "train_batch_size", "logging_steps", "eval_steps")
        reading.config = {key: state[key] for key in settings if _is_number(state.get(key))}


def _whole_rows(text: str, parse: Any) -> dict[str, Any]:
    rows = []
    if found := _HISTORY.search(text):
        end, decoder = found.end(), json.JSONDecoder()
        try:
            while gap := _BETWEEN_ROWS.match(text, end):
                _, end = decoder.raw_decode(text, gap.end())
                rows.append(parse(text[gap.end() : end]))
        except (ValueError, RecursionError):
            pass
    return {"log_history": rows}


def _ending(state: dict[str, Any], rows: list[dict[str, Any]]) -> LoggedEnding:
    stopping = ("stateful_callbacks", "EarlyStoppingCallback")
    numbers = {
        "step": state.get("global_step"),
        "epoch": state.get("epoch"),
        "max_steps": state.get("max_steps"),
        "max_epochs": state.get("num_train_epochs"),
        "best_metric": state.get("best_metric"),
        "best_step": state.get("best_global_step"),
        "patience": _inside(state, *stopping, "args", "early_stopping_patience"),
        "patience_used": _inside(state, *stopping, "attributes", "early_stopping_patience_counter"),
    }
    ending = cast(LoggedEnding, {key: value for key, value in numbers.items() if _is_number(value)})
    if isinstance(best := state.get("best_model_checkpoint"), str):
        ending["best_checkpoint"] = best
    step = ending.get("step", 0)
    at_last_step = 0 < ending.get("max_steps", 0) <= step
    told_to_stop = _inside(state, "stateful_callbacks", "TrainerControl", "args", "should_training_stop")
    # The summary of an earlier stage stays in the history when training is taken up again.
    summed_up = any("train_runtime" in row and row.get("step", step) == step for row in rows)
    out_of_patience = 0 < ending.get("patience", 0) <= ending.get("patience_used", 0)
    ending["ended"] = at_last_step or summed_up or out_of_patience
    ending["told_to_stop"] = told_to_stop is True
    ending["early_stopped"] = out_of_patience and not at_last_step
    return ending


def _inside(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
