"""What a span's attributes mean, in the GenAI conventions and in OpenInference."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from holodeck.config.json_schema import violation_finder
from holodeck.raw_spans import MANUAL, RawSpan
from holodeck.runs.results import SpanKind, TokenUsage
from holodeck.tracing.messages import Message, mark_errors, messages_of, parsed, unflattened
from holodeck.tracing.spans import TimedSpan

UNFINISHED = "It had not finished when the turn ended."

_NAMES_OF_KINDS: dict[SpanKind, tuple[str, ...]] = {
    "agent": ("invoke_agent", "invoke_workflow", "AGENT"),
    "model": ("chat", "text_completion", "generate_content", "embeddings", "LLM", "EMBEDDING"),
    "tool": ("execute_tool", "TOOL"),
    "retrieval": ("RETRIEVER",),
}
_KINDS = {name: kind for kind, names in _NAMES_OF_KINDS.items() for name in (kind, *names)}
_KIND = ("holodeck.kind", "openinference.span.kind", "gen_ai.operation.name")
_MODEL = ("gen_ai.response.model", "llm.model_name", "embedding.model_name", "gen_ai.request.model")
_PROVIDER = ("gen_ai.provider.name", "llm.provider", "gen_ai.system", "llm.system")
_INPUT = ("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "input.value", "gen_ai.input.messages")
_OUTPUT = ("gen_ai.tool.call.result", "output.value", "gen_ai.output.messages", "final_result")
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    ("gen_ai.usage.cache_read.input_tokens", "llm.token_count.prompt_details.cache_read"),
    (
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_write.input_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
)
_HIDDEN = "__REDACTED__"
"""What OpenInference writes when it is told to hide content."""
_LANGCHAIN = "openinference.instrumentation.langchain"
_FROM_LANGCHAINS_CACHE = re.compile(r'"total_cost": 0[,}]')
"""Such a reply still has the tokens of the call that first gave it."""
_OF_CREATE_AGENT = '"ls_integration": "langchain_create_agent"'
"""A graph that is built by hand may run its tools as plain functions, which have no spans."""
AGENTS_SDK = "openinference.instrumentation.openai_agents"
_AGENTS_SDK_INSTRUMENTORS = (AGENTS_SDK, "opentelemetry.instrumentation.genai.openai_agents")
AGENTS_SDK_TOOLS = "holodeck.agents_sdk"
NOT_RUN = "holodeck.tool.not_run"
"""Our mark on a tool call that was refused, or held for approval."""
TRACES_EVERY_TOOL = "holodeck.traces_every_tool"
"""Our mark on a model call whose requests are not run without a span."""
_MARKS_OF_NOT_RUN = {
    NOT_RUN: True,
    "pydantic_ai.tool.failure_stage": "validation",
    "pydantic_ai.tool.deferral.name": "ApprovalRequired",
}


@dataclass(slots=True, eq=False)
class ReadSpan(TimedSpan):
    """A span from the agent, with what is needed to join it to the others."""

    scope: str = ""
    provider: str | None = None
    call_id: str | None = None
    ran: bool = True
    """False for a tool call that the framework refused, or held for approval."""
    is_conclusive: bool = True
    """False for a tool span that looks the same whether or not the call ran."""
    traces_every_tool: bool = False
    """True for a model call, or the step around it, under a framework that runs no tool without a span."""
    sent: list[Message] = field(default_factory=list)
    replies: list[Message] = field(default_factory=list)
    """A model's input and output, if they were recorded as messages."""


def kind_of(attributes: Mapping[str, Any]) -> SpanKind:
    """Return the kind that a span's attributes state."""
    return _KINDS.get(str(_first(attributes, _KIND)), "other")


def read_span(raw: RawSpan, now: float) -> ReadSpan:
    """Return what a span says. One that is still under way ends `now`."""
    attributes = raw.attributes
    kind = kind_of(attributes)
    span = ReadSpan(kind, raw.name, raw.start, raw.end or now, error=raw.error, scope=raw.scope)
    if raw.end is None:
        span.error = UNFINISHED
    span.input = _first(attributes, _INPUT)
    span.output = _first(attributes, _OUTPUT)
    if kind == "model":
        _read_model_call(span, attributes)
    elif kind == "tool":
        _read_tool_call(span, attributes)
    elif raw.scope != MANUAL:
        span.traces_every_tool = raw.name == "model" and _OF_CREATE_AGENT in str(attributes.get("metadata"))
        span.input = parsed(span.input)
        span.output = parsed(span.output)
    if kind == "retrieval":
        span.output = _documents(attributes, span.output)
    if kind == "agent":
        span.name = str(attributes.get("gen_ai.agent.name", raw.name))
    return span


def learn_from_child(parent: ReadSpan, child: RawSpan) -> None:
    """Correct a span by what only one within it shows."""
    if child.scope == _LANGCHAIN and parent.kind == "other":  # LangGraph calls its graphs chains, like their nodes.
        is_node = f'"langgraph_node": "{child.name}"' in str(child.attributes.get("metadata"))
        if is_node and child.name != parent.name:
            parent.kind = "agent"


