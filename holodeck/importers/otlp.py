"""OTLP JSON, as a collector's file exporter writes it: an attempt for each trace, or for each conversation id."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from holodeck.agent.answer import Answer
from holodeck.agent.targets.traced_turn import add_trace
from holodeck.errors import ConfigError, StepError
from holodeck.importers.fields import iso, reading
from holodeck.importers.json_values import Located
from holodeck.importers.source import Exchange, SourceAttempt, SourceRun, Transcript
from holodeck.importers.transcripts import freeze_turns, transcript_of
from holodeck.raw_spans import MAX_SPANS, SpanLog
from holodeck.tracing.conventions import ReadSpan, kind_of
from holodeck.tracing.messages import messages_of
from holodeck.tracing.otlp.decoding import MalformedError, WireSpan, decode_saved
from holodeck.tracing.turn_trace import TRACED_KINDS, TurnTrace, read_trace

FORMAT = "OTLP"
NOT_RECORDED = "(the trace does not hold the user's message)"

_CONVERSATION_ID = ("gen_ai.conversation.id", "session.id", "langfuse.session.id")
_NO_PARENT = "the file lacks the parent of a model or tool span, so it may lack other spans too"
_LOST_ATTRIBUTES = "the exporter dropped some of its spans' attributes"

_Spans = list[WireSpan]


def is_otlp(first: Any) -> bool:
    """Return whether the first value of a file is an export request. A collector may write all signals to one file."""
    return isinstance(first, dict) and not {"resourceSpans", "resourceLogs", "resourceMetrics"}.isdisjoint(first)


def read_otlp(requests: Iterable[Located], name: str) -> SourceRun:
    """Return the run of a file's export requests. The spans of one trace may be in any of them."""
    left_out = Counter[str]()
    traces: dict[str, dict[str, WireSpan]] = defaultdict(dict)
    for request, place, _ in requests:
        if not (isinstance(request, dict) and "resourceSpans" in request):
            left_out["records that are not traces"] += 1
            continue
        try:
            for span in decode_saved(request):
                span.raw.end = max(span.raw.start, span.raw.end or 0)
                traces[span.trace_id][span.raw.id] = span
        except MalformedError as error:
            raise ConfigError(f"{place}: {error}.") from None
    conversations = _conversations([list(spans.values()) for spans in traces.values()], left_out)
    if not conversations:
        raise ConfigError(
            f"{name}: none of its spans is an agent's, a model's or a tool's in the GenAI conventions or OpenInference."
        )
    services = {span.service for own in conversations.values() for trace in own for span in trace[:1]}
    service = services.pop() if len(services) == 1 else ""
    attempts = (_attempt(key, own, name, left_out) for key, own in conversations.items())
    agent_name = None if service.startswith("unknown_service") else service
    return SourceRun(FORMAT, attempts, left_out, agent_name=agent_name, is_traffic=True)


def _conversations(traces: Sequence[_Spans], left_out: Counter[str]) -> dict[tuple[str, str], list[_Spans]]:
    """By the kind of id that they go by, and that id. Traces and their spans are in order of their start."""
    for spans in traces:
        spans.sort(key=lambda span: span.raw.start)
    found: dict[tuple[str, str], list[_Spans]] = defaultdict(list)
    for spans in sorted(traces, key=lambda spans: spans[0].raw.start):
        if not any(kind_of(span.raw.attributes) in TRACED_KINDS for span in spans):
            left_out["traces without an agent, model or tool span"] += 1
            continue
        ids = (span.raw.attributes.get(name) for name in _CONVERSATION_ID for span in spans)
        conversation = next(filter(None, ids), None)
        found[("conversation id", str(conversation)) if conversation else ("trace id", spans[0].trace_id)].append(spans)
    return found


def _attempt(key: tuple[str, str], traces: Sequence[_Spans], name: str, left_out: Counter[str]) -> SourceAttempt:
    kind, value = key
    place = f"{name}, {kind} {value}"
    count = sum(map(len, traces))
    if count > MAX_SPANS:
        raise ConfigError(f"{place}: it has {count:,} spans, and an attempt holds at most {MAX_SPANS:,}.")
    left_out["the attributes and events of spans, but for content, models, tokens and errors"] += count
    known = {span.raw.id for trace in traces for span in trace}
    with reading(place):
        split = _turns(traces)
        turns = [_read(spans, known) for spans in split]
        transcript = _opening(turns[0])
        transcript.exchanges = list(map(_exchange, turns, split))
    models = Counter(span.model for turn in turns for span in turn.model_calls if span.model)
    return SourceAttempt(
        place,
        transcript,
        name=value if kind == "conversation id" else None,
        error=_final_error(turns[-1], transcript.exchanges[-1].answer),
        model=next((model for model, _ in models.most_common(1)), None),
        time_ms=sum(exchange.answer.time_ms for exchange in transcript.exchanges),
        timestamp=iso(transcript.exchanges[-1].ended),
        facts={kind: value},
    )


def _turns(traces: Sequence[_Spans]) -> list[_Spans]:
    """A trace is a turn, unless it goes on with the tool loop of the one before it, or holds a whole conversation."""
    turns: list[_Spans] = []
    for trace in traces:
        first, *later = _split_at_new_questions(trace)
        if turns and _goes_on(first[0]):
            turns[-1] += first
        else:
            turns.append(first)
        turns += later
    return turns


