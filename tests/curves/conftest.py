import pytest

from tests.curves.logs import Run


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path)
