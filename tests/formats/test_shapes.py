"""The shapes in which people save a table of curves, and the reasons for passing a file over."""

import datetime
import json
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runsift import formats
from runsift.formats import source
from runsift.settings.curves import CurveSettings
from tests.formats.helpers import curves, faults, read, save
from tests.formats.test_sniff import NO_LOGS

LOSS, VAL = [2.5, 1.5, float("nan")], [2.75, 1.75, 1.25]
ROWS = [{"epoch": epoch, "loss": LOSS[epoch], "val_loss": VAL[epoch]} for epoch in range(3)]
EXPECTED = {"loss": [(0, "2.5"), (1, "1.5"), (2, "nan")], "val_loss": [(0, "2.75"), (1, "1.75"), (2, "1.25")]}
COLUMNS = {"loss": LOSS, "val_loss": VAL}
DOCUMENTS = {
    "list of rows": ROWS,
    "dict of lists": COLUMNS,
    "dict of lists with an axis": {"epochs": [0, 1, 2], **COLUMNS},
    "dict of columns": {key: dict(enumerate(values)) for key, values in COLUMNS.items()},
    "dict of rows": {f"epoch_{n}": {"loss": LOSS[n], "val_loss": VAL[n]} for n in range(3)},
    "beside settings": {"config": {"loss_weights": [1.0, 2.0, 3.0]}, "sizes": [1, 2], "history": ROWS},
    "steps and values": {key: {"steps": [0, 1, 2], "values": values} for key, values in COLUMNS.items()},
    "pairs": {key: list(enumerate(values)) for key, values in COLUMNS.items()},
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json_documents(parse, shape, indent):
    reading = parse(json.dumps(DOCUMENTS[shape], indent=indent) + "\n", "run.json")
    assert (curves(reading), reading.problems) == (EXPECTED, [])


def test_a_history_counts_epochs_unless_its_lists_differ_in_length(parse):
    assert set(parse(json.dumps(COLUMNS), "history.json").points["step_unit"]) == {"epoch"}
    uneven = {"train_loss": [4, 3, 2, 1], "val_loss": VAL, "val_steps": [10, 20, 30]}
    points = parse(json.dumps(uneven), "history.json").points.unique("key", keep="last", maintain_order=True)
    assert points.select("key", "step", "step_unit").rows() == [
        ("train_loss", 3, "row"),
        ("val_loss", 30, "step"),
    ]


def test_a_long_document_and_one_that_is_cut_short(parse):
    text = json.dumps({"step": list(range(9000)), "loss": [0.125] * 9000}, indent=2)
    assert len(parse(text, "run.json").points) == 9000
    reading = parse(json.dumps(ROWS)[:-3], "run.json")
    assert curves(reading) == {**EXPECTED, "val_loss": EXPECTED["val_loss"][:2]}
    assert faults(reading) == [(None, "info")]


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("config.json", {"loss": [1.0, 0.5, 0.1], "lr_steps": [30, 60, 90]}),
        ("model.json", {"loss_weights": [1.0, 0.5, 0.1], "id2label": {"0": "cat", "1": "dog"}}),
        ("report.json", {"runs": {name: {"loss": {"1": 2.0, "2": 1.0}} for name in "ab"}}),
        ("sweep.json", [{"run": name, "epoch": 9, "val_loss": 0.5} for name in "abc"]),
        ("train.json", [{"id": n, "text": "a", "loss": 0.5} for n in range(3)]),
    ],
)
def test_documents_that_hold_no_curves(tmp_path, name, document):
    assert formats.sniff(save(tmp_path, name, json.dumps(document))) is None


def test_parquet(tmp_path):
    times = [datetime.datetime(2026, 1, 1, 0, minute) for minute in range(3)]
    extra = {"time": times, "grad": [{"norm": 1}, None, None], "weights": [[1.0]] * 3, "ok": [True] * 3}
    pl.DataFrame(ROWS).hstack(pl.DataFrame(extra)).write_parquet(path := tmp_path / "run.parquet")
    reading = read(path)
    assert curves(reading) == {**EXPECTED, "grad.norm": [(0, "1")]}
    assert reading.points["wall_time"].unique().sort().diff().to_list() == [None, 60, 60]
    path.write_bytes(path.read_bytes()[:-20])
    assert formats.sniff(path) is None and "cut short" in formats.why_not(path)


def test_a_parquet_table_of_samples_is_no_curve(tmp_path):
    pl.DataFrame({"id": [1, 2], "loss": [0.5, 0.25]}).write_parquet(path := tmp_path / "test.parquet")
    assert formats.sniff(path) == "examples"


