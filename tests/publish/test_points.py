import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mlflow.utils.validation import path_not_unique, validate_param_and_metric_name
from pydantic import ValidationError

from runsift.publish.names import safe_name
from runsift.publish.points import changes, newest, thin
from runsift.settings.publish import MlflowSettings, PublishSettings

NONE = pl.Series([], dtype=pl.Int64)


def curve(values, steps=None):
    steps = range(len(values)) if steps is None else steps
    return pl.DataFrame({"name": "x", "step": list(steps), "value": pl.Series(values, dtype=pl.Float64)})


def test_thinning_keeps_one_spike_one_nan_and_one_infinity():
    values = np.random.default_rng(0).random(200_000)
    values[[70_001, 123_456, 123_457]] = 50, math.nan, math.inf
    kept = thin(curve(values), 100, NONE)
    assert 50 <= len(kept) <= 106
    assert {0, 70_001, 123_456, 123_457, 199_999} <= set(kept["step"])
    np.testing.assert_array_equal(kept["value"], values[kept["step"]])


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([0, 1, 2, 3.5, math.nan, math.inf]) | st.floats(0, 1), min_size=2, max_size=300),
    st.integers(1, 50),
    st.data(),
)
def test_a_curve_that_grew_adds_only_new_steps(values, stride, data):
    whole = curve(values, range(7, 7 + stride * len(values), stride))
    start = whole.head(data.draw(st.integers(1, len(values) - 1)))
    first = changes(thin(start, 16, NONE), newest())
    second = changes(thin(whole, 16, first.sent["step"]), first.sent)
    assert second.points["step"].min() > start["step"].max()
    assert second.revised_from is None
    assert changes(thin(whole, 16, second.sent["step"]), second.sent).points.is_empty()


def test_steps_that_were_sent_stay_in_the_thinned_curve_so_that_they_are_corrected():
    even = curve(range(1000), range(0, 2000, 2))
    extra = set(thin(even, 16, pl.Series([-5, 6, 7, 5000]))["step"]) - set(thin(even, 16, NONE)["step"])
    assert extra == {6}
    assert thin(even.reverse(), 16, NONE).equals(thin(even, 16, NONE))


def test_a_repeated_step_gives_its_last_value_unless_one_is_not_finite():
    assert thin(curve([1, 2, math.inf, 3], [0, 0, 1, 1]), 16, NONE)["value"].to_list() == [2, math.inf]


def test_late_steps_are_added_and_only_other_values_are_revisions():
    sent = newest(curve([1, 3, 4], [10, 30, 40]))
    late = changes(curve([1, 2, 3 + 1e-15, 4], [10, 20, 30, 40]), sent)
    assert (late.points["step"].to_list(), late.revised_from) == ([20], None)
    restarted = changes(curve([1, 5], [10, 30]), sent)
    assert restarted.points.select("step", "correction").rows() == [(30, True)]
    assert (restarted.revised_from, restarted.latest) == (30, {"x": 5})
    assert changes(curve([1, 3], [10, 30]), sent).revised_from == 40


def test_an_infinite_value_is_not_close_to_a_finite_one():
    assert (
        len(changes(curve([math.inf, 1, math.nan, 1]), newest(curve([1, math.inf, 1, math.nan]))).points) == 4
    )


@given(st.sets(st.text("a./ (é*\n", max_size=6) | st.text(max_size=400), min_size=2, max_size=8))
def test_names_are_valid_and_stay_apart(names):
    safe = {safe_name(name) for name in names}
    assert len(safe) == len(names)
    for name in safe:
        assert validate_param_and_metric_name(name)
        assert not path_not_unique(name)
        assert len(name) <= 200


def test_settings_name_the_destinations_and_refuse_credentials():
    assert PublishSettings().destinations == []
    assert PublishSettings(wandb={"project": "p"}, mlflow={"experiment": "e"}).destinations == [
        "wandb",
        "mlflow",
    ]
    with pytest.raises(ValidationError, match="credentials") as refusal:
        MlflowSettings(tracking_uri="https://me:hunter2@example.org")
    assert "hunter2" not in str(refusal.value)
