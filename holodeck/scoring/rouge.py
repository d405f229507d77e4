"""rouge: ROUGE-L F1, the share of words that both texts have in the same order."""

from holodeck.analysis.tokenization import words
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Scored, Scorer, ScorerResources
from holodeck.scoring.text import text_scorer


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `rouge` evaluation."""

    def check(answer: str, reference: str, _question: str) -> Scored:
        actual, expected = words(answer), words(reference)
        return Scored(2 * _common_length(actual, expected) / (len(actual) + len(expected) or 1))

    return text_scorer(metric, check)


def _common_length(first: list[str], second: list[str]) -> int:
    """The longest common subsequence, with a row of the usual table held in the bits of one integer."""
    positions: dict[str, int] = {}
    for index, word in enumerate(second):
        positions[word] = positions.get(word, 0) | 1 << index
    row = every_bit = (1 << len(second)) - 1
    for word in first:
        matched = row & positions.get(word, 0)
        row = ((row + matched) | (row - matched)) & every_bit
    return len(second) - row.bit_count()
