"""Which checks give other verdicts than they once did.

A revision enters the hash of each case that the check applies to, so that the case is not compared with runs that were
scored the old way until they are rescored. To revise a check, raise `SCORING_VERSION` in
`runs.metadata`, and give the check that number here.
"""

from holodeck.config.schema.agent import Agent
from holodeck.config.schema.cases import Case
from holodeck.config.schema.evaluations import Metric, RagMetric, StandardMetric

_REVISED_IN = {
    **dict.fromkeys(("equality", "regex", "json_schema", "response_path"), 2),
    **dict.fromkeys(("faithfulness", "answer_relevancy", "expected_tools", "response_format with formats"), 2),
    **dict.fromkeys(("contextual_relevancy", "contextual_precision", "contextual_recall"), 2),
    "numeric without separators": 2,
    **dict.fromkeys(("contains", "numeric", "choice", "first_number", "last_number"), 3),
}


def revisions_of(agent: Agent, case: Case, *, checks_formats: bool) -> list[str]:
    """Return the name and revision of each revised check that applies to the case, sorted.

    `checks_formats` says whether the agent's `response_format` names a `format`.
    """
    names = set()
    if checks_formats:
        names.add("response_format with formats")
    for question in case.questions:
        if question.expected_tools is not None:
            names.add("expected_tools")
        for metric in agent.metrics_for(case, question):
            names.update(_parts(metric))
    return sorted([f"{name} {_REVISED_IN[name]}" for name in names if name in _REVISED_IN])


def _parts(metric: Metric) -> list[str]:
    if isinstance(metric, RagMetric):
        return [metric.metric_type]
    if not isinstance(metric, StandardMetric):
        return []
    parts = [metric.metric]
    if metric.response_path:
        parts.append("response_path")
    if isinstance(metric.extract, str):
        parts.append(metric.extract)
    if metric.metric == "numeric" and not metric.accept_thousands_separators:
        parts.append("numeric without separators")
    return parts
