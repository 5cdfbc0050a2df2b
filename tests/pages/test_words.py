import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runsift.pages import palette, words
from runsift.pages.site import page_id


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "–"),
        (1234567, "1,234,567"),
        (0.25, "0.2500"),
        (999.99, "1,000"),
        (3e-7, "3.000e-7"),
        (math.nan, "NaN"),
    ],
)
def test_numbers(value, text):
    assert words.number(value) == text


@given(st.floats(-1e300, 1e300))
def test_a_shown_number_is_right_to_four_digits(value):
    assert float(words.number(value).replace(",", "")) == pytest.approx(value, rel=5.1e-4, abs=0)


@pytest.mark.parametrize(
    ("fraction", "text"),
    [
        (0, "0%"),
        (-0.031, "-3.1%"),
        (0.0004, "+0.04%"),
        (2.5, "+250%"),
        (99, "×100"),
        (3e9, "×3e9"),
        (math.inf, "∞"),
    ],
)
def test_changes(fraction, text):
    assert words.change(fraction) == text


def test_page_names_are_safe_and_distinct():
    ids = [page_id("comparisons", name) for name in ("a b", "A b", "a-b", "../a", "日本", "")]
    assert len({page.lower() for page in ids}) == len(ids)
    assert all(page.count("/") == 1 and page.isascii() and "." not in page for page in ids)


def test_a_run_keeps_its_look_when_others_come_and_go():
    first = palette.assign_slots({}, ["m", "z"])
    later = palette.assign_slots(first, ["z", *(f"a{i}" for i in range(30))])
    assert later["z"] == first["z"]
    assert len({palette.style(slot) for slot in later.values()}) == 31