def _first(attributes: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    for name in names:
        value = attributes.get(name)
        if value is not None and value != _HIDDEN:
            return value
    return None


def _read_model_call(span: ReadSpan, attributes: Mapping[str, Any]) -> None:
    model = _first(attributes, _MODEL)
    provider = _first(attributes, _PROVIDER)
    span.model = str(model) if model else None
    span.provider = str(provider) if provider else None
    span.traces_every_tool = span.scope in ("pydantic-ai", AGENTS_SDK) or bool(attributes.get(TRACES_EVERY_TOOL))
    counts = [_count(_first(attributes, names)) for names in _TOKENS]
    if any(count is not None for count in counts):
        span.usage = TokenUsage.of(*counts, total=_count(attributes.get("llm.token_count.total")))
    if span.scope == _LANGCHAIN and _FROM_LANGCHAINS_CACHE.search(str(span.output)):
        span.usage = TokenUsage()
    if span.scope == MANUAL:
        return
    sent = messages_of(attributes, "input")
    mark_errors(sent, attributes.get("input.value"))
    replies = messages_of(attributes, "output")
    # Told to leave content out, pydantic-ai still writes the roles, and the tools' names with no arguments.
    if any("content" in message for message in (*sent, *replies)):
        span.sent = sent
        span.replies = replies
    # The raw request and reply hold the tools' schemas, pictures and vectors.
    span.input = span.sent or None
    span.output = span.replies or None
    if "embed" in str(_first(attributes, _KIND)).lower():
        span.replies = [{"role": "embedding"}]


def _count(value: object) -> int | None:
    if isinstance(value, int | float) and 0 <= value < 2**63:
        return int(value)
    return None


def _read_tool_call(span: ReadSpan, attributes: Mapping[str, Any]) -> None:
    name = _first(attributes, ("gen_ai.tool.name", "tool.name"))
    call_id = _first(attributes, ("gen_ai.tool.call.id", "tool.id"))
    if span.scope == AGENTS_SDK and not name and span.name.startswith("handoff"):
        span.kind = "other"  # The call is the model's `transfer_to_...`, which has no span.
    span.name = str(name or span.name).removeprefix("execute_tool ")
    span.call_id = str(call_id) if call_id else None
    span.is_conclusive = span.scope not in _AGENTS_SDK_INSTRUMENTORS
    if span.scope == _LANGCHAIN:
        _unwrap_tool_message(span)
    elif span.scope in (AGENTS_SDK, AGENTS_SDK_TOOLS):
        _read_refusal(span, attributes)
    if any(attributes.get(name) == value for name, value in _MARKS_OF_NOT_RUN.items()):
        span.ran = False


def _read_refusal(span: ReadSpan, attributes: Mapping[str, Any]) -> None:
    """The Agents SDK makes a span whether or not the function runs, and tells only the model what went wrong."""
    schema = parsed(attributes.get("tool.parameters"))
    if "manually rejected" in (span.error or ""):
        span.ran = False
    elif span.error and isinstance(schema, dict) and isinstance(span.input, str):
        with suppress(Exception):  # A service may send any schema.
            span.ran = not violation_finder(_as_the_function_takes_it(schema))(span.input or "{}")
    if span.output and (span.error or not span.ran):
        span.error = str(span.output)


def _as_the_function_takes_it(schema: dict[str, Any]) -> dict[str, Any]:
    """A strict schema requires even the parameters that have defaults, and leaves out a default of None."""
    optional = [
        name
        for name, parameter in schema.get("properties", {}).items()
        if "default" in parameter or {"type": "null"} in parameter.get("anyOf", ())
    ]
    return schema | {"required": [name for name in schema.get("required", ()) if name not in optional]}


def _unwrap_tool_message(span: ReadSpan) -> None:
    # LangChain names the model that checks a tool's arguments after the tool.
    span.ran = not re.match(rf"ValidationError: \d+ validation errors? for {re.escape(span.name)}\n", span.error or "")
    written = parsed(span.output)
    if isinstance(written, dict) and written.get("type") == "tool" and isinstance(written.get("data"), dict):
        reply = written["data"]
        span.output = reply.get("content")
        span.call_id = reply.get("tool_call_id")
        if reply.get("status") == "error":
            span.error = span.error or str(span.output)


def _documents(attributes: Mapping[str, Any], output: Any) -> list[str]:
    found = parsed(attributes.get("gen_ai.retrieval.documents")) or output
    flattened = [each.get("document.content") for each in unflattened(attributes, "retrieval.documents.")]
    documents = flattened or found or []
    if isinstance(documents, dict) and "documents" in documents:
        documents = documents["documents"]
    if not isinstance(documents, list):
        documents = [documents]
    return [_document_text(document) for document in documents if _has_content(document)]


def _has_content(document: Any) -> bool:
    """The GenAI conventions ask only for a document's id and score."""
    if isinstance(document, dict):
        return not document.keys() <= {"id", "score"}
    return document is not None


def _document_text(document: Any) -> str:
    if isinstance(document, dict):
        document = _first(document, ("content", "page_content", "text")) or document
    if isinstance(document, str):
        return document
    return json.dumps(document, ensure_ascii=False)
