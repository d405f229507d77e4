"""How likely it is that a case has broken, given its attempts and how noisy the other cases are.

Each case has its own chance of passing, drawn from a Beta distribution that is learnt from the whole suite. A change
breaks some share of the cases, perhaps none. Bayes' rule does the rest, so attempts may be added until it is clear.
"""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from holodeck.runs.retests import Verdicts

if TYPE_CHECKING:
    import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[np.float64]]"

_MEAN_CHANCES = (0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
_CONCENTRATIONS = (0.003, 0.03, 0.1, 0.3, 0.7, 1.5, 3, 10, 50)
"""From an agent whose cases always go one way, to one whose cases all have the same chance."""
_NOTHING_BROKE = 0.6
_BROKEN_CASES = {1: 0.6, 3: 0.25, 10: 0.1, 100: 0.04, 10_000: 0.01}
"""How many cases a change breaks if it breaks any, with the prior of each."""
_MOST_BROKEN_SHARE = 0.7
_CHANCES_WHEN_BROKEN = {0.0: 0.76, 0.22: 0.14, 0.5: 0.1}
"""A broken case's chance of passing, with the prior of each."""


class Observed(NamedTuple):
    """All that is known of one case."""

    before: Verdicts
    """Under the old setup, up to the baseline."""
    old: Verdicts = Verdicts()
    """Under the old setup, made afresh."""
    new: Verdicts = Verdicts()


class Belief(NamedTuple):
    """The chance that any case has broken, and that each has."""

    in_any: float
    in_each: dict[Observed, float]


def belief(cases: Iterable[Observed]) -> Belief:
    """Return how likely the cases are to have broken."""
    import numpy as np

    counts = Counter(cases)
    size = counts.total()
    shares = np.array([1e-300, *(min(_MOST_BROKEN_SHARE, broken / size) for broken in _BROKEN_CASES)])
    priors = np.array([_NOTHING_BROKE, *((1 - _NOTHING_BROKE) * prior for prior in _BROKEN_CASES.values())])
    # The axes are the cases, the shares that broke, and the Beta distributions.
    if_broken = np.log(shares)[None, :, None] + np.array([_log_if_broken(case) for case in counts])[:, None, :]
    if_not = np.log1p(-shares)[None, :, None] + np.array([_log_if_unchanged(case) for case in counts])[:, None, :]
    either = np.logaddexp(if_broken, if_not)
    weights = np.array(list(counts.values()))[:, None, None]
    log_posterior = np.log(priors)[:, None] + (weights * either).sum(axis=0)
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    in_each = (np.exp(if_broken - either) * posterior).sum(axis=(1, 2))
    in_none = (np.exp((weights * (if_not - either)).sum(axis=0)) * posterior).sum()
    return Belief(1 - float(in_none), dict(zip(counts, in_each.tolist(), strict=True)))


def _log_if_unchanged(case: Observed) -> Array:
    return _log_chance(case.before.plus(case.old).plus(case.new))


def _log_if_broken(case: Observed) -> Array:
    """What broke a case, such as a provider's change, may break it under the old setup too."""
    if not case.old.passed:
        return _log_chance(case.before) + _log_chance_when_broken(case.old.plus(case.new))
    return _log_chance(case.before.plus(case.old)) + _log_chance_when_broken(case.new)


@functools.lru_cache(4096)
def _log_chance(verdicts: Verdicts) -> Array:
    """Of one sequence with these verdicts, under each Beta distribution."""
    import numpy as np

    shapes = [(mean * size, (1 - mean) * size) for mean, size in itertools.product(_MEAN_CHANCES, _CONCENTRATIONS)]
    return np.array([_log_beta(a + verdicts.passed, b + verdicts.failed) - _log_beta(a, b) for a, b in shapes])


def _log_chance_when_broken(verdicts: Verdicts) -> float:
    chances = _CHANCES_WHEN_BROKEN.items()
    total = sum(prior * chance**verdicts.passed * (1 - chance) ** verdicts.failed for chance, prior in chances)
    return math.log(total) if total else -math.inf


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
