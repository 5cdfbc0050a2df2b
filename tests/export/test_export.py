import csv
import json

import polars as pl
import pytest

from runsift.cli import main
from runsift.export import export, portions, wide
from runsift.store.frames import from_rows, write_table
from tests.curves.logs import EPOCH, Run, rows

LOG = """step,timestamp,loss,OCEAN.mse,OCEAN.sst,ATMOS.mse,ATMOS.t2m
1,{0},0.5,0.25,nan,0.125,1e-30
2,{1},inf,0.2,,0.1,3
2,{1},0.45,,,,
3,{2},-inf,0.1,0.30000000000000004,,
""".format(*range(EPOCH, EPOCH + 3))


def build(root, **logs):
    runs = [Run(root, name).write("metrics.log", text).update() for name, text in logs.items()]
    layout = runs[0].store.layout
    write_table(layout, "runs", from_rows("runs", [{"run": name, "path": name} for name in logs]))
    write_table(layout, "series", pl.concat(run.store.read("series") for run in runs))
    return runs[0]


def lines(*parts):
    return "".join(json.dumps(row) + "\n" for part in parts for row in part)


def printed(capfd, run, *words):
    assert main(["export", str(run.store.layout.root), *words]) == 0
    return capfd.readouterr().out.splitlines()


def content(run):
    points = run.points().select(
        pl.col("stream").replace("global", None), "channel", "step", pl.col("value").cast(str), "wall_time"
    )
    return sorted(points.rows(), key=str)


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        *((layout, "out.csv") for layout in ("tidy", "wide", "two-line")),
        *((layout, "out.jsonl") for layout in ("tidy", "wide")),
        ("streams", "out"),
    ],
)
def test_an_export_reads_back(tmp_path, layout, name):
    run, copy = build(tmp_path, a=LOG), Run(tmp_path / "copy")
    export(run.store.layout.root, output=copy.folder / name, layout=layout)
    assert content(copy.update()) == content(run)
    assert (len(content(run)), copy.problems) == (13, [])


def test_wide_keeps_nan_infinity_and_not_logged_apart(tmp_path, capfd, monkeypatch):
    monkeypatch.setattr(wide, "CELLS_AT_ONCE", 6)
    run = build(tmp_path, a=LOG)
    words = ("--layout", "wide", "--key", "loss", "--key", "*.sst")
    table = [
        (row["step"], row["loss"], row["OCEAN.sst"]) for row in csv.DictReader(printed(capfd, run, *words))
    ]
    assert table == [
        ("1", "0.5", "NaN"),
        ("2", "inf", ""),
        ("2", "0.45", ""),
        ("3", "-inf", "0.30000000000000004"),
    ]
    first, second, *_ = map(json.loads, printed(capfd, run, *words, "--format", "jsonl"))
    assert (first["OCEAN.sst"], second["loss"], "OCEAN.sst" in second) == ("NaN", "Infinity", False)


def test_runs_share_the_columns(tmp_path, capfd):
    run = build(tmp_path, a="step,loss\n1,2\n2,1\n", b="step,OCEAN.sst\n1,4\n2,3\n")
    assert printed(capfd, run, "--layout", "two-line") == [
        "global,global,global,global,OCEAN",
        "run,step,step_unit,loss,sst",
        "a,1,step,2.0,",
        "a,2,step,1.0,",
        "b,1,step,,4.0",
        "b,2,step,,3.0",
    ]


def test_keys_of_one_channel_stay_apart(tmp_path, capfd):
    keys = {"stream.A.loss_mse.loss_t": 1, "stream.A.loss_mae.loss_t": 2, "B.u": 3}
    logged = [{"step": 1, "stage": "train", **keys}, {"step": 1, "stage": "val", "B.u": 4}]
    exported = csv.DictReader(printed(capfd, build(tmp_path, a=lines(logged)), "--layout", "wide"))
    cells = [(row["stage"], name, cell) for row in exported for name, cell in row.items() if "." in cell]
    assert sorted(cells) == [
        ("train", "A.loss_mae.loss_t", "2.0"),
        ("train", "A.loss_mse.loss_t", "1.0"),
        ("train", "B.u", "3.0"),
        ("val", "B.u", "4.0"),
    ]


def test_only_used_rows_unless_asked(tmp_path, capfd):
    run = build(tmp_path, a=lines(rows(range(5)), rows(range(2, 4), 1)), b=LOG)
    assert len(printed(capfd, run, "--run", "a")) == 1 + 4
    assert len(printed(capfd, run, "--run", "a", "--all-rows")) == 1 + 7


