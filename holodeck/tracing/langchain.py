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
                otel.annotate(tracer.get_span(run.id), _attributes(run, tracer.run_map.get(str(run.parent_run_id))))

    return replaced(OpenInferenceTracer, "_start_trace", start_and_describe)


def _attributes(run: Any, parent: Any) -> dict[str, Any]:
    kind = _KINDS[run.run_type]
    attributes: dict[str, Any] = {"holodeck.kind": kind}
    if kind == "tool":
        arguments = {name: snapshot(value) for name, value in run.inputs.items()}
        attributes["gen_ai.tool.call.arguments"] = json.dumps(arguments, ensure_ascii=False)
    elif kind == "model":
        is_structured_answer = "ls_structured_output_format" in (run.extra.get("options") or {})
        attributes[TRACES_EVERY_TOOL] = is_structured_answer or _is_model_node_of_create_agent(parent)
    return attributes


def _is_model_node_of_create_agent(run: Any) -> bool:
    """A graph that is built by hand may run its tools as plain functions, which have no spans."""
    return bool(run) and run.name == "model" and run.metadata.get("ls_integration") == "langchain_create_agent"
