"""similarity: the cosine between the embeddings of the answer and the reference, from 0 to 1."""

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.scoring.base import NotApplicable, Sample, Scored, Scorer, Workbench
from holodeck.scoring.text import texts


def build(metric: StandardMetric, bench: Workbench) -> Scorer:
    embedder = bench.embedder(metric)
    if metric.model is None:  # Part of the case hash, since two models' cosines cannot be compared.
        bench.sources[metric.source_key] = embedder.name

    async def score(sample: Sample) -> Scored | NotApplicable:
        if not isinstance(pair := texts(metric, sample), tuple):
            return pair
        if not pair[0].strip():  # Embedding services refuse an empty text.
            return Scored(0, "the answer is empty")
        answer, reference = await embedder.embed(pair, sample.ledger)
        return Scored(max(0.0, min(1.0, round(float(answer @ reference), 5))))

    return score
