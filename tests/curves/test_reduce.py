import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runsift.settings.curves import Reduction
from runsift.store.reduce import reduce

METHODS = ("extremes", "every_nth", "windows", "histograms")
NOISE = np.random.default_rng(0).uniform(1, 2, 2_000_000)


def curve(values):
    return pl.DataFrame({"step": np.arange(len(values)) * 10, "value": np.array(values, float)}).with_columns(
        epoch=pl.col("step") / 100
    )


@settings(max_examples=10)
@given(st.lists(st.integers(0, len(NOISE) - 1), min_size=4, max_size=4, unique=True), st.booleans())
def test_the_default_hides_no_spike_and_no_non_finite_value(places, together):
    places = [places[0] // 2 + offset for offset in range(4)] if together else places
    values = NOISE.copy()
    values[places] = 2.5, 0.5, np.inf, np.nan
    reduced = reduce(curve(values), Reduction())
    assert len(reduced) <= 2000
    assert set(reduced["step"] // 10) >= {0, *places, len(values) - 1}
    np.testing.assert_array_equal(reduced["value"], values[reduced["step"] // 10])


@given(st.lists(st.floats(), max_size=120), st.sampled_from(METHODS), st.integers(10, 40))
def test_any_curve_stays_within_the_limit_and_keeps_its_axes(values, method, limit):
    reduced = reduce(curve(values).reverse(), Reduction(method=method), limit)
    assert min(len(values), 1) <= len(reduced) <= limit
    assert reduced["step"].is_sorted()
    assert reduced["epoch"].to_list() == (reduced["step"] / 100).to_list()
    if method in ("windows", "histograms"):
        finite = reduced.filter(pl.col("n") > pl.col("n_nonfinite"))
        assert (reduced["n"].sum(), reduced["n_nonfinite"].sum()) == (len(values), sum(~np.isfinite(values)))
        assert finite.select(pl.col("value").is_between("min", "max").all()).item()
    if method == "histograms":
        assert (reduced["counts"].list.sum() == reduced["n"] - reduced["n_nonfinite"]).all()


@pytest.mark.parametrize("method", ["extremes", "every_nth"])
def test_a_short_curve_is_left_as_it_is(method):
    assert reduce(curve(NOISE[:2000]), Reduction(method=method)).equals(curve(NOISE[:2000]))


def test_every_nth_is_evenly_spaced_and_ends_at_the_end():
    reduced = reduce(curve(NOISE[:95]), Reduction(method="every_nth", points=11))
    assert (reduced["step"] // 10).to_list() == [*range(0, 95, 10), 94]


def test_windows_sum_up_their_finite_values():
    reduced = reduce(curve([1, 2, 9, np.nan] * 10), Reduction(method="windows", points=10))
    columns = ("first_step", "step", "n", "n_nonfinite", "value", "median", "min", "max")
    assert reduced.select(columns).row(1) == (40, 70, 4, 1, 4.0, 2.0, 1.0, 9.0)


def test_histograms_count_equal_bins():
    reduced = reduce(curve([0] * 15 + [1.5] * 4 + [4]), Reduction(method="histograms", bins=4))
    assert reduced["counts"].to_list() == [[15, 4, 0, 1]]
