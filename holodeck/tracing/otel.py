"""See the OpenTelemetry spans that an attempt makes in this process, whichever provider they belong to.

What we switch on goes to a provider of our own, which exports nothing. The global one is never set or added to, so
the user's own tracing can be set up at any time, and gets nothing of ours.
"""

import functools
import importlib.util
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from holodeck.raw_spans import RawSpan, current_parents, span_id
from holodeck.recording import current_span_log
from holodeck.tracing.conventions import NOT_RUN
from holodeck.tracing.patches import replaced

NANOSECONDS = 1e9


def has_sdk() -> bool:
    """Return whether OpenTelemetry's SDK, which the `tracing` extra brings, is installed."""
    return bool(importlib.util.find_spec("opentelemetry") and importlib.util.find_spec("opentelemetry.sdk"))


@functools.cache
def own_provider() -> Any:
    """Return the provider for what we switch on."""
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import SpanLimits, TracerProvider, sampling

    # By default a span keeps 128 attributes, and OpenInference writes several for each message.
    limits = SpanLimits(max_span_attributes=SpanLimits.UNSET, max_span_attribute_length=SpanLimits.UNSET)
    return TracerProvider(sampling.ALWAYS_ON, Resource.get_empty(), shutdown_on_exit=False, span_limits=limits)


def watching_spans() -> AbstractContextManager[None]:
    """Within this, each span that starts during a target's turn is added to that turn's log."""
    from opentelemetry.sdk.trace import Span

    start = Span.start

    def start_and_log(span: Any, *args: Any, **named: Any) -> None:
        start(span, *args, **named)
        log = current_span_log()
        if log:
            log.add(functools.partial(_as_raw, span, current_parents()))

    return replaced(Span, "start", start_and_log)


def standing_in_for_the_global_provider() -> AbstractContextManager[None]:
    """Within this, a library that traces itself has its spans recorded although nobody has set a provider."""
    from opentelemetry import trace

    if not has_sdk():
        return nullcontext()
    usual = vars(trace.ProxyTracer)["_tracer"]

    def tracer_for(proxy: Any) -> Any:
        tracer = usual.fget(proxy)
        if isinstance(tracer, trace.NoOpTracer) and current_span_log():
            return _own_tracer(proxy._instrumenting_module_name)
        return tracer

    return replaced(trace.ProxyTracer, "_tracer", property(tracer_for))


@functools.cache
def _own_tracer(scope: str) -> Any:
    return own_provider().get_tracer(scope)


def annotate(span: Any, attributes: dict[str, Any]) -> None:
    """Give a span attributes that only we read, since it may be on its way to the user's exporter."""
    span.holodeck_attributes = attributes


def _as_raw(span: Any, began_within: tuple[str | None, ...]) -> RawSpan:
    parents = (*began_within, span.parent and span_id(span.parent.span_id))
    scope = span.instrumentation_scope.name if span.instrumentation_scope else ""
    end = span.end_time and span.end_time / NANOSECONDS
    raw = RawSpan(span_id(span.context.span_id), parents, span.name, scope, span.start_time / NANOSECONDS, end)
    raw.attributes = span.attributes.copy() | getattr(span, "holodeck_attributes", {})
    raised = [event.attributes for event in span.events if event.name == "exception"]
    note_outcome(raw, raised, span.status.description, has_failed=span.status.status_code.name == "ERROR")
    return raw


def note_outcome(raw: RawSpan, raised: list[Any], status: str | None, *, has_failed: bool) -> None:
    """Say how a span ended, from the attributes of its `exception` events and from its status."""
    if any(str(each.get("exception.type")).endswith(".GraphInterrupt") for each in raised):
        raw.attributes = {**raw.attributes, NOT_RUN: True}  # LangGraph runs it from its start when it is resumed.
    elif has_failed:
        raw.error = _error_text(raised, status, raw.attributes)


def _error_text(raised: list[Any], status: str | None, attributes: Any) -> str:
    if not raised:
        return str(status or attributes.get("error.type") or "error")
    kind = str(raised[-1].get("exception.type", "error")).rpartition(".")[2]
    return f"{kind}: {raised[-1].get('exception.message', '')}".removesuffix(": ")
