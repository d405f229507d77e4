"""Intervals and tests. Every p-value is two-sided."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
Z = NormalDist().inv_cdf(1 - ALPHA / 2)
FEWEST_CASES = 6
"""With fewer, not even a change in every case reaches ALPHA."""
FLIPS = 9999
_MOST_SUMS = 5000
_MOST_SIZES = 20
"""With more sizes of difference than this, there are too many sums to be worth listing."""
_TIE = 1e-9


class Interval(NamedTuple):
    """The bounds of a confidence interval."""

    low: float
    high: float


def wilson(rate: float, n: float) -> Interval:
    """Return the 95% interval of a rate seen in n independent trials."""
    pull = Z**2 / n
    centre = (rate + pull / 2) / (1 + pull)
    margin = Z * math.sqrt(rate * (1 - rate) / n + pull / (4 * n)) / (1 + pull)
    return Interval(0.0 if rate == 0 else centre - margin, 1.0 if rate == 1 else centre + margin)


def paired_interval(differences: Sequence[float]) -> Interval:
    """Return the 95% interval of a mean difference of rates, after Bonett and Price.

    One imagined gain and one loss are added, so that a few cases that all agree do not give a width of zero.
    """
    n = len(differences) + 2
    seen = sum(differences) / len(differences)
    mean = sum(differences) / n
    margin = Z * math.sqrt(((sum(d * d for d in differences) + 2) / n - mean**2) / n)
    return Interval(max(-1, min(seen, mean - margin)), min(1, max(seen, mean + margin)))


def mcnemar(regressed: int, fixed: int) -> float:
    """Return McNemar's exact p-value: how often coin flips would split the changed cases this unevenly."""
    changed = regressed + fixed
    ways = tail = 1
    for count in range(min(regressed, fixed)):
        ways = ways * (changed - count) // (count + 1)
        tail += ways
    return min(1.0, 2 * tail / (1 << changed))


def sign_flip(differences: Sequence[float]) -> float:
    """Return how often random signs would give a sum this far from zero. Exact where it can be, and else seeded."""
    moved = sorted((d for d in differences if abs(d) > _TIE), key=abs)
    sizes = Counter(round(abs(d), 12) for d in moved)
    if len(sizes) <= 1:
        return mcnemar(sum(d < 0 for d in moved), sum(d > 0 for d in moved))
    observed = abs(sum(moved)) - _TIE
    if len(sizes) > _MOST_SIZES:
        return _sampled_sign_flip(moved, observed)
    chances = {0.0: 1.0}
    for size, count in sizes.items():
        if len(chances) * (count + 1) > 4 * _MOST_SUMS:
            return _sampled_sign_flip(moved, observed)
        steps = [(size * (2 * heads - count), math.comb(count, heads) / (1 << count)) for heads in range(count + 1)]
        sums: dict[float, float] = {}
        for total, chance in chances.items():
            for step, odds in steps:
                key = round(total + step, 10)
                sums[key] = sums.get(key, 0) + chance * odds
        chances = sums
    return min(1.0, sum(chance for total, chance in chances.items() if abs(total) >= observed))


def _sampled_sign_flip(moved: list[float], observed: float) -> float:
    import numpy as np

    # Eight cases at a time: one random byte picks among their 256 possible sums.
    signs = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) - 1
    sizes = np.abs(np.pad(moved, (0, -len(moved) % 8))).reshape(-1, 8)
    random = np.random.default_rng(0)
    totals = np.zeros(FLIPS)
    for eight in sizes:
        totals += (signs @ eight)[random.integers(256, size=FLIPS, dtype=np.uint8)]
    return (1 + int((np.abs(totals) >= observed).sum())) / (FLIPS + 1)


class Moments(NamedTuple):
    """The count, sum and sum of squares of one case's values on one side."""

    n: int
    total: float
    squares: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Moments":
        """Return the moments of these values."""
        return cls(len(values), sum(values), sum([value * value for value in values]))

    @property
    def mean(self) -> float:
        return self.total / self.n


def paired_test(pairs: Sequence[tuple[Moments, Moments]]) -> float:
    """Run the sign-flip test on each case's difference of means. With one attempt a side, it is McNemar's.

    Signs are even odds only when both sides have as many attempts. One run of a case that passes 90% of the time is
    usually above its long-run mean, and twenty such cases would look like a gain. So with unequal counts the
    difference must also stand out from shuffling each case's attempts between the sides.
    """
    differences = [new.mean - base.mean for base, new in pairs]
    p = sign_flip(differences)
    if p == 1 or all(base.n == new.n for base, new in pairs):
        return p
    variance = 0.0
    for base, new in pairs:
        n = base.n + new.n
        spread = (base.squares + new.squares - (base.total + new.total) ** 2 / n) / (n - 1)
        variance += max(spread, 0) * (1 / base.n + 1 / new.n)
    if not variance:
        return p
    return max(p, math.erfc(abs(sum(differences)) / math.sqrt(2 * variance)))


def fisher(passed_before: int, before: int, passed_now: int, now: int) -> float:
    """Return Fisher's exact p-value for one case's repeats on two sides."""
    passes = passed_before + passed_now
    ways = [math.comb(before, k) * math.comb(now, passes - k) for k in range(min(before, passes) + 1)]
    return sum(count for count in ways if count <= ways[passed_before]) / sum(ways)


def final_streak_test(length: int, alike: int, n: int) -> float:
    """Return how often n shuffled verdicts, of which `alike` are of one kind, end in this many of that kind."""
    return min(1.0, 2 * math.comb(alike, length) / math.comb(n, length))


def runs_test(streaks: int, passed: int, failed: int) -> float:
    """Return how often shuffled verdicts fall into as few streaks as this. It is Wald and Wolfowitz's exact test."""
    ways = 0
    for count in range(2, streaks + 1):
        fewer = count // 2 - 1
        more = (count - 1) // 2
        ways += math.comb(passed - 1, fewer) * math.comb(failed - 1, more)
        ways += math.comb(passed - 1, more) * math.comb(failed - 1, fewer)
    return min(1.0, 2 * ways / math.comb(passed + failed, passed))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values for having made all of these tests, by Holm's method."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
    return adjusted


def pass_k(passes: int, attempts: int, k: int) -> float:
    """Return the chance that k of these attempts, drawn at random, all passed."""
    return math.comb(passes, k) / math.comb(attempts, k)
