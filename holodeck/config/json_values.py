"""Ground truths and values that are JSON. What a list, a map or a null means depends on the check that reads it."""

import json
from collections.abc import Iterator

from holodeck.config.document import Map, Seq, typed
from holodeck.config.problems import Problem, Source
from holodeck.config.schema.agent import Agent, Loc
from holodeck.config.schema.cases import Case, Question, is_list_of_answers, question_loc
from holodeck.config.schema.evaluations import StandardMetric


def resolve_json_values(agent: Agent, source: Source) -> Iterator[Problem]:
    """Read each null, list or map as the checks that use it need it, in place, and yield what they cannot use."""
    for loc, metric in agent.every_metric():
        if not isinstance(metric, StandardMetric) or not (metric.response_path or metric.as_json):
            continue
        if "value" in metric.model_fields_set and source.find((*loc, "value")).value is None:
            metric.value = "null"
    for index, case in enumerate(agent.test_cases or ()):
        written_case = source.root["test_cases"][index]
        for turn, question in enumerate(case.questions):
            written = written_case["turns"][turn] if case.turns else written_case
            if not isinstance(written.get("ground_truth", ""), str):
                loc = (*question_loc(index, case, turn), "ground_truth")
                yield from _settle_truth(agent, case, question, written["ground_truth"], loc)


def _settle_truth(
    agent: Agent, case: Case, question: Question, written: Map | Seq | None, loc: Loc
) -> Iterator[Problem]:
    metrics = agent.metrics_for(case, question)
    readers = [metric for metric in metrics if isinstance(metric, StandardMetric) and metric.reads_ground_truth]
    text_readers = [metric for metric in readers if not metric.reads_json]
    if written is None:
        if any(metric.response_path or metric.as_json for metric in readers):
            yield Problem(loc, "this is empty. For JSON's null, write 'null' in quotes; otherwise remove the key.")
    elif any(metric.as_json for metric in readers):
        question.ground_truth = json.dumps(typed(written), ensure_ascii=False)
    elif text_readers and not is_list_of_answers(written):
        name = text_readers[0].label
        yield Problem(
            loc,
            f"{name} needs a text or a list of texts here. To compare JSON, use equality with json: true. In a case "
            "file, a column may be a path, as in columns: {ground_truth: answers.text}.",
        )
