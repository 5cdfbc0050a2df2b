import pytest
from hypothesis import given
from hypothesis import strategies as st

from runsift.descriptions import parse_fields


@pytest.mark.parametrize(
    ("description", "fields"),
    [
        ("just some words", {}),
        (
            "set: Dummy, r/w: 0/0, idx: 3, random state: -0.5",
            {"set": "Dummy", "r/w": "0/0", "idx": "3", "random state": "-0.5"},
        ),
        (
            "KS equation, t=tensor([1.0, 2.0])..., n=Size([64])",
            {"t": "tensor([1.0, 2.0])...", "n": "Size([64])"},
        ),
        ("site=North Cape member=3", {"site": "North Cape", "member": "3"}),
        ("start: 2024-01-05T06:30:00 | file: s3://b/k", {"start": "2024-01-05T06:30:00", "file": "s3://b/k"}),
        ("Sample(id=3, site='a, b=c')", {"id": "3", "site": "a, b=c"}),
        ('{"id": 3, "site": "Oslo"}', {"id": "3", "site": "Oslo"}),
        ("x=tensor(1, dtype=int64); y = 2", {"x": "tensor(1, dtype=int64)", "y": "2"}),
        ("höhe: 3, path=C:\\data", {"höhe": "3", "path": "C:\\data"}),
        ("KS equation t=3", {"t": "3"}),
        ("a: , b: 2", {"a": "", "b": "2"}),
    ],
)
def test_fields(description, fields):
    assert parse_fields(description) == fields


@given(
    st.dictionaries(st.text("abc_", min_size=1, max_size=5), st.text("xy01.-/", min_size=1, max_size=6)),
    st.sampled_from(["=", ": ", " = "]),
    st.sampled_from([", ", ",", " ", "; ", " | ", "\t"]),
)
def test_written_fields_come_back(fields, sign, separator):
    assert parse_fields(separator.join(f"{name}{sign}{value}" for name, value in fields.items())) == fields
