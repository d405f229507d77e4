"""promptfoo's results, as `promptfoo eval -o results.json` writes them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import AliasPath, Field

from holodeck.importers.chat_log import is_message
from holodeck.importers.fields import Amount, Loose, Moment, error_text, iso, note_keys, reading
from holodeck.importers.json_values import Located
from holodeck.importers.source import Exchange, SourceAttempt, SourceRun, Transcript
from holodeck.importers.transcripts import freeze_turns, transcript_of
from holodeck.runs.imported import IMPORTED
from holodeck.runs.results import MetricResult, TokenUsage
from holodeck.tracing.messages import maps_in, parsed

FORMAT = "promptfoo"
_ERRORED = 2
"""The `failureReason` of a row whose provider failed. A failed assertion fills `error` too."""
_LONGEST_LABEL = 40


class _Assertion(Loose):
    type: str = "assertion"
    value: Any = None
    metric: str | None = None
    threshold: float | None = None


class _Grade(Loose):
    passed: bool = Field(alias="pass")
    score: float | None = None
    reason: str | None = None
    assertion: _Assertion | None = None
    has_broken: bool = Field(False, validation_alias=AliasPath("metadata", "graderError"))
    parts: "list[_Grade] | None" = Field(None, alias="componentResults")


class _Tokens(Loose):
    prompt: int | None = None
    completion: int | None = None
    total: int | None = None


class _Response(Loose):
    output: Any = None
    tokens: _Tokens | None = Field(None, alias="tokenUsage")
    cost: Amount | None = None
    cached: bool | None = None


class _Test(Loose):
    description: str | None = None
    vars: dict[str, Any] | None = None
    assertions: list[_Assertion] | None = Field(None, alias="assert")
    metadata: Any = None


class _Row(Loose):
    prompt_index: int = Field(alias="promptIdx")
    test_index: int = Field(alias="testIdx")
    prompt: str = Field("", validation_alias=AliasPath("prompt", "raw"))
    prompt_label: str = Field("", validation_alias=AliasPath("prompt", "label"))
    provider_id: str | None = Field(None, validation_alias=AliasPath("provider", "id"))
    provider_label: str | None = Field(None, validation_alias=AliasPath("provider", "label"))
    test: _Test = Field(alias="testCase")
    response: _Response | None = None
    grade: _Grade | None = Field(None, alias="gradingResult")
    success: bool
    error: Any = None
    failure_reason: int | None = Field(None, alias="failureReason")
    latency_ms: Amount | None = Field(None, alias="latencyMs")


class _Prompt(Loose):
    raw: str | None = None


class _Results(Loose):
    rows: list[Any] = Field(validation_alias=AliasPath("results", "results"))
    prompts: list[_Prompt] = Field(default_factory=list, validation_alias=AliasPath("results", "prompts"))
    timestamp: Moment | None = Field(None, validation_alias=AliasPath("results", "timestamp"))
    description: str | None = Field(None, validation_alias=AliasPath("config", "description"))


def is_results(first: Any) -> bool:
    """Return whether the value of a JSON file is promptfoo's results."""
    return isinstance(first, dict) and isinstance(first.get("results"), dict) and "results" in first["results"]


def is_row(first: Any) -> bool:
    """Return whether a value is one of promptfoo's results, as it writes them to JSON Lines."""
    return isinstance(first, dict) and {"promptIdx", "testIdx"} <= first.keys()


def read_results(located: Located) -> Iterator[SourceRun]:
    """Yield a run for each prompt and provider."""
    with reading(located.place):
        results = _Results.model_validate(located.value)
    rows = [Located(row, f"{located.place}, result {number}") for number, row in enumerate(results.rows, 1)]
    for run in read_rows(rows):
        run.agent_name = results.description
        run.timestamp = iso(results.timestamp)
        run.prompt = dict(enumerate(results.prompts)).get(int(run.part), _Prompt()).raw or run.prompt
        yield run


