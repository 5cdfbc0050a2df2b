import pytest

from tests.diagnosis.runs import Trial


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)
