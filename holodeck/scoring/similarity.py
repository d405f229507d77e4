"""similarity: the cosine between the embeddings of the answer and the reference, from 0 to 1."""

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import (
    NO_TRUTH,
    NotApplicable,
    Sample,
    Scored,
    Scorer,
    ScorerResources,
    UnreadableAnswerError,
)
from holodeck.scoring.text import answer_for, references_of


def build(metric: StandardMetric, resources: ScorerResources) -> Scorer:
    """Return the scorer for a `similarity` evaluation."""
    embedder = resources.embedder(metric)
    if metric.model is None:  # Part of the case hash, since two models' cosines cannot be compared.
        resources.sources[metric.source_key] = embedder.name

    async def score(sample: Sample) -> Scored | NotApplicable:
        references = references_of(metric, sample)
        if not references:
            return NO_TRUTH
        try:
            text = answer_for(metric, sample, references)
        except UnreadableAnswerError as error:
            return Scored(0, str(error), passed=False)
        if not text.strip():  # Embedding services refuse an empty text.
            return Scored(0, "the answer is empty")
        vectors = await embedder.embed([text, *references], sample.tracker)
        nearest = float((vectors[1:] @ vectors[0]).max())
        return Scored(max(0.0, min(1.0, round(nearest, 5))))

    return score
