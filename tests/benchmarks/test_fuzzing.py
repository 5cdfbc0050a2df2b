"""The fuzzer's targets keep up with the parsers. The fuzzing itself is a benchmark."""

import zipfile

import pytest

from benchmarks.fuzzing.targets import EXAMPLE_FILES, READERS, TARGETS, seeds_of
from runsift import formats


def test_every_reader_has_a_target():
    assert {*READERS, formats.EXAMPLES} == set(formats._readers())


@pytest.mark.parametrize(
    "name", [name for name in TARGETS if not name.startswith("trainer_")] + ["trainer_sb3"]
)
def test_a_target_takes_its_first_seed_for_what_it_is(tmp_path, name):
    TARGETS[name](tmp_path, seeds_of(name)[0])
    if name in EXAMPLE_FILES:
        assert formats.sniff(tmp_path / EXAMPLE_FILES[name]) == formats.EXAMPLES
    elif name in READERS.keys() - {"headerless", "npz"}:
        assert formats.sniff(tmp_path / "metrics" / READERS[name]) == name


@pytest.mark.parametrize(
    ("name", "sound", "odd"),
    [
        ("examples_json", b'"group": "b"}]', b'"^a$": 1}]'),
        ("examples_jsonl", b'"group"', rb'"\ud800"'),
        ("examples_parquet", b'"group": "b"}]', b'"^a$": {"^b$": 1}}]'),
        ("harness_results", b'"metric_list": [', b'"metric_list": 1, "other": ['),
        ("harness_results", b"0.5", b"9" * 400),
        ("harness_samples", b'"acc": 1', b'"acc": ' + b"9" * 400),
        ("mlflow_db", b'"step": 1', b'"step": 1e308'),
        ("mlflow_db", b'"timestamp": 1700000000000', b'"timestamp": "noon"'),
        ("npz", b"[1, 2]", b"[9223372036854775808, 9223372036854775809]"),
    ],
)
def test_what_fuzzing_found(tmp_path, name, sound, odd):
    seed = seeds_of(name)[0]
    assert sound in seed
    TARGETS[name](tmp_path, seed.replace(sound, odd))


def test_an_archive_of_an_unknown_zip_version_is_bad_input(tmp_path):
    archive = bytearray(seeds_of("npz")[-1])
    archive[archive.index(b"PK\1\2") + 6] = 125
    (tmp_path / "a.npz").write_bytes(archive)
    [problem] = formats.read(tmp_path / "a.npz", "npz").problems
    assert problem.message.startswith("It is not a whole .npz file")


def test_a_database_row_whose_value_is_text_is_left_out_and_reported(tmp_path):
    TARGETS["mlflow_db"](tmp_path, seeds_of("mlflow_db")[0].replace(b'"value": 0.5', b'"value": "low"', 1))
    reading = formats.read(tmp_path / "metrics/mlflow.db", "mlflow_db")
    assert reading.points["step"].to_list() == [1]
    assert [problem.message[:15] for problem in reading.problems] == ["Left out: 1 row"]


def test_an_array_with_an_unclosed_header_is_bad_input(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("step.npy", b"\x93NUMPY\1\0\2\0{\n")
    [problem] = formats.read(tmp_path / "a.npz", "npz").problems
    assert problem.message.startswith("It is not a whole .npz file")
