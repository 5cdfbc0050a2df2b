"""Whether the first rows of a table are training curves, or a data set, predictions or a sweep's summary."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from runsift.formats.tabular import names

Row = Mapping[str, float | str]

_METRIC = re.compile(
    r"loss|^(lr|acc|accuracy|err|error|n?r?mse|mae|nll|ppl|perplexity|auc|auroc|m?iou|dice|bleu|rouge|wer"
    r"|psnr|ssim|fid|crps|precision|recall|reward|grad|learning|val|valid|validation|eval|train)$"
)
_PER_SAMPLE = re.compile(
    r"(sample|example|image|img|item|user|patient|subject|customer|question|sensor|station)_?(id|idx|name)"
    r"|id|uid|sample|image|img|file|file_?name|(image|img|file)_path|labels?|targets?|class|y|y_(true|pred|hat)"
    r"|preds?|predictions?|predicted(_label)?|true_label|ground_truth|text|sentence|prompt|completion"
    r"|response|question|answer|input|input_ids|output|caption|(feature|feat)_?\d+"
)
_PER_RUN = re.compile(
    r"(run|trial|exp|experiment|model|config|job)(_(id|name|number|dir))?|name|number|seed|fold"
    r"|(params?|config|hparams)_.+|batch_size|dropout|optimizer|hidden_(size|dim)|(num|n)_layers"
)
_LOG_WORDS = {"metrics", "metric", "log", "logs", "history", "progress", "scalars", "stats", "curves", "loss"}
_DATA_WORDS = {
    *("data", "dataset", "datasets", "raw", "input", "inputs", "features", "labels", "annotations"),
    *("pred", "preds", "prediction", "predictions", "submission", "forecast", "trajectory", "observations"),
}


def holds_curves(rows: Sequence[Row], path: Path) -> bool:
    """`rows` leave out empty cells, and hold text only where a cell is no number."""
    columns: dict[str, list[float | str]] = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    numeric = {name for name, values in columns.items() if any(isinstance(v, float) for v in values)}
    axes = sorted(name for name in numeric if names.is_axis(name))
    series = {name for name in numeric.difference(axes) if names.plain(name) not in ("", *names.CLOCKS)}
    if not series:
        return False
    if "step_unit" in columns:
        return True

    varied = {names.plain(name): len(set(values)) for name, values in columns.items()}
    varied = {name: count for name, count in varied.items() if count > 1}
    if "value" in map(names.plain, series):
        keys = [name for name in columns if names.plain(name) in names.KEYS and name not in numeric]
        series.update(str(value) for name in keys for value in columns[name])
        varied = {name: count for name, count in varied.items() if name not in names.KEYS}
    if any(_PER_SAMPLE.fullmatch(name) for name in varied):
        return False

    metrics = sum(any(map(_METRIC.search, names.words(name))) for name in series)
    named_as_log = bool(names.words(path.name) & _LOG_WORDS)
    has_loss = any("loss" in name.lower() for name in series)
    per_run = [count for name, count in varied.items() if _PER_RUN.fullmatch(name)]
    if not any(_counts_up(rows, axis) for axis in axes):
        # A counter that has not moved yet, or none at all: only the names can tell.
        if per_run or len(rows) < 2 or _named_as_data(path):
            return False
        if named_as_log:
            return metrics > 0 and (has_loss or bool(axes) or 2 * metrics >= len(series))
        return not axes and has_loss and 2 * metrics >= len(series)
    if len(rows) in per_run and not named_as_log:
        return False
    if named_as_log or (metrics and (has_loss or 2 * metrics > len(series) or not _named_as_data(path))):
        return True
    # One file a stream has no telling names, but neither has it a data set's text columns or place.
    known = (*names.CLOCKS, *names.STAGES, *names.KEYS, "dataset", "stream", "channel")
    has_text = any(names.plain(name) not in known for name in columns.keys() - numeric)
    return not has_text and not _named_as_data(path) and path.stem not in ("train", "test")


def _named_as_data(path: Path) -> bool:
    return bool(names.words(path.name) & _DATA_WORDS) or path.parent.name.lower() in _DATA_WORDS


def _counts_up(rows: Iterable[Row], axis: str) -> bool:
    """Rows with other keys may count something else, so each kind of row is looked at apart."""
    kinds: dict[object, list[float]] = defaultdict(list)
    for row in rows:
        if isinstance(value := row.get(axis), float):
            kinds[tuple(row), *(row.get(stage) for stage in (*names.STAGES, "dataset"))].append(value)
    return names.rises(max(kinds.values(), key=len))
