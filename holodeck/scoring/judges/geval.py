"""geval: a judge scores the answer against the user's criteria, by way of evaluation steps."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

from holodeck.config.schema.evaluations import GEvalMetric
from holodeck.errors import StepError
from holodeck.models.messages import Reply, Token
from holodeck.runs.results import ToolInvocation
from holodeck.scoring.base import NO_CONTEXT, NO_TRUTH, NotApplicable, Sample, Scored, Scorer, ScorerResources
from holodeck.scoring.judges.judge import TEXT, rating, shape

_MEANINGS = {
    "input": "what the user asked",
    "actual_output": "the answer under evaluation",
    "expected_output": "a reference answer",
    "context": "the files that the user attached",
    "retrieval_context": "the passages that were retrieved",
    "conversation": "all that the user and the assistant said, in order, each message with the number of its turn",
    "tool_calls": "the tools that the assistant called, in order, each with its turn, arguments and result or error",
}
_LACKS = {
    "expected_output": NO_TRUTH,
    "context": NotApplicable("the case has no attached files with text"),
    "retrieval_context": NO_CONTEXT,
}
_LEAST_PROBABILITY = 0.01
_WHICH_TURN = (
    "Give as `turn` the number of the turn in which the assistant first fell short of the criteria. "
    "If it never did, or only left something undone, give the number of the last turn."
)


def build(metric: GEvalMetric, resources: ScorerResources) -> Scorer:
    """Return the scorer for a `geval` evaluation."""
    judge = resources.judge(metric)
    fields = "; ".join(f"`{name}` is {_MEANINGS[name]}" for name in metric.evaluation_params)
    planning = (
        f"Write three to five short steps by which an evaluator can check `criteria`, given only this: {fields}. "
        "Each step says what to look at and what counts for or against."
    )
    if metric.strict_mode:
        highest = 1
        scale = "Score 1 only if the criteria are met completely, and otherwise 0."
    else:
        highest = 10
        scale = "Score with a whole number from 0 (the criteria are not met at all) to 10 (they are fully met)."
    asked_turn = {}
    if metric.reads_conversation:
        scale += f" {_WHICH_TURN}"
        asked_turn = {"turn": {"type": "integer"}}

    def read(verdict: dict[str, Any], reply: Reply) -> tuple[float, float, str, str]:
        given = rating(verdict, 0, highest)
        reason = str(verdict.get("reason") or "")
        value = given if metric.strict_mode else weighted(given, reply.tokens)
        return given, value, reason, str(verdict.get("turn"))

    async def score(sample: Sample) -> Scored | NotApplicable:
        seen = sample.seen
        material: dict[str, Any] = {
            "input": seen.turn_input,
            "actual_output": seen.agent_response,
            "expected_output": _reference(seen.ground_truth),
            "context": sample.files or None,
            "retrieval_context": seen.retrieval_context,
            "conversation": sample.conversation,
        }
        if "tool_calls" in metric.evaluation_params:
            material["tool_calls"] = list(map(_shown_call, sample.every_call, sample.call_turns))
        for name in metric.evaluation_params:
            if material[name] is None:
                return _LACKS[name]
        steps = metric.evaluation_steps or await judge.list_of(
            planning, {"criteria": metric.criteria}, "steps", sample.tracker, shared=True
        )
        if not steps:
            raise StepError("the judge wrote no evaluation steps")
        listed = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
        task = f"In the material, {fields}.\n\nCriteria: {metric.criteria}\n\nSteps:\n{listed}\n\n{scale} Reason first."
        data: dict[str, Any] = {name: material[name] for name in metric.evaluation_params}
        schema = shape(reason=TEXT, **asked_turn, score={"type": "integer"})
        given, value, reason, turn = await judge.ask(
            task, data, schema, read, sample.tracker, logprobs=not metric.strict_mode
        )
        details: dict[str, Any] = {"steps": steps, "rating": given}
        if metric.reads_conversation:
            details["turn"] = int(turn) if turn in map(str, range(1, seen.turn_index + 2)) else None
        return Scored(value / highest, reason, details=details)

    return score


def _shown_call(call: ToolInvocation, turn: int) -> dict[str, Any]:
    shown = {"turn": turn, "name": call.name, "arguments": call.args}
    if call.error is not None:
        return shown | {"error": call.error}
    return shown | {"result": call.result}


def _reference(truth: str | list[str] | None) -> Any:
    if isinstance(truth, list):
        return {"any_one_of_these_is_right": truth}
    return truth


def weighted(given: float, tokens: Sequence[Token]) -> float:
    """The mean of the scores that the judge nearly gave, by their probability. Without any, the one that it gave."""
    text = "".join(token.text for token in tokens)
    places = list(re.finditer(r'(?<!\\)"score"\s*:\s*(\d+)', text))
    if not places:
        return given
    ends = itertools.accumulate(len(token.text) for token in tokens)
    token = next(token for token, end in zip(tokens, ends, strict=True) if end > places[-1].start(1))
    if token.text.strip() != f"{given:g}":
        return given
    odds = [(int(t), math.exp(p)) for t, p in token.alternatives[:5] if re.fullmatch(r"\s*(\d|10)\s*", t)]
    odds = [(score, probability) for score, probability in odds if probability >= _LEAST_PROBABILITY]
    scores = {score for score, _ in odds}
    # Some models write 10 as two tokens. Beside a high score, a lone "1" is then the start of 10, not a 1.
    if not odds or (given > 5 and 1 in scores and 10 not in scores):
        return given
    return sum(score * probability for score, probability in odds) / sum(probability for _, probability in odds)
