"""bleu: SacreBLEU's sentence score, from 0 to 1. The library itself would add 13 MB; tests compare with it."""

import math
import re
from collections import Counter

from holodeck.analysis.tokenization import spaced
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Scored, Scorer, ScorerResources
from holodeck.scoring.text import text_scorer

# The tokenizer of mteval-v13a, in its order. Signs stand apart, but not inside a number such as 1,000.5.
_REPLACED = (("<skipped>", ""), ("-\n", ""), ("&quot;", '"'), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">"))
_SET_APART = (
    (r"""[!"#$%&()*+/:;<=>?@\[\\\]^_`{|}~]""", r" \g<0> "),
    (r"([^0-9])([.,])", r"\1 \2 "),
    (r"([.,])([^0-9])", r" \1 \2"),
    (r"([0-9])-", r"\1 - "),
)


def build(metric: StandardMetric, _: ScorerResources) -> Scorer:
    """Return the scorer for a `bleu` evaluation."""

    def check(answer: str, reference: str, _question: str) -> Scored:
        return Scored(bleu(spaced(answer), spaced(reference)))

    return text_scorer(metric, check)


def bleu(answer: str, reference: str) -> float:
    """Return the BLEU score of an answer against one reference, from 0 to 1."""
    actual, expected = _tokens(answer), _tokens(reference)
    if set(actual).isdisjoint(expected):
        return 0
    sizes = range(1, min(4, len(actual)) + 1)  # Or an exact match of under four words would score 0.
    product = 1.0
    smoothed = 1.0
    for size in sizes:
        matched: float = (_ngrams(actual, size) & _ngrams(expected, size)).total()
        if not matched:
            smoothed /= 2
            matched = smoothed
        product *= matched / (len(actual) - size + 1)
    brevity = math.exp(min(0, 1 - len(expected) / len(actual)))
    return round(brevity * math.pow(product, 1 / len(sizes)), 12)


def _ngrams(tokens: list[str], size: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))


def _tokens(text: str) -> list[str]:
    text = f" {text.rstrip()} "
    for old, new in _REPLACED:
        text = text.replace(old, new)
    for pattern, replacement in _SET_APART:
        text = re.sub(pattern, replacement, text)
    return text.split()
