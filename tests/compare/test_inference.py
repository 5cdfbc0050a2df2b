import numpy as np
import pytest
from scipy import stats

from benchmarks.comparison import GAIN, Errors, coverage, verdicts
from runsift.compare.inference import holm, paired, unpaired
from tests.compare.study import errors


@pytest.mark.parametrize(
    "kind",
    [Errors(35), Errors(35, noise=0.02), Errors(200), Errors(96, cluster=8), Errors(35, is_paired=False)],
    ids=str,
)
def test_intervals_cover_skewed_errors(kind):
    shares = coverage(kind, 6000)
    assert 0.93 <= shares["diff"] <= 0.97
    assert 0.93 <= shares["relative"] <= 0.97


def test_the_simulation_exposes_a_plain_interval():
    assert coverage(Errors(35, noise=0.02), 2000)["student"] < 0.91
    assert coverage(Errors(96, cluster=8), 2000)["student"] < 0.8


def test_equal_runs_seldom_get_any_verdict():
    assert verdicts(Errors(35), 0, channels=22, repeats=1000)["any"] <= 0.05


def test_a_small_paired_gain_is_found_and_needs_the_pairing():
    assert verdicts(Errors(1021), GAIN, channels=22, repeats=20)["channels"] > 0.9
    assert verdicts(Errors(1021, is_paired=False), GAIN, channels=22, repeats=20)["channels"] < 0.05


def test_p_values_are_those_of_scipy():
    a, b = errors(1, noise=0.3), errors(2, noise=0.3)
    assert paired(a, b).p == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert unpaired(a, b[:40]).p == pytest.approx(stats.ttest_ind(a, b[:40], equal_var=False).pvalue)
    by_cluster = stats.ttest_1samp((a - b).reshape(10, 6, 2).mean(axis=1), 0)
    assert paired(a, b, np.arange(60) // 6).p == pytest.approx(by_cluster.pvalue)


def test_the_relative_interval_excludes_zero_when_the_test_rejects():
    found = paired(errors(1, 0.97, 200, noise=0.1), errors(2, 1, 200, noise=0.1))
    assert 0.2 < np.mean(found.p < 0.05) < 0.8
    assert ((found.relative_low * found.relative_high > 0) == (found.p < 0.05)).all()


@pytest.mark.parametrize("unit", [1e-200, 1e200, -1])
def test_units_change_nothing(unit):
    plain, scaled = paired(errors(1, 1.1), errors(2)), paired(errors(1, 1.1 * unit), errors(2, unit))
    assert scaled.p == pytest.approx(plain.p)
    assert scaled.relative == pytest.approx(plain.relative * np.sign(unit))
    assert ((scaled.ci_low < scaled.diff) & (scaled.diff < scaled.ci_high)).all()
    assert ((scaled.relative_low < scaled.relative) & (scaled.relative < scaled.relative_high)).all()


def test_rounding_and_a_few_flipped_answers_prove_nothing():
    assert paired(errors(1) * (1 + 2e-7), errors(1)).p.min() == 1
    wrong = (np.arange(1000) < 104)[:, None] * 1.0
    assert paired((np.arange(1000) < 100)[:, None] * 1.0, wrong).p[0] == 0.125
    assert np.isnan(paired(errors(1)[:1], errors(2)[:1]).p).all()


def test_holm():
    p = np.array([0.01, np.nan, 0.04, 0.03])
    assert holm(p, np.ones(4)) == pytest.approx([0.03, np.nan, 0.06, 0.06], nan_ok=True)
    assert holm(p, np.array([2.0, 1, 1, 1]))[0] == pytest.approx(0.02)
