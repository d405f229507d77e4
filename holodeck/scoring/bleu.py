"""bleu: SacreBLEU's sentence score, from 0 to 1."""

from sacrebleu.metrics.bleu import BLEU

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import Scored, Scorer, Workbench
from holodeck.scoring.text import text_scorer
from holodeck.tokens import spaced

# Without effective_order, an exact match of under four words scores 0.
_BLEU = BLEU(effective_order=True)


def build(metric: StandardMetric, _: Workbench) -> Scorer:
    def check(answer: str, reference: str) -> Scored:
        score = _BLEU.sentence_score(spaced(answer), [spaced(reference)]).score / 100
        return Scored(round(score, 12))  # A match comes out as 1.0000000000000004.

    return text_scorer(metric, check)
