import pytest

from tests.formats.helpers import read, save


@pytest.fixture
def parse(tmp_path):
    return lambda content, name="metrics.csv": read(save(tmp_path, name, content))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """For property tests, which cannot take a fixture that is made for each test."""
    return tmp_path_factory.mktemp("formats")
