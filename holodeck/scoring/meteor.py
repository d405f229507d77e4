"""meteor: NLTK's METEOR, with synonyms when NLTK's WordNet data is installed."""

import functools
from typing import Any

from nltk.corpus import wordnet
from nltk.translate.meteor_score import single_meteor_score

from holodeck.analysis.tokenization import words_and_signs
from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Scored, Scorer, ScorerResources
from holodeck.scoring.text import text_scorer

_WITHOUT_SYNONYMS = "words matched by form and stem, without WordNet synonyms"


class _NoSynonyms:
    def synsets(self, _word: str) -> list[Any]:
        return []


@functools.cache
def _thesaurus() -> Any:
    try:
        wordnet.ensure_loaded()
    except LookupError:
        return _NoSynonyms()
    return wordnet


def build(metric: StandardMetric, resources: ScorerResources) -> Scorer:
    """Return the scorer for a `meteor` evaluation."""
    variant = _WITHOUT_SYNONYMS if isinstance(_thesaurus(), _NoSynonyms) else None
    if variant:  # Part of the case hash, so that the two variants are never compared as if they were one.
        resources.sources[metric.source_key] = variant

    def check(answer: str, reference: str, _question: str) -> Scored:
        actual, expected = words_and_signs(answer), words_and_signs(reference)
        if actual == expected:  # NLTK's penalty for fragments hits even a perfect match: one word would get 0.5.
            return Scored(1, variant)
        return Scored(single_meteor_score(expected, actual, wordnet=_thesaurus()), variant)

    return text_scorer(metric, check)
