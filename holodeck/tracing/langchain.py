"""What LangChain knows of a step, and its instrumentor leaves out."""

import json
from contextlib import AbstractContextManager, suppress
from typing import Any

from holodeck.manual_spans import snapshot
from holodeck.recording import current_span_log
from holodeck.tracing import otel
from holodeck.tracing.conventions import TRACES_EVERY_TOOL
from holodeck.tracing.patches import replaced

_KINDS = {"tool": "tool", "llm": "model", "chat_model": "model", "retriever": "retrieval"}


def describing_steps() -> AbstractContextManager[None]:
    """Within this, a span has its kind and a tool's arguments from its start.

    The instrumentor writes nothing until the end, drops the name of a lone argument, and takes whatever has `agent`
    in its name for an agent.
    """
    from openinference.instrumentation.langchain._tracer import OpenInferenceTracer

    start: Any = OpenInferenceTracer._start_trace

    def start_and_describe(tracer: Any, run: Any) -> None:
        start(tracer, run)
        if current_span_log() and run.run_type in _KINDS:
            with suppress(Exception):  # Tracing must not break the code that it traces.
                otel.annotate(tracer.get_span(run.id), _attributes(run))

    return replaced(OpenInferenceTracer, "_start_trace", start_and_describe)


def _attributes(run: Any) -> dict[str, Any]:
    kind = _KINDS[run.run_type]
    attributes: dict[str, Any] = {"holodeck.kind": kind}
    if kind == "tool":
        arguments = {name: snapshot(value) for name, value in run.inputs.items()}
        attributes["gen_ai.tool.call.arguments"] = json.dumps(arguments, ensure_ascii=False)
    elif kind == "model":
        attributes[TRACES_EVERY_TOOL] = "ls_structured_output_format" in (run.extra.get("options") or {})
    return attributes
