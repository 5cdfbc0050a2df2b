"""Shards as people save them, damaged ones, and the two parsers against each other."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runsift import limits
from runsift.shards import bulk, plain, text
from runsift.shards.model import Shard, ShardFile
from tests.shards.dealer import Trainer, append, evaluation, merge, problems_of, used, warnings_of

CLEAN = "0.5,1.25\nnan,-inf\n0.025,1e-05\n"
VALUES = [[0.5, 1.25], [np.nan, -np.inf], [0.025, 1e-5]]


def merged(tmp_path, content, descriptions=b"a\nb\nc\n"):
    folder = tmp_path / "run/metric/valid/step_1/data"
    folder.mkdir(parents=True)
    (folder / "error_rank0.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    (folder / "description_rank0.txt").write_bytes(descriptions)
    return merge(tmp_path / "run")


@pytest.mark.parametrize(
    ("content", "channels"),
    [
        (CLEAN.replace("\n", "\r\n"), "01"),
        (CLEAN.replace("\n", "\r"), "01"),
        (CLEAN.encode("utf-8-sig"), "01"),
        (CLEAN.encode("utf-16"), "01"),
        (CLEAN.replace(",", "\t"), "01"),
        (CLEAN.replace(",", " "), "01"),
        (CLEAN.replace(",", " , "), "01"),
        (CLEAN.replace(",", ";").replace(".", ","), "01"),
        (CLEAN.replace("\n", ",\n"), "01"),
        (CLEAN.replace("\n", "\n\n"), "01"),
        ('"0.5","1.25"\n"NaN","-Infinity"\n"0.025","1E-5"\n', "01"),
        ("0,1\n" + CLEAN, "01"),
        ("u,v\n" + CLEAN, "uv"),
        ("a,e\n" + CLEAN, "ae"),
        ("# u v\n" + CLEAN.replace(",", " "), "uv"),
        ("Errors of run 7\n\nü,v\n" + CLEAN, "üv"),
        ("sep=,\n# Exported: today\n" + CLEAN, "01"),
        ("u,v\n-,%\n" + CLEAN, "uv"),
        ("u,v\nK,m/s\n" + CLEAN, "uv"),
        ("u,v\n,1\n" + CLEAN, "uv"),
        ("OCEAN,OCEAN\nu,v\n" + CLEAN, "uv"),
        ("Errors of run 7,\n" + CLEAN, "01"),
        (CLEAN + ",\n,\n", "01"),
        (",0,1\n0,0.5,1.25\n1,,-inf\n2,0.025,1e-05\n", "01"),
        (",u,v\n0,0.5,1.25\n1,nan,-inf\n2,0.025,1e-05\n", "uv"),
        ("tensor(0.5),tensor(1.25, device='cuda:0')\nnan,-inf\nnp.float64(0.025),1e-05\n", "01"),
        ("u,u\n" + CLEAN, ["u.0", "u.1"]),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content, channels):
    store = merged(tmp_path, content)
    np.testing.assert_array_equal(used(store, 1)["values"].to_list(), VALUES)
    assert used(store, 1)["description"].to_list() == ["a", "b", "c"]
    assert store.read("stats")["channel"].to_list() == list(channels)
    assert warnings_of(store) == []


@pytest.mark.parametrize("bad", ["0.7", "0.7,0.8,0.9", "0.7,oops", "0.7,,", "1_0,2.0", "", "\0\0\0"])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_bad_line_keeps_its_place(tmp_path, bad, position):
    lines = ["0.5,1.5", "2.5,3.5", "4.5,5.5"]
    lines[position] = bad
    store = merged(tmp_path, "\n".join(lines) + "\n")
    kept = [index for index in range(3) if index != position]
    assert used(store, 1).select("sample", "values").rows() == [(i, [2 * i + 0.5, 2 * i + 1.5]) for i in kept]
    [problem] = problems_of(store)
    assert (problem["file"], problem["line"]) == ("metric/valid/step_1/data/error_rank0.csv", position + 1)
    assert not store.read("stats")["complete"].any()


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("0.5,\n,1.5\n,\n", [[0.5, np.nan], [np.nan, 1.5], [np.nan, np.nan]]),
        (",\n,\n,\n", [[np.nan, np.nan]] * 3),
        ("u,v\n0.5,\n1.5,\n2.5,\n", [[0.5, np.nan], [1.5, np.nan], [2.5, np.nan]]),
        ('0.5\n""\n2.5\n', [[0.5], [np.nan], [2.5]]),
    ],
)
def test_an_empty_cell_is_nan_as_pandas_writes_it(tmp_path, content, values):
    store = merged(tmp_path, content)
    np.testing.assert_array_equal(used(store, 1)["values"].to_list(), values)
    assert store.read("stats")["complete"].all()
    assert ["empty cell" in problem["message"] for problem in problems_of(store)] == [True]


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("True\nFalse\nTRUE\n", [[1], [0], [1]]),
        ("12.500;0,5\n9.000;0,25\n", [[12500, 0.5], [9000, 0.25]]),
        ("0.5,1.5\n,\n2.5,3.5\n,\n", [[0.5, 1.5], [2.5, 3.5]]),
    ],
)
def test_booleans_thousands_and_bare_separators(tmp_path, content, values):
    assert used(merged(tmp_path, content, b""), 1)["values"].to_list() == values


def test_a_word_in_place_of_the_first_value_is_no_header(tmp_path):
    store = merged(tmp_path, "None\n0.5\n0.25\n")
    assert used(store, 1).select("description", "values").rows() == [("b", [0.5]), ("c", [0.25])]


def test_a_half_written_last_line_waits_for_its_end(tmp_path):
    store = merged(tmp_path, "0.5\n0.25\n0.12")
    assert store.read("stats").select("n", "complete").row(0) == (2, False)
    assert problems_of(store)[0]["line"] == 3
    append(tmp_path / "run/metric/valid/step_1/data/error_rank0.csv", ["5"])
    store = merge(tmp_path / "run")
    assert used(store, 1)["values"].explode().to_list() == [0.5, 0.25, 0.125]
    assert problems_of(store) == []


def test_a_writer_that_never_ends_its_last_line(tmp_path):
    store = merged(tmp_path, CLEAN.rstrip(), b"a\nb\nc")
    np.testing.assert_array_equal(used(store, 1)["values"].to_list(), VALUES)


def test_descriptions_are_free_text(tmp_path):
    texts = ['a, "b"\x0c', "", "é\u2028<b>"]
    store = merged(tmp_path, CLEAN, "".join(f"{line}\r\n" for line in texts).encode())
    assert used(store, 1)["description"].to_list() == texts


def test_a_header_repeated_by_a_second_pass_is_no_sample(tmp_path):
    trainer = Trainer(tmp_path / "run", descriptions="constant", header="u,v")
    trainer.evaluate(10, 2)
    trainer.evaluate(20, 2, batches=1)
    values = trainer.evaluate(20, 2)
    store = merge(trainer.folder)
    assert np.allclose(used(store, 20)["values"].to_list(), values)
    assert set(store.read("stats")["channel"]) == {"u", "v"}
    assert warnings_of(store) == []


def test_odd_names(tmp_path):
    folder = tmp_path / "run/metric/held out/step_007/a=b {$x} é*"
    append(folder / "effective_rank_rank0.csv", ["1.5"])
    append(folder / "notes.csv", ["1.5"])
    append(folder.with_name("雪" * 40) / "error_rank0.csv", ["1.5"])
    append(folder / f"error_rank{limits.RANKS}.csv", ["1.5"])
    store = merge(tmp_path / "run")
    assert store.read("stats").select("split", "dataset", "step", "metric").rows() == [
        ("held out", folder.name, 7, "effective_rank")
    ]
    assert len(store.scan_samples("held out", folder.name, 7).collect()) == 1
    assert [message[:9] for message in warnings_of(store)] == ["Not read:"] * 3


@pytest.mark.parametrize(
    "content",
    [
        b"1.5," * limits.CHANNELS + b"1.5\n",
        b"1" * (limits.LINE_BYTES + 1) + b"\n",
        b"\n" * (limits.SHARD_LINES + 1),
    ],
    ids=["columns", "line", "lines"],
)
def test_input_past_a_limit_is_refused(tmp_path, content):
    [problem] = problems_of(merged(tmp_path, content), "error")
    assert problem["file"].endswith("error_rank0.csv")


def test_an_unreadable_file_spares_the_rest(tmp_path, monkeypatch):
    trainer = Trainer(tmp_path / "run", per_batch=True)
    trainer.evaluate(10, 2)
    real_open = os.open

    def refuse(path, *arguments, **options):
        if str(path).endswith("peak_rank1.csv"):
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        store = merge(trainer.folder)
    assert "Not read: Permission denied." in warnings_of(store)
    assert evaluation(store, 10)["n_samples"] == 21
    assert warnings_of(merge(trainer.folder)) == []


def test_batch_headings_are_told_from_descriptions():
    heading = "-----begin Valid Dataset # 0 - {} - Batch {} \n-----\n├── description\n│   ├── 0: Batch 0\n"
    wrapped = heading.format("a very long name", "\n0")
    assert text.count_batches((wrapped + heading.format("a", 1) + heading.format("a", 0)).encode()) == [2, 1]


cells = st.one_of(
    st.floats().map(repr),
    st.floats(width=32).map("{:.6E}".format),
    st.integers(0, 20).map(str),
    st.text('0123456789.+-eEnaif _x\t"\r;#\0', max_size=4),
)
files = st.integers(1, 3).flatmap(
    lambda width: st.lists(
        st.lists(cells, min_size=width, max_size=width) | st.lists(cells, max_size=4), min_size=1, max_size=4
    )
)


@settings(max_examples=150)
@given(st.lists(files, min_size=1, max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_the_fast_parser_agrees_with_the_plain_one(tables, end):
    contents = ["".join(",".join(row) + end for row in rows).encode() for rows in tables]
    for content, block in zip(contents, bulk.parse(contents), strict=True):
        table = plain.parse(text.split_lines(content)[0])
        if block:
            shard = Shard(ShardFile("name", "values", "error", 0))
            table.fill(shard, block.values.shape[1])
            np.testing.assert_array_equal(block.values, shard.values)
            assert (block.header, [], []) == (shard.header, shard.bad, shard.problems)


def test_one_damaged_file_leaves_the_others_on_the_fast_path():
    blocks = bulk.parse(
        [b"1.5,2\n", b"1.5,2\n\n1.5,2,3\n", b"1.5,x\n2.5,3\n", b"u,v\r\nnan,3.0\r\n", b"1.5\n \n"]
    )
    assert [block is not None for block in blocks] == [True, False, False, True, False]


def test_a_word_beneath_the_header_is_a_bad_line(tmp_path):
    store = merged(tmp_path, "u,v\noops,oops\n0.5,1.5\n2.5,3.5\n")
    assert used(store, 1)["description"].to_list() == ["b", "c"]
    assert store.read("stats")["channel"].to_list() == ["u", "v"]
