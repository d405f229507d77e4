import pytest

from holodeck.analysis.statistics import mcnemar, wilson
from holodeck.analysis.thinning import thin


@pytest.mark.parametrize(
    ("passed", "total", "interval"), [(10, 10, (0.722, 1)), (8, 10, (0.490, 0.943)), (21, 50, (0.294, 0.558))]
)
def test_wilson_intervals(passed, total, interval):
    assert wilson(passed, total) == pytest.approx(interval, abs=5e-4)


@pytest.mark.parametrize(
    ("regressed", "fixed", "p"), [(6, 0, 2 / 64), (0, 5, 2 / 32), (8, 1, 20 / 512), (3, 3, 1), (0, 0, 1)]
)
def test_mcnemar_is_exact_and_two_sided(regressed, fixed, p):
    assert mcnemar(regressed, fixed) == p


def test_thinning_keeps_the_ends_and_a_single_dip():
    values = [1.0] * 10_000
    values[4321] = 0
    kept = thin(values)
    assert len(kept) <= 300
    assert {0, 4321, 9999} <= set(kept)
