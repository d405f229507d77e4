"""Whether attempts with a trait fail more often than chance explains, for many traits at once.

It is Westfall and Young's permutation test. Whole cases swap their verdicts, so repeats that agree count as one
piece of evidence, and each trait must beat the best that any trait reaches in a shuffle.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SHUFFLED_VERDICTS = 1_500_000
_FEWEST_SHUFFLES = 199
_MOST_SHUFFLES = 1999
_LEAST_WEIGHT = 0.2
_TIE = 1e-4

_Floats = NDArray[np.floating]


class TraitTest(NamedTuple):
    """How far a trait stands out, and how often any trait would by chance."""

    z: float
    p_value: float


def trait_test(
    failed: Mapping[int, bool], cases: Mapping[int, str], traits: Iterable[Sequence[int]]
) -> list[TraitTest]:
    """Test each trait, one-sided. Attempts are given by their positions, and a trait by those of its attempts."""
    blocks = _cases_by_size(cases)
    row_of = {position: row for row, position in enumerate(p for block in blocks for case in block for p in case)}
    verdicts = [np.array([[failed[position] for position in case] for case in block], np.float32) for block in blocks]
    residuals = _residuals(verdicts)
    shuffles = min(max(_SHUFFLED_VERDICTS // len(failed), _FEWEST_SHUFFLES), _MOST_SHUFFLES)
    # The first column is what was seen. The scale comes from shuffles of its own, which keeps the test exact.
    random = np.random.default_rng(0)
    columns = np.concatenate([_with_shuffles(block, shuffles + shuffles // 2, random) for block in residuals])
    sums = np.array([columns[[row_of[position] for position in trait]].sum(axis=0) for trait in traits], np.float64)
    z = _normal_scores(sums[:, : shuffles + 1], like=sums[:, shuffles + 1 :])
    best = z.max(axis=0)
    return [TraitTest(float(seen), float(np.mean(best >= seen - _TIE))) for seen in z[:, 0]]


def _cases_by_size(cases: Mapping[int, str]) -> list[list[list[int]]]:
    """Only cases with as many verdicts can swap them."""
    by_case: dict[str, list[int]] = {}
    for position, case in cases.items():
        by_case.setdefault(case, []).append(position)
    by_size: dict[int, list[list[int]]] = {}
    for positions in by_case.values():
        by_size.setdefault(len(positions), []).append(positions)
    return list(by_size.values())


def _residuals(blocks: Sequence[_Floats]) -> list[_Floats]:
    """Weigh differences between cases less than those within one, as far as cases differ anyway."""
    attempts = sum(block.size for block in blocks)
    cases = sum(len(block) for block in blocks)
    overall = sum(block.sum() for block in blocks) / attempts
    means = [block.mean(axis=1, keepdims=True) for block in blocks]
    pairs = list(zip(blocks, means, strict=True))
    within = sum(((block - mean) ** 2).sum() for block, mean in pairs) / max(attempts - cases, 1)
    between = sum(block.shape[1] * ((mean - overall) ** 2).sum() for block, mean in pairs) / (cases - 1)
    weight = 1.0 if within >= between else max(within / between, _LEAST_WEIGHT)
    return [block - mean + weight * (mean - overall) for block, mean in pairs]


def _with_shuffles(block: _Floats, count: int, random: np.random.Generator) -> _Floats:
    """Return a row for each attempt, with its own value and then that in each shuffle."""
    orders = np.tile(np.arange(len(block), dtype=np.int32), (count + 1, 1))
    random.permuted(orders[1:], axis=1, out=orders[1:])
    shuffled = block.astype(np.float32)[orders]
    if block.shape[1] > 1:
        random.permuted(shuffled[1:], axis=2, out=shuffled[1:])
    return np.ascontiguousarray(shuffled.reshape(count + 1, -1).T)


def _normal_scores(sums: _Floats, like: _Floats) -> _Floats:
    """Put every trait's sums on one scale. Wilson and Hilferty's cube root evens out the tails of a rare trait."""
    mean = like.mean(axis=1, keepdims=True)
    spread = like.std(axis=1, keepdims=True)
    spread[spread < _TIE] = np.inf
    z = (sums - mean) / spread
    skew = (((like - mean) / spread) ** 3).mean(axis=1, keepdims=True)
    skew[np.abs(skew) < _TIE] = _TIE
    scores: _Floats = 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6
    return scores
