import asyncio

import pytest
from pydantic import TypeAdapter

from holodeck import GraderContext
from holodeck.config.schema.evaluations import Metric
from holodeck.scoring.base import Sample, ScorerResources
from holodeck.scoring.evaluate import prepare


@pytest.fixture
def score(tmp_path):
    def apply(metric, answer, truth=None, time_ms=10, question="asked", **options):
        config = TypeAdapter(Metric).validate_python({"metric": metric, **options})
        evaluation = prepare(config, ScorerResources(tmp_path, tmp_path.joinpath, 5, judge=None, embedder=None))
        return asyncio.run(
            evaluation.apply(Sample(GraderContext(question, answer, truth, (), None, 0, "case"), time_ms))
        )

    return apply
