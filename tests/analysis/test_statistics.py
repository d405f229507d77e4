import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from holodeck.analysis.downsampling import downsample
from holodeck.analysis.statistics import fisher, holm, mcnemar, pass_k, sign_flip, wilson
from holodeck.runs.results import ResultHead
from holodeck.runs.tally import tally

COUNTS = st.integers(1, 60).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


def scipy_sign_flip(differences, resamples):
    method = {"permutation_type": "samples", "n_resamples": resamples, "rng": 1}
    return stats.permutation_test([np.array(differences)], np.sum, **method).pvalue


@pytest.mark.parametrize(
    ("passed", "total", "interval"), [(10, 10, (0.722, 1)), (8, 10, (0.490, 0.943)), (21, 50, (0.294, 0.558))]
)
def test_the_interval_is_wilsons(passed, total, interval):
    assert wilson(passed / total, total) == pytest.approx(interval, abs=5e-4)


def test_six_regressed_and_none_fixed_is_a_real_change():
    assert round(mcnemar(6, 0), 3) == 0.031


@given(COUNTS)
def test_wilson_and_mcnemar_agree_with_scipy(counts):
    k, n = counts
    theirs = stats.binomtest(k, n)
    assert wilson(k / n, n) == pytest.approx(tuple(theirs.proportion_ci(method="wilson")), abs=1e-9)
    assert mcnemar(k, n - k) == pytest.approx(theirs.pvalue)


@given(COUNTS, COUNTS)
def test_fisher_agrees_with_scipy(before, now):
    table = [[before[0], before[1] - before[0]], [now[0], now[1] - now[0]]]
    assert fisher(*before, *now) == pytest.approx(stats.fisher_exact(table).pvalue)


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=10))
def test_the_exact_sign_flip_test_agrees_with_scipy(quarters):
    differences = [count / 4 for count in quarters]
    assert sign_flip(differences) == pytest.approx(scipy_sign_flip(differences, np.inf))


def test_the_sampled_sign_flip_test_is_seeded_and_close_to_scipy():
    differences = list(np.random.default_rng(3).normal(0.15, 1, 101))
    assert sign_flip(differences) == sign_flip(differences[::-1])
    assert sign_flip(differences) == pytest.approx(scipy_sign_flip(differences, 20_000), abs=0.025)


def test_several_p_values_are_adjusted_by_holms_method():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_pass_k_is_the_chance_that_k_drawn_attempts_all_passed():
    assert [pass_k(3, 5, k) for k in range(1, 6)] == pytest.approx([0.6, 0.3, 0.1, 0, 0])


@pytest.mark.parametrize(
    ("cases", "worth"),
    [(["ppp"] * 8 + ["fff"] * 2, 10), (["ppp"] * 10, 10), (["ppf"] * 10, 30), (["pp", "pf", "ff"], 4.5)],
)
def test_repeats_count_only_as_far_as_they_are_independent(cases, worth):
    results = [
        ResultHead(
            case_id=str(number), test_input="", passed=letter == "p", outcome="passed" if letter == "p" else "failed"
        )
        for number, letters in enumerate(cases)
        for letter in letters
    ]
    assert tally(results).effective_n == pytest.approx(worth)


def test_thinning_keeps_the_ends_and_a_single_dip():
    values = [1.0] * 10_000
    values[4321] = 0
    kept = downsample(values)
    assert len(kept) <= 300
    assert {0, 4321, 9999} <= set(kept)