def read_rows(rows: Iterable[Located]) -> Iterator[SourceRun]:
    """Yield a run for each prompt and provider, whose pair a `promptIdx` stands for."""
    columns: dict[int, list[tuple[_Row, str]]] = defaultdict(list)
    for value, place, _ in rows:
        with reading(place):
            row = _Row.model_validate(value)
        columns[row.prompt_index].append((row, place))
    firsts = {index: columns[index][0][0] for index in sorted(columns)}
    labels = list(dict.fromkeys(row.prompt_label for row in firsts.values()))
    runs = []
    for index, first in firsts.items():
        left_out = Counter[str]()
        ordered = sorted(columns[index], key=lambda each: each[0].test_index)
        attempts = [_attempt(row, place, left_out) for row, place in ordered]  # A bad row then leaves no run.
        run = SourceRun(FORMAT, attempts, left_out, part=str(index), model=first.provider_label or first.provider_id)
        run.prompt = first.prompt_label
        run.shows_calls = False  # A provider may be a whole agent, of which only the answer is kept.
        if len(labels) > 1:
            run.params = {"prompt": _prompt_name(first.prompt_label, labels)}
        runs.append(run)
    yield from runs


def _prompt_name(label: str, labels: Sequence[str]) -> str:
    """Without a label of the user's, a prompt has its whole text as one, which changes with each edit."""
    if label and len(label) <= _LONGEST_LABEL and "{" not in label:
        return label
    return str(labels.index(label) + 1)


def _attempt(row: _Row, place: str, left_out: Counter[str]) -> SourceAttempt:
    response = row.response or _Response()
    with reading(place):
        transcript = _transcript(row.prompt, response.output, left_out)
    test = row.test
    assertions = test.assertions or []
    note_keys(left_out, ["metadata"] if test.metadata else [], "testCase.")
    note_keys(left_out, [key for key in ("metadata", "audio", "images") if getattr(response, key, None)], "response.")
    left_out["the definitions of assertions"] += len(assertions)
    attempt = SourceAttempt(
        place,
        transcript,
        name=test.description or None,
        title=", ".join(map(_text, (test.vars or {}).values())) or f"test {row.test_index + 1}",
        identity=[test.vars, [[each.type, each.value, each.threshold] for each in assertions]],
        ground_truth=next((_text(each.value) for each in assertions if each.type == "equals"), None),
        cost=response.cost,
        time_ms=None if row.latency_ms is None else round(row.latency_ms),
        cached=bool(response.cached),
    )
    if response.tokens and (response.tokens.prompt or response.tokens.completion):
        attempt.usage = TokenUsage.of(response.tokens.prompt, response.tokens.completion, total=response.tokens.total)
    if row.failure_reason == _ERRORED or not (row.success or row.grade):
        attempt.error = error_text(row.error) or "promptfoo gave no reason"
    elif row.grade and (row.grade.parts or not row.success):
        attempt.scores = _scores(row.grade, has_passed=row.success)
        attempt.passed = None if any(score.error for score in attempt.scores) else row.success
    return attempt


def _scores(grade: _Grade, *, has_passed: bool) -> list[MetricResult]:
    """A test's own threshold may pass it although an assertion failed, or fail it although none did."""
    scores = [_score(part, is_excused=has_passed) for part in grade.parts or ()]
    if has_passed != all(part.passed for part in grade.parts or ()):
        scores.append(_score(grade, is_excused=False).model_copy(update={"metric_name": "overall"}))
    return scores


def _score(grade: _Grade, *, is_excused: bool) -> MetricResult:
    assertion = grade.assertion or _Assertion()
    score = MetricResult(metric_name=assertion.metric or assertion.type, kind=IMPORTED)
    if grade.has_broken and not is_excused:
        score.error = grade.reason or "its grader failed"
        return score
    score.score = float(grade.passed) if grade.score is None else grade.score
    score.reasoning = grade.reason
    score.passed = None if is_excused and not grade.passed else grade.passed
    return score


def _transcript(prompt: str, output: Any, left_out: Counter[str]) -> Transcript:
    """A prompt may be chat messages as JSON, of which all but the last are given."""
    messages = parsed(prompt.strip())
    if not (isinstance(messages, list) and messages and all(map(is_message, messages))):
        messages = [{"role": "user", "content": prompt}]
    if output is None:
        return Transcript([Exchange(str(messages[-1].get("content")))])
    transcript = transcript_of([*messages, _reply(output)], left_out)
    freeze_turns(transcript, len(transcript.exchanges))
    return transcript


def _reply(output: Any) -> dict[str, Any]:
    """A model that asks for tools has the calls as its output."""
    if isinstance(output, dict) and maps_in(output.get("tool_calls")):
        return output | {"role": "assistant"}
    calls = maps_in(output)
    if calls and all(isinstance(call.get("function"), dict) for call in calls):
        return {"role": "assistant", "tool_calls": calls}
    return {"role": "assistant", "content": _text(output)}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
