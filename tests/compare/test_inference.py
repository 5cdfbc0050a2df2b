import numpy as np
import pytest
from scipy import stats

from benchmarks.comparison import GAIN, Errors, coverage, neighbours, seeds, verdicts
from runsift.compare.inference import holm, paired, unpaired
from runsift.compare.seeds import detectable, seeds_needed, welch
from tests.compare.study import errors


@pytest.mark.parametrize(
    "kind",
    [Errors(35), Errors(35, noise=0.02), Errors(200), Errors(96, cluster=8), Errors(35, is_paired=False)],
    ids=str,
)
def test_intervals_cover_skewed_errors(kind):
    shares = coverage(kind, 6000)
    assert 0.93 <= shares["diff"] <= 0.975
    assert 0.93 <= shares["relative"] <= 0.975


def test_the_simulation_exposes_a_plain_interval():
    assert coverage(Errors(35, noise=0.02), 2000)["student"] < 0.91
    assert coverage(Errors(96, cluster=8), 2000)["student"] < 0.8


def test_equal_runs_seldom_get_any_verdict():
    assert verdicts(Errors(35), 0, channels=22, repeats=400)["any"] <= 0.05


def test_a_small_paired_gain_is_found_and_needs_the_pairing():
    assert verdicts(Errors(1021), GAIN, channels=22, repeats=20)["channels"] > 0.9
    assert verdicts(Errors(1021, is_paired=False), GAIN, channels=22, repeats=20)["channels"] < 0.05


def test_p_values_before_the_allowance_for_skew_are_those_of_scipy():
    a, b = errors(1, noise=0.3), errors(2, noise=0.3)
    assert paired(a, b).plain_p == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert unpaired(a, b[:40]).plain_p == pytest.approx(stats.ttest_ind(a, b[:40], equal_var=False).pvalue)
    by_cluster = stats.ttest_1samp((a - b).reshape(10, 6, 2).mean(axis=1), 0)
    assert paired(a, b, np.arange(60) // 6).plain_p == pytest.approx(by_cluster.pvalue)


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


def test_correlated_neighbours_are_allowed_for_at_little_cost():
    related, independent = neighbours(400, 0.8, 1500), neighbours(400, 0, 1500)
    assert related["coverage"] > 0.9 > 0.55 > related["plain coverage"]
    assert independent["power"] > independent["plain power"] - 0.02


@pytest.mark.parametrize("difficulty", [0.5, 1])
def test_one_skewed_run_seldom_gets_a_verdict_and_the_interval_agrees(difficulty):
    found = paired(*Errors(200, difficulty, own_noise=1).draw(np.random.default_rng(0), 22 * 200, 0))
    ours, student = ((p.reshape(-1, 22).min(axis=1) < 0.025 / 22).mean() for p in (found.p, found.plain_p))
    assert ours < 0.07 < 0.14 < student
    assert ((found.ci_low * found.ci_high > 0) == (found.p < 0.05)).all()


@pytest.mark.parametrize(("gained", "lost"), [(5, 0), (6, 0), (7, 2), (12, 2), (48, 14)])
def test_zeros_and_ones_get_mcnemars_exact_test(gained, lost):
    order = np.random.default_rng(0).permutation(451)[:, None]
    found = paired((order >= lost) * 1.0, ((order < lost) | (order >= lost + gained)) * 1.0)
    assert found.p[0] == pytest.approx(stats.binomtest(gained, gained + lost).pvalue)
    assert (found.ci_low[0] > 0) == (found.relative_low[0] > 0) == (found.p[0] < 0.05)


def test_a_few_unpaired_zeros_and_ones_prove_nothing():
    assert unpaired(np.ones((3, 1)), np.zeros((3, 1))).p[0] == pytest.approx(0.1)


def test_noisy_seeds_against_quiet_ones():
    shares = seeds(3, 10, 3, 5000)
    assert 0.04 < shares["welch"] < 0.065 < 0.2 < shares["pooled"]


def test_the_seeds_that_are_asked_for_find_the_difference():
    assert seeds_needed(1.0, 1.0) == 17
    ours, theirs = np.random.default_rng(0).standard_normal((2, 5, 4000))
    assert np.mean(welch(ours + detectable(5), theirs).p < 0.05) == pytest.approx(0.8, abs=0.04)


def test_holm():
    p = np.array([0.01, np.nan, 0.04, 0.03])
    assert holm(p, np.ones(4)) == pytest.approx([0.03, np.nan, 0.06, 0.06], nan_ok=True)
    assert holm(p, np.array([2.0, 1, 1, 1]))[0] == pytest.approx(0.02)