def _goes_on(root: WireSpan) -> bool:
    """A loop with no span around it makes a trace of each call."""
    kind = kind_of(root.raw.attributes)
    sent = messages_of(root.raw.attributes, "input") if kind == "model" else []
    return kind == "tool" or any("tool_call_id" in message for message in sent[-1:])


def _split_at_new_questions(trace: _Spans) -> Iterator[_Spans]:
    """A new turn begins where a model is sent its own last answer, and a user's message after it."""
    by_id: dict[str | None, WireSpan] = {span.raw.id: span for span in trace}
    start = 0
    answer = None
    answered_at = 0.0
    for position, span in enumerate(trace):
        if kind_of(span.raw.attributes) != "model":
            continue
        said = [(each["role"], each.get("content")) for each in messages_of(span.raw.attributes, "input")[-2:]]
        if answer and len(said) == 2 and said[0] == ("assistant", answer) and said[1][0] == "user":
            root = by_id.get(span.parent)
            is_within_an_agent = root and kind_of(root.raw.attributes) == "agent" and root.raw.start < answered_at
            if not is_within_an_agent:  # Or the agent is retrying, in the user's name.
                cut = next(
                    at for at in range(start, position + 1) if at == position or trace[at].raw.start >= answered_at
                )
                yield trace[start:cut]
                start = cut
        replies = messages_of(span.raw.attributes, "output")
        answer = next((each.get("content") for each in replies if "tool_calls" not in each), None)
        answered_at = max(span.raw.end or 0, span.raw.start + 1e-6)
    yield trace[start:]


def _read(spans: _Spans, known: set[str]) -> TurnTrace:
    log = SpanLog([partial(replace, span.raw) for span in spans], is_remote=True)
    orphans = [span for span in spans if span.parent and span.parent not in known]
    if any(kind_of(span.raw.attributes) in ("model", "tool") for span in orphans):
        log.gaps.append(_NO_PARENT)
    if any(span.lost_attributes for span in spans):
        log.gaps.append(_LOST_ATTRIBUTES)
    return read_trace(log)


def _opening(turn: TurnTrace) -> Transcript:
    """The system prompt and the earlier turns, as the first model call was sent them."""
    sent = next((span.sent for span in turn.model_calls if span.sent), [])
    with suppress(ValueError, StepError):  # They are in the trace all the same.
        transcript = transcript_of([*sent, {"role": "assistant", "content": ""}], Counter())
        freeze_turns(transcript, len(transcript.exchanges))
        return transcript
    return Transcript()


def _exchange(turn: TurnTrace, spans: _Spans) -> Exchange:
    started = min(span.start for span in turn.spans)
    ended = max(span.end for span in turn.spans)
    answer = Answer(reports_calls=False)
    answer.tracker.time_ms = round(1000 * (ended - started))
    add_trace(answer, turn, None, lambda *_: None)
    agents = [span for span in turn.spans if span.kind == "agent" and not _is_within_the_agent(span)]
    asked = [span.input for span in agents[:1]]
    asked += [
        each.get("content") for span in turn.model_calls[:1] for each in span.sent[::-1] if each["role"] == "user"
    ]
    replied = [span.output for span in agents[-1:]]
    calls = [span for span in turn.model_calls if any(reply["role"] != "embedding" for reply in span.replies)]
    replied += [
        reply.get("content") for span in sorted(calls, key=lambda span: span.end)[-1:] for reply in span.replies
    ]
    roots = [span for span in turn.spans if not span.parent and span.kind == "other"]
    reply = _first_text([*replied, *(span.output for span in roots)])
    if reply:
        answer.say(reply)
    question = _first_text([*asked, *(span.input for span in roots), *_asked_in_history(spans)])
    return Exchange(question or NOT_RECORDED, answer, started, ended)


def _asked_in_history(spans: _Spans) -> Iterator[Any]:
    """When its first model call fails, pydantic-ai has the user's message only on the agent's span."""
    for span in spans:
        written = {"gen_ai.input.messages": span.raw.attributes.get("pydantic_ai.all_messages")}
        yield from (each.get("content") for each in messages_of(written, "input")[::-1] if each["role"] == "user")


def _is_within_the_agent(span: ReadSpan) -> bool:
    parent = span.parent
    while parent and parent.kind == "other":
        parent = parent.parent
    return parent is not None


def _first_text(values: Iterable[Any]) -> str | None:
    return next((value for value in values if isinstance(value, str) and value.strip()), None)


def _final_error(turn: TurnTrace, answer: Answer) -> str | None:
    """An error that reached the outermost span, or a model's after which nothing was answered."""
    by_end = sorted(turn.spans, key=lambda span: span.end)
    outermost = [span for span in by_end if not span.parent and span.is_timed]
    last_calls = [span for span in by_end if span.kind == "model" and answer.text is None]
    agents = [span for span in by_end if span.kind == "agent" and not _is_within_the_agent(span)]
    return next(filter(None, (span.error for span in (*agents[-1:], *outermost[-1:], *last_calls[-1:]))), None)
