import gzip
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runsift import formats, limits
from runsift.formats import source
from runsift.formats.tabular.delimited import split_all
from runsift.logfiles.delimited import split
from tests.formats.helpers import curves, faults, save

CLEAN = "epoch,step,loss,val_loss\n0,999,1234.5,\n0,1999,nan,0.75\n1,2999,-inf,\n"
CURVES = {"loss": [(999, "1234.5"), (1999, "nan"), (2999, "-inf")], "val_loss": [(1999, "0.75")]}
SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without bom": CLEAN.encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": "step;loss;val_loss\n999;1.234,5;\n1.999;nan;0,75\n2.999;-inf;\n",
    "thousands commas": 'step,loss,val_loss\n999,"1,234.5",\n"1,999",nan,0.75\n"2,999",-inf,\n',
    "padded": CLEAN.replace(",", "  ,  "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Run 7, second try\n\n" + CLEAN,
    "title of a spreadsheet": "Run 7,,,\n,,,\n" + CLEAN,
    "comments": "# seed 1\n" + CLEAN.replace("\n1,", "\n# resumed\n1,"),
    "blank rows": CLEAN.replace("\n", "\n\n"),
    "capitals": CLEAN.replace("epoch,step", "Epoch,STEP"),
    "no last line end": CLEAN.rstrip(),
    "not available": CLEAN.replace(",\n", ",N/A\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "tensor": CLEAN.replace("0.75", "\"tensor(0.75, device='cuda:0')\""),
    "index of pandas": ",step,loss,val_loss\n0,999,1234.5,\n1,1999,nan,0.75\n2,2999,-inf,\n",
    "header again": CLEAN.replace("\n1,", "\nepoch,step,loss,val_loss\n1,"),
    "another header": "step,loss\n999,1234.5\nval_loss,loss,step\n0.75,nan,1999\n,-inf,2999\n",
    "one value a row": "step,tag,value\n999,loss,1234.5\n1999,loss,nan\n1999,val_loss,0.75\n2999,loss,-inf\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_reads_alike_however_it_was_saved(parse, form):
    reading = parse(SAVED_AS[form])
    assert curves(reading) == CURVES
    assert not reading.problems


def test_names_in_a_windows_encoding(parse):
    assert list(curves(parse("step,loss µ\n1,2\n2,1\n".encode("cp1252")))) == ["loss µ"]


def test_two_line_header(parse):
    header = "global ,global              ,global ,global    ,OCEAN ,OCEAN ,ICE\n"
    header += "step   ,time                ,samples,loss_mean ,mse   ,sst   ,7\n"
    rows = "1      ,2025-02-27 14:38:31 ,320    ,0.97      ,0.9   ,      ,3\n"
    reading = parse(header + rows + header + "2,2025-02-27 14:38:32.5,640,0.5,0.4,nan,2\n")
    assert curves(reading) == {
        "loss_mean": [(1, "0.97"), (2, "0.5")],
        "OCEAN.mse": [(1, "0.9"), (2, "0.4")],
        "ICE.7": [(1, "3"), (2, "2")],
        "OCEAN.sst": [(2, "nan")],
    }
    last = reading.points.select("stream", "channel", "samples", "wall_time").row(-1)
    assert last == ("ICE", "7", 640, 1740667112.5)
    assert reading.points["stream"][0] is None and not reading.problems


@pytest.mark.parametrize(
    ("text", "unit", "steps"),
    [
        ("Epoch,loss\n1,3\n2,2\n", "epoch", [1, 2]),
        ("global.step,OCEAN.sst\n5,3\n9,2\n", "step", [5, 9]),
        ("epoch,iter,loss\n1,10,3\n2,20,2\n", "step", [10, 20]),
        ("num_samples,loss\n32,3\n64,2\n", "samples", [32, 64]),
        ("loss\n3\n2\n", "row", [0, 1]),
        ("epoch,loss\n0.5,3\n1.0,2\n", "row", [0, 1]),
        ("epoch,batch,loss\n1,32,3\n2,32,2\n3,32,1\n", "epoch", [1, 2, 3]),
    ],
)
def test_choice_of_the_step(parse, text, unit, steps):
    points = parse(text).points.filter(pl.col("key") != "batch")
    assert (points["step"].to_list(), set(points["step_unit"])) == (steps, {unit})


def test_a_step_within_the_epoch_is_counted_through_and_a_restart_stays_one(parse):
    rows = [(1, 50), (1, 100), (2, 50), (2, 100), (3, 50), (2, 50), (2, 100), (3, 50)]
    reading = parse("epoch,iter,loss\n" + "".join(f"{epoch},{step},1\n" for epoch, step in rows))
    assert reading.points["step"].to_list() == [50, 100, 150, 200, 250, 150, 200, 250]
    assert faults(reading) == [(None, "info")]


def test_a_validation_counter_does_not_shift_the_steps(parse):
    reading = parse("epoch,step,loss,val_loss\n0,99,1,\n1,3,,2\n1,199,1,\n")
    assert reading.points["step"].to_list() == [99, 3, 199]


def test_time_is_a_series_unless_it_is_a_date(parse):
    assert curves(parse("epoch,time,loss\n1,20.5,1\n2,41,1\n"))["time"] == [(1, "20.5"), (2, "41")]
    points = parse("epoch,time,loss\n1,1740667111000,1\n2,1740667112000,1\n").points
    assert points.select("key", "wall_time").rows() == [("loss", 1740667111), ("loss", 1740667112)]
    reading = parse("epoch,time,loss\n1,01/02/2025 10:00,1\n2,02/02/2025 10:00,1\n")
    assert reading.points["wall_time"].is_null().all() and "01/02/2025" in reading.problems[0].message


def test_stage_fold_and_rank(parse):
    text = "fold,step,split,rank,loss\n0,1,train,0,3\n0,1,train,1,3\n0,2,train,0,2\n1,2,val,0,2\n"
    rows = parse(text).points.select("key", "stage", "rank").rows()
    assert rows[1:] == [("loss", "train/fold_0", 1), ("loss", "train/fold_0", 0), ("loss", "val/fold_1", 0)]
    assert "rank" in curves(parse("step,rank,loss\n1,64,3\n2,12,2\n"))


def test_bad_lines_are_named_and_the_rest_is_read(parse):
    reading = parse(
        "step,loss,acc\n1,3,0.1\n2,#DIV/0!,0.2\n3,1\n4,1,0.4,9\nInterrupted\n5,1,0.5\nmean,2,0.3\n"
    )
    assert curves(reading) == {"loss": [(1, "3"), (5, "1")], "acc": [(1, "0.1"), (2, "0.2"), (5, "0.5")]}
    assert sorted(problem.line for problem in reading.problems) == [3, 4, 5, 6, 8]


def test_columns_of_one_name_stay_apart(parse):
    assert curves(parse("step,loss,loss\n1,2,3\n")) == {"loss": [(1, "2")], "loss (2)": [(1, "3")]}


def test_an_ambiguous_comma_is_refused(parse):
    reading = parse("step\tloss\n1\t1,250\n2\t1,125\n")
    assert (
        reading.points.is_empty()
        and "'1,250' could mark decimals or thousands" in reading.problems[0].message
    )


@pytest.mark.parametrize(
    "text",
    [
        "step,loss,lr\n1,0.812345,2.5e-05\n2,0.712345,2.25e-05\n3,0.612345,1.125e-05\n",
        "loss,step\n0.5,100\n0.4,200\n0.3,300\n",
        "step,loss\n1,0.812345\n2,0.712345\n3,0.612345\n",
    ],
)
def test_a_file_cut_anywhere_in_its_last_line_gives_no_wrong_number(parse, text):
    start = text.rindex("\n", 0, -1) + 1
    for end in range(start + 1, len(text) - 1):
        reading = parse(text[:end])
        assert curves(reading) == curves(parse(text[:start])), text[:end]
        assert reading.problems[0].line == 4
    assert curves(parse(text[:-1])) == curves(parse(text))


def test_too_many_columns(parse):
    reading = parse("step,loss\n1,2\n2,1\n" + "1," * limits.CHANNELS + "1\n")
    assert "Line 4 has more than 20,000 columns" in reading.problems[0].message


def test_thousands_of_channels(parse):
    header = "step," + ",".join(f"ERA5.channel_{index}" for index in range(5000))
    assert (
        len(parse(header + "\n" + "".join(f"{step}{',0.123456' * 5000}\n" for step in range(3))).points)
        == 15_000
    )


@given(st.lists(st.text("1a. ,", max_size=8), min_size=1, max_size=5))
def test_the_fast_split_equals_the_plain_one(lines):
    fast = [[cell.strip() for cell in row] for row in split_all(lines, ",").to_list()]
    assert fast == [split(line, ",") for line in lines] == split_all([*lines, '""'], ",").to_list()[:-1]


@settings(max_examples=25)
@given(
    rows=st.lists(st.tuples(st.floats(), st.none() | st.floats(), st.booleans()), min_size=1, max_size=12),
    piece=st.integers(16, 200),
)
def test_values_come_back_exactly_wherever_the_pieces_end(scratch, rows, piece):
    header = "global,A,A\r\nstep,x,y\r\n"
    lines = [
        f"{step},{x!r},{'' if y is None else y}\r\n" + header * again
        for step, (x, y, again) in enumerate(rows)
    ]
    with patch.object(source, "PIECE_BYTES", piece):
        reading = formats.read(save(scratch, "metrics.csv", header + "".join(lines)), "csv")
    expected = [
        (key, step, value)
        for step, row in enumerate(rows)
        for key, value in zip(("A.x", "A.y"), row, strict=False)
        if value is not None
    ]
    assert repr(reading.points.select("key", "step", "value").rows()) == repr(expected)
    assert not reading.problems


@pytest.mark.parametrize(("cell", "kept"), [("0.4", False), ("0.4375", True)])
def test_a_last_line_that_brings_a_sparse_column_its_first_value(parse, cell, kept):
    reading = parse(f"step,loss,val_loss\n1,0.9375,\n2,0.8125,\n2,,{cell}", "metrics.csv")
    assert ("val_loss" in curves(reading)) == kept


def test_numbered_channels_under_a_header_that_begins_with_the_time(parse):
    text = "global,global,ERA5,ERA5\ntime,step,mse,500\n2025-02-27 14:00,1,4,3\n2025-02-27 14:01,2,2,1\n"
    assert curves(parse(text, "metrics.csv"))["ERA5.500"] == [(1, "3"), (2, "1")]
