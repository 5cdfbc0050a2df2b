import textwrap

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from runsift.logfiles.flatten import flatten
from runsift.logfiles.yaml import load_inert
from runsift.metadata.config_tree import parse_config_tree
from runsift.metadata.references import resolve
from tests.metadata.sample_run import SampleRun

ASCII = str.maketrans("├└│─", "+`|-")


def draw(config, width=80, wrap=False):
    """The tree as the Lightning-Hydra template prints it."""
    room, lines = width - 8, ["CONFIG"]
    for number, (name, group) in enumerate(config.items(), 1):
        branch, guide = ("└── ", "    ") if number == len(config) else ("├── ", "│   ")
        text = yaml.safe_dump(group, sort_keys=False) if isinstance(group, dict) else str(group)
        content = text.split("\n")
        if wrap:
            content = [
                piece for line in content for piece in textwrap.wrap(line, room, break_on_hyphens=False)
            ]
        lines.append(branch + name)
        lines += [
            guide + ("    " if n else "└── ") + line[:room].ljust(room) for n, line in enumerate(content)
        ]
    return "\n".join(lines) + "\n"


def parse(text):
    return parse_config_tree(text, pytest.fail)


CONFIG = {
    "model": {
        "net": {"sizes": [1, 2], "layers": [{"n": 1, "m": [[1, 2]]}, {"n": 2}]},
        "lr": 1e-5,
        "bits": "32",
    },
    "loss": {},
    "tags": ["a b", "c"],
    "train": True,
    "ckpt_path": None,
    "name": "run #3",
    "root": "C:\\data",
    "seed": 42,
}


@pytest.mark.parametrize("table", [{}, ASCII], ids=["box", "ascii"])
def test_both_kinds_of_branch(table):
    assert parse(draw(CONFIG).translate(table)) == CONFIG


def test_cut_values_are_marked():
    config = {
        "a": {
            "path": "/x" * 60,
            "quoted": "*" + "y" * 99,
            "words": "so long " * 30,
            "items": ["z" * 99],
            "n": 1,
        }
    }
    found = parse(draw(config | {"out": "/o" * 60}))
    assert found["out"] == "/o" * 36 + "…"
    assert found["a"]["n"] == 1
    assert found["a"]["items"] == ["z" * 70 + "…"]
    for key in ("path", "quoted", "words"):
        assert found["a"][key].endswith("…")
        assert config["a"][key].startswith(found["a"][key][:-1])


def test_folded_and_wrapped_values_are_joined():
    folded = {"a": {"words": "it: goes on " * 20 + "end", "items": ["on and " * 20 + "on"], "n": 1}}
    assert parse(draw(folded, width=200)) == folded
    wrapped = {"a": {"b": {"path": "/x" * 70, "n": 1}}, "tags": [f"tag{n}" for n in range(20)]}
    assert parse(draw(wrapped, wrap=True)) == wrapped


names = st.text("abc_", min_size=1, max_size=8)
values = st.integers() | st.none() | st.text("ab/:'# -", max_size=120) | st.lists(st.integers(), max_size=3)


@given(
    st.dictionaries(names, values | st.dictionaries(names, values, min_size=1), min_size=1),
    st.integers(60, 140),
)
def test_a_value_is_right_or_marked_as_cut(group, width):
    expected, found = flatten(group), flatten(parse(draw({"g": group}, width))["g"])
    assert found.keys() == expected.keys()
    assert all(value == expected[key] or value.endswith("…") for key, value in found.items())


def test_a_broken_group_does_not_spoil_the_others():
    faults = []
    text = draw({"a": {"x": 1}, "b": {"y": 2}}).replace("x: 1", "x: [")
    assert parse_config_tree(text, faults.append) == {"b": {"y": 2}}
    assert "'a' is left out" in faults[0]


def test_cut_values_are_completed_from_hparams_or_reported(tmp_path):
    config = {"a": {"path": "/x" * 60, "other": "/y" * 60}}
    hparams = yaml.safe_dump({"a": {"path": "/x" * 60, "other": "/z" * 60}})
    run = SampleRun(tmp_path).write({"config_tree.log": draw(config), "csv/hparams.yaml": hparams}).update()
    assert run.params["a.path"] == "/x" * 60
    assert run.params["a.other"].endswith("/y/…")
    assert [problem["message"].endswith(": a.other.") for problem in run.problems] == [True]


def test_real_trees_agree_with_hydras_own_file(corpus):
    folders = [path.parents[1] for path in corpus.glob("**/.hydra/config.yaml")]
    folders = [folder for folder in folders if (folder / "config_tree.log").exists()]
    assert len(folders) >= 9
    for folder in folders:
        expected = flatten(resolve(load_inert((folder / ".hydra/config.yaml").read_text())))
        found = flatten(parse((folder / "config_tree.log").read_text()))
        assert found.keys() == expected.keys()
        for key, value in expected.items():
            if "${" not in value and found[key] != value:
                assert "…" in found[key]
                assert value.startswith(found[key].partition("…")[0])
