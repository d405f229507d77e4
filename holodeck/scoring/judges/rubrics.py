"""groundedness, relevance, coherence and fluency: a judge rates the answer from 1 to 5."""

from typing import Any

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.models.messages import Reply
from holodeck.scoring.base import NotApplicable, Sample, Scored, Scorer, ScorerResources
from holodeck.scoring.judges.judge import TEXT, rating, shape

_RUBRICS = {
    "groundedness": (
        "Rate how far `answer` rests on `sources`. 1: it is unrelated to them or contradicts them. 2: much of it has "
        "no support. 3: its main point is supported, but some claims are not. 4: all but a minor detail is "
        "supported. 5: every claim is supported."
    ),
    "relevance": (
        "Rate how well `answer` addresses `question`. 1: it is off the subject or empty. 2: it touches the subject "
        "but does not answer. 3: it answers in part. 4: it answers fully, with some digression. 5: it answers fully "
        "and directly."
    ),
    "coherence": (
        "Rate how well the ideas in `answer` hang together as a reply to `question`. 1: disjointed or empty. "
        "2: hard to follow. 3: it can be followed, with gaps or jumps. 4: well ordered. 5: each part leads "
        "clearly to the next."
    ),
    "fluency": (
        "Rate the language of `answer`, not its content. 1: unintelligible or empty. 2: frequent errors get in the "
        "way. 3: clear, but clumsy or with some errors. 4: correct and natural. 5: correct, precise and easy to read."
    ),
}
_SCHEMA = shape(reason=TEXT, score={"type": "integer", "enum": [5, 4, 3, 2, 1]})


def build(metric: StandardMetric, resources: ScorerResources) -> Scorer:
    """Return the scorer for one of the four rubrics."""
    judge = resources.judge(metric)

    def read(verdict: dict[str, Any], _: Reply) -> Scored:
        return Scored(rating(verdict, 1, 5), str(verdict.get("reason") or ""))

    async def score(sample: Sample) -> Scored | NotApplicable:
        data: dict[str, Any] = {}
        if metric.metric != "fluency":
            data["question"] = sample.seen.turn_input
        if metric.metric == "groundedness":
            data["sources"] = sample.files or sample.seen.retrieval_context
            if not data["sources"]:
                return NotApplicable("the case has no attached files, and nothing was retrieved")
        task = f"{_RUBRICS[metric.metric]} Give your reason first."
        return await judge.ask(task, {**data, "answer": sample.seen.agent_response}, _SCHEMA, read, sample.tracker)

    return score