@settings(max_examples=40)
@given(st.lists(st.text('a1, "\n', max_size=8), min_size=2, max_size=5), st.integers(8, 80), st.booleans())
def test_quoted_cells_may_span_lines(scratch, notes, piece, has_end):
    cells = ['"[' + note.replace('"', '""') + ']"' for note in notes]
    text = "step,note,loss\n" + "\n".join(f"{step},{cell},0.5" for step, cell in enumerate(cells))
    with patch.object(source, "PIECE_BYTES", piece):
        reading = read(save(scratch, "metrics.csv", text + "\n" * has_end))
    assert (curves(reading), reading.problems) == ({"loss": [(n, "0.5") for n in range(len(notes))]}, [])


def test_a_quote_that_is_never_closed_costs_one_line(parse):
    reading = parse('step,note,loss\n1,"a",3\n2,"torn\n3,b,2\n4,"c",1\n')
    assert (curves(reading), faults(reading)) == ({"loss": [(1, "3"), (3, "2"), (4, "1")]}, [(3, "warning")])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("metrics.csv", "loss,acc\n0.5,1\n", {"loss": [(0, "0.5")], "acc": [(0, "1")]}),
        ("fit.csv", "step,loss\n7,0.5", {"loss": [(7, "0.5")]}),
        (
            "metrics.json",
            '{"m":"nan"}\n{"m":1.5}\n{"a":4}\n',
            {"m": [(0, "nan"), (1, "1.5")], "a": [(2, "4")]},
        ),
        ("fit.csv", "step,stage,loss\n1,train\0,2\n2,train,1\0\n", {"loss": [(1, "2"), (2, "1")]}),
        ("fit.csv", "epoch,loss\n1/9,2\n2/9,1\n", {"loss": [(1, "2"), (2, "1")]}),
        (
            "logging.jsonl",
            '{"loss": 2, "global_step/max_steps": "10/90"}\n'
            '{"global_step": 10, "log_history": [{"loss": 2}]}\n',
            {"loss": [(10, "2")]},
        ),
        ("run-a-tag-val_loss.csv", "Wall time,Step,Value\n1.75e9,5,2\n", {"val_loss": [(5, "2")]}),
        ("run-a-tag-fid (1).json", "[[1.75e9, 5, 2.0]]", {"fid": [(5, "2")]}),
        ("wandb-history.jsonl", '{"loss": 2, "_step": 4, "_timestamp": 1.75e9}\n', {"loss": [(4, "2")]}),
        ("metrics/bleu.pt", "1750000000000 2 5\n", {"bleu.pt": [(5, "2")]}),
    ],
)
def test_small_shapes(parse, name, text, expected):
    reading = parse(text, name)
    assert (curves(reading), reading.problems) == (expected, [])


def test_an_old_history_yields_to_the_wandb_file(tmp_path):
    save(tmp_path, "run-a.wandb", b"")
    path = save(tmp_path, "files/wandb-history.jsonl", '{"loss": 2, "_step": 4}\n')
    assert formats.sniff(path) is None and ".wandb file" in formats.why_not(path)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("iris.csv", "No column counts steps"),
        ("data/ks.csv", "data set"),
        ("predictions.csv", "'sample_id' varies"),
        ("sweep.csv", "rows are runs"),
        ("matrix.csv", "no header"),
        ("all_results.json", "summary"),
        ("notes.txt", "curves.printed"),
        ("a.out", "binary"),
        ("empty.csv", "empty"),
        ("tags.log", "Its name"),
    ],
)
def test_a_file_that_is_passed_over_has_a_reason(tmp_path, name, reason):
    assert reason in formats.why_not(save(tmp_path, name, NO_LOGS[name]))


def test_the_settings_name_a_step_column(tmp_path):
    path = save(tmp_path, "data/fit.csv", "Tick,id,u\n10,1,2\n20,2,1\n")
    options = formats.options_for(path, CurveSettings(files={"data/*.csv": {"step": "tick"}}))
    assert (formats.sniff(path), formats.sniff(path, options)) == (None, "csv")
    assert curves(formats.read(path, "csv", options=options))["u"] == [(10, "2"), (20, "1")]
    other = save(tmp_path, "data/other.csv", "step,loss\n1,2\n")
    assert "no column 'tick'" in formats.read(other, "csv", options=options).problems[0].message


def test_an_unknown_reader_is_refused():
    with pytest.raises(ValueError, match="no reader 'cvs'; choose from csv"):
        CurveSettings(files={"*": {"reader": "cvs"}})
