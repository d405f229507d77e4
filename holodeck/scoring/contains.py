"""contains: the answer holds the reference, or every text of a list. Negated, it holds none of them."""

from holodeck.config.schema.evaluations import StandardMetric
from holodeck.errors import StepError
from holodeck.scoring.base import Scored, Scorer, Workbench, excerpt
from holodeck.scoring.text import normalise, text_scorer


def build(metric: StandardMetric, _: Workbench) -> Scorer:
    def check(answer: str, reference: str | list[str]) -> Scored:
        answer = normalise(answer, metric)
        found: list[str] = []
        missing: list[str] = []
        for text in [reference] if isinstance(reference, str) else reference:
            if not (wanted := normalise(text, metric)):
                raise StepError(f"nothing is left of {excerpt(text)} once the options are applied")
            (found if wanted in answer else missing).append(excerpt(text))
        if found if metric.negate else not missing:
            return Scored(1, f"the answer contains {', '.join(found)}")
        return Scored(0, f"the answer does not contain {', '.join(missing)}")

    return text_scorer(metric, check)