@pytest.mark.parametrize("layout", ["tidy", "wide"])
def test_joined_curves(tmp_path, capfd, layout):
    run = build(tmp_path, a=lines(rows(range(5))), b=lines(rows(range(2, 4), 1)))
    child = {"run": "b", "path": "b", "parent": "a", "parent_step": 1}
    write_table(run.store.layout, "runs", from_rows("runs", [child]))
    exported = csv.DictReader(printed(capfd, run, "--run", "b", "--joined", "--layout", layout))
    assert [row["step"] for row in exported] == ["0", "1", "2", "3"]


def test_text_like_a_formula_stays_text(tmp_path, capfd):
    run = build(tmp_path, a=lines(rows(range(2), key="=1+1")))
    texts = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "-1e-3", "a=1"]
    write_table(run.store.layout, "params", from_rows("params", [{"run": "a", "value": t} for t in texts]))
    values = [row["value"] for row in csv.DictReader(printed(capfd, run, "params"))]
    assert values == [*(f"'{text}" for text in texts[:6]), *texts[6:]]
    assert printed(capfd, run, "--layout", "wide")[0].endswith(",'=1+1")
    assert json.loads(printed(capfd, run, "params", "--format", "jsonl")[0])["value"] == "=1+1"


def test_lists_are_json(tmp_path, capfd):
    run = build(tmp_path, a=LOG)
    path = run.store.layout.partition("a", "valid", "d", 1)
    path.parent.mkdir(parents=True)
    from_rows("samples", [{"status": "used", "values": [1.5, float("nan")]}]).write_parquet(path)
    assert json.loads(next(csv.DictReader(printed(capfd, run, "samples")))["values"]) == [1.5, "NaN"]
    assert json.loads(printed(capfd, run, "samples", "--format", "jsonl")[0])["values"] == [1.5, "NaN"]


def test_stream_names_are_safe_as_file_names(tmp_path):
    streams = ["../up", "a/b", "a_b", "A_B", "é" * 300]
    run = build(tmp_path, a=lines([{"step": n, **{f"{name}:x": 1.5 for name in streams}} for n in (0, 1)]))
    run.update(patterns=["(?P<stream>.+):(?P<channel>x)"])
    export(run.store.layout.root, output=tmp_path / "out" / "here", layout="streams")
    files = list((tmp_path / "out").rglob("*.csv"))
    assert {path.parent.name for path in files} == {"here"}
    assert len({path.name.lower() for path in files}) == len(streams)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["serie"], "Did you mean 'series'"),
        (["--run", "z"], "There is no run 'z'"),
        (["--key", "z*"], "No key matches 'z*'"),
        (["runs", "--key", "z"], "no column `key`"),
        (["runs", "--layout", "wide"], "Only curves"),
        (["--layout", "streams"], "needs a folder"),
        (["--layout", "wide", "--all-rows"], "needs the tidy layout"),
        (["--layout", "two-line", "--format", "jsonl"], "Only CSV"),
    ],
)
def test_mistakes_are_named(tmp_path, capfd, words, message):
    assert main(["export", str(build(tmp_path, a=LOG).store.layout.root), *words]) == 2
    assert message in capfd.readouterr().err


@pytest.mark.parametrize("layout", ["tidy", "wide"])
def test_small_portions_give_the_same_file(tmp_path, monkeypatch, layout):
    results = build(tmp_path, a=LOG, b=LOG).store.layout.root
    export(results, output=tmp_path / "whole.csv", layout=layout)
    monkeypatch.setattr(portions, "ROWS", 2)
    monkeypatch.setattr(portions, "SAMPLING", 1)
    export(results, output=tmp_path / "cut.csv", layout=layout)
    assert (tmp_path / "cut.csv").read_text() == (tmp_path / "whole.csv").read_text()


def test_two_losses_of_a_channel_in_two_stages(tmp_path, capfd):
    losses = {"loss.Physical.ERA5.mse.2t": 4, "loss.Physical.ERA5.mae.2t": 2}
    run = build(tmp_path, a=lines([{"step": 1, "stage": stage, **losses} for stage in ("train", "val")]))
    assert printed(capfd, run, "--layout", "wide") == [
        "stage,step,step_unit,ERA5.mae.2t,ERA5.mse.2t",
        "train,1,step,2.0,4.0",
        "val,1,step,2.0,4.0",
    ]


def test_numbered_channels_and_another_axis_read_back(tmp_path):
    log = "samples,ERA5.500,ERA5.850\n32,1,2\n64,3,4\n"
    run, copy = build(tmp_path, **{"007": log}), Run(tmp_path / "copy")
    export(run.store.layout.root, output=copy.folder / "out.csv")
    assert content(copy.update()) == content(run)
    assert (set(copy.points()["step_unit"]), copy.problems) == ({"samples"}, [])
