"""Pickles and Python configs are read as data."""

import argparse
import collections
import enum
import io
import os
import pickle
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runsift.logfiles.pickled import load_pickle
from runsift.logfiles.python_config import load_assignments
from runsift.problems import InputError

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**99), 2**99) | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


class Colour(enum.Enum):
    RED = "red"


ARGUMENTS = argparse.Namespace(colour=Colour.RED, sizes=(1, 2), order=collections.OrderedDict(a=1), kind=int)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(VALUES, st.integers(0, 5))
def test_plain_data_reads_as_it_would_unpickle(value, protocol):
    assert load_pickle(pickle.dumps([value, value], protocol)) == [value, value]


@pytest.mark.parametrize("protocol", [2, 5])
def test_objects_become_their_attributes(protocol):
    found = load_pickle(pickle.dumps(ARGUMENTS, protocol, fix_imports=False))
    assert found == {"colour": "red", "sizes": [1, 2], "order": {"a": 1}, "kind": "builtins.int"}


def test_nothing_is_called(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert load_pickle(pickle.dumps(MakesAFolder())) == str(tmp_path / "made")
    text = f"import os\nlr = -1e-3\nnet = dict(size=(1, 2), made=os.mkdir({str(tmp_path / 'made')!r}))\n"
    made = f"os.mkdir({str(tmp_path / 'made')!r})"
    assert load_assignments(text) == {"lr": -0.001, "net": {"size": [1, 2], "made": made}}
    assert not list(tmp_path.iterdir())


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data())
def test_damage_gives_data_or_a_message(data):
    content = bytearray(pickle.dumps(ARGUMENTS, 2))
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    with pytest.raises(InputError, match="not a whole pickle"):
        load_pickle(pickle.dumps(ARGUMENTS, 2)[: data.draw(st.integers(0, len(content) - 1))])
    try:
        assert isinstance(load_pickle(bytes(content)), dict | list | str | int | float | None)
    except InputError as error:
        assert "pickle" in str(error) or "limit" in str(error)


def test_limits():
    cycle, shared = [], [0]
    cycle.append(cycle)
    for _ in range(40):
        shared = [shared, shared]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("args/data.pkl", bytes(9 * 2**20))
    for content in (pickle.dumps(cycle), pickle.dumps(shared), archive.getvalue()):
        with pytest.raises(InputError, match="limit"):
            load_pickle(content)
    with pytest.raises(InputError, match="not valid Python"):
        load_assignments("a = " + "[" * 5000)
