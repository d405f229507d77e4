"""Chat logs: a record for each conversation, with its `messages` in OpenAI's or Anthropic's form."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import AliasChoices, Field, model_validator

from holodeck.agent.targets.reported_usage import ReportedUsage
from holodeck.config.schema.base import Tags
from holodeck.importers.fields import Amount, Loose, Moment, error_text, iso, note_keys, reading, unread_keys
from holodeck.importers.json_values import Located
from holodeck.importers.source import SourceAttempt, SourceRun
from holodeck.importers.transcripts import text_of, transcript_of
from holodeck.runs.imported import IMPORTED
from holodeck.runs.results import MetricResult

FORMAT = "chat log"
VERDICT = "imported verdict"
_REPLY_KEYS = ("response", "choices", "output", "completion")


class _Record(Loose):
    messages: list[Any]
    system: Any = Field(None, validation_alias=AliasChoices("system", "instructions"))
    name: str | None = None
    repeat: int | None = Field(None, ge=0, le=1_000_000)
    passed: bool | None = None
    error: Any = None
    ground_truth: str | list[str] | None = None
    section: str | None = None
    tags: Tags = Field(default_factory=list)
    model: str | None = None
    usage: ReportedUsage | None = None
    cost: Amount | None = None
    duration_ms: Amount | None = Field(None, validation_alias=AliasChoices("duration_ms", "latency_ms"))
    timestamp: Moment | None = Field(None, validation_alias=AliasChoices("timestamp", "created_at", "created"))

    @model_validator(mode="before")
    @classmethod
    def _takes_a_request_and_its_reply(cls, written: dict[str, Any]) -> dict[str, Any]:
        """A log of API calls has the reply apart from the messages. An empty text is a cell that was left blank."""
        record = {key: value for key, value in written.items() if value != ""}
        if "messages" not in record and _is_a_responses_call(record):
            asked = record.pop("input")
            record["messages"] = asked if isinstance(asked, list) else [{"role": "user", "content": asked}]
        messages = record.get("messages")
        if not (isinstance(messages, list) and messages) or _has_ended_with_a_reply(messages[-1]):
            return record
        for key in _REPLY_KEYS:
            replies = _replies_in(record.get(key))
            if replies:
                response = record.pop(key)
                figures = response if isinstance(response, dict) else {}
                of_response = {name: figures[name] for name in ("model", "usage") if name in figures}
                return of_response | record | {"messages": messages + replies}
        return record


def _is_a_responses_call(record: dict[str, Any]) -> bool:
    output = record.get("output")
    has_items = isinstance(output, list) and any(isinstance(item, dict) and "type" in item for item in output)
    return "input" in record and has_items


def _has_ended_with_a_reply(last: Any) -> bool:
    return isinstance(last, dict) and last.get("role") == "assistant"


def _replies_in(response: Any) -> list[Any]:
    """It may be a text, a message, a whole response of any of the three APIs, or that one's choices or items."""
    if isinstance(response, str):
        return [{"role": "assistant", "content": response}]
    if isinstance(response, dict) and "role" in response:
        return [{key: value for key, value in response.items() if key not in ("model", "usage")}]
    if isinstance(response, dict):
        return _replies_in(response.get("choices") or response.get("output"))
    if not (isinstance(response, list) and response and isinstance(response[0], dict)):
        return []
    if "message" not in response[0]:
        return response
    if len(response) > 1:
        raise ValueError("it has several choices. Give each its own record")
    return [response[0]["message"]]


def is_chat_log(first: Any) -> bool:
    """Return whether the first value of a file is a conversation."""
    if isinstance(first, list):
        return bool(first) and is_message(first[0])
    return isinstance(first, dict) and ("messages" in first or _is_a_responses_call(first))


def is_message(value: Any) -> bool:
    """Return whether a value is a single message, and not a conversation."""
    return isinstance(value, dict) and "role" in value and "messages" not in value


def read_chat_log(records: Iterable[Located]) -> SourceRun:
    """Return the run of a file's records, which are read as its attempts are asked for."""
    run = SourceRun(FORMAT, (), Counter(), shows_calls=False)

    def attempts() -> Iterator[SourceAttempt]:
        for value, place, _ in records:
            attempt = _attempt(value, place, run.left_out)
            run.shows_calls = run.shows_calls or _records_tools(value, attempt)
            yield attempt

    run.attempts = attempts()
    return run


def _records_tools(value: Any, attempt: SourceAttempt) -> bool:
    """Many logs keep only what the user saw, and those cannot show that no tool was called."""
    record = value if isinstance(value, dict) else {"messages": value}
    has_a_place = "tools" in record or any("tool_calls" in message for message in record.get("messages", ()))
    return has_a_place or any(exchange.answer.calls for exchange in attempt.transcript.exchanges)


def _attempt(value: Any, place: str, left_out: Counter[str]) -> SourceAttempt:
    with reading(place):
        if not isinstance(value, dict | list):
            raise ValueError("a conversation must be an object with 'messages'")
        record = _Record.model_validate({"messages": value} if isinstance(value, list) else value)
        transcript = transcript_of(record.messages, left_out)
        transcript.system = "\n\n".join(filter(None, [text_of(record.system, left_out), transcript.system]))
    note_keys(left_out, unread_keys(record))
    usage = record.usage.counted() if record.usage else None
    attempt = SourceAttempt(
        place,
        transcript,
        name=(record.name or "").strip() or None,
        repeat=record.repeat,
        passed=record.passed,
        error=error_text(record.error),
        ground_truth=record.ground_truth or None,
        section=record.section or None,
        tags=record.tags,
        model=record.model,
        usage=usage if usage and usage.total_tokens else None,
        cost=record.cost,
        time_ms=None if record.duration_ms is None else round(record.duration_ms),
        timestamp=iso(record.timestamp),
    )
    if record.passed is not None and not attempt.error:
        score = float(record.passed)
        attempt.scores = [MetricResult(metric_name=VERDICT, kind=IMPORTED, score=score, passed=record.passed)]
    return attempt
