"""Intervals and tests."""

import math
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)


class Interval(NamedTuple):
    low: float
    high: float


def wilson(passed: float, total: float) -> Interval:
    """The 95% interval of a pass rate."""
    rate, pull = passed / total, Z**2 / total
    centre = (rate + pull / 2) / (1 + pull)
    margin = Z * math.sqrt(rate * (1 - rate) / total + pull / (4 * total)) / (1 + pull)
    return Interval(0.0 if passed == 0 else centre - margin, 1.0 if passed == total else centre + margin)


def mcnemar(regressed: int, fixed: int) -> float:
    """The exact two-sided p-value: how often would coin flips split the changed cases this unevenly?"""
    changed = regressed + fixed
    ways = tail = 1
    for count in range(min(regressed, fixed)):
        ways = ways * (changed - count) // (count + 1)
        tail += ways
    return min(1.0, 2 * tail / (1 << changed))
