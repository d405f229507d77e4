"""What tracing costs on our side: from a span's start to its place in the saved run."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from opentelemetry import trace
from opentelemetry.sdk.trace import SpanLimits, TracerProvider

import holodeck
from benchmarks.harness import MODEL, Row, require, seconds
from holodeck import h
from tests.support.project import Project, case

CASES = 20
PAGE = "The parcel left the depot in the morning. " * 12


def _loop(tracer: trace.Tracer, attributes_of: Callable[..., dict[str, object]], steps: int, message: str) -> str:
    """An agent that sends its whole history at each step, and calls one tool."""
    history: list[dict[str, str]] = [{"role": "user", "content": message}]
    for step in range(steps):
        arguments = json.dumps({"parcel": f"A{step}"})
        with tracer.start_as_current_span("chat", attributes=attributes_of(history, f"c{step}", arguments)):
            history.append({"role": "assistant", "content": f"Looking for A{step}."})
        tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "track", "gen_ai.tool.call.id": f"c{step}"}
        tool |= {"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": f"{step} {PAGE}"}
        with tracer.start_as_current_span("track", attributes=tool):
            history.append({"role": "tool", "content": f"{step} {PAGE}"})
    return "Done."


def _genai(history: list[dict[str, str]], call_id: str, arguments: str) -> dict[str, object]:
    sent = [{"role": each["role"], "parts": [{"type": "text", "content": each["content"]}]} for each in history]
    call = {"type": "tool_call", "id": call_id, "name": "track", "arguments": arguments}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": MODEL,
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 100,
        "gen_ai.input.messages": json.dumps(sent),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [call]}]),
    }


def _openinference(history: list[dict[str, str]], call_id: str, arguments: str) -> dict[str, object]:
    call = "llm.output_messages.0.message.tool_calls.0.tool_call"
    return {
        **{f"llm.input_messages.{n}.message.{key}": each[key] for n, each in enumerate(history) for key in each},
        "openinference.span.kind": "LLM",
        "llm.model_name": MODEL,
        "llm.token_count.prompt": 1000,
        "llm.token_count.completion": 100,
        f"{call}.id": call_id,
        f"{call}.function.name": "track",
        f"{call}.function.arguments": arguments,
    }


def _by_hand(steps: int, _message: str) -> str:
    for step in range(2 * steps):
        with h.span("track", kind="tool", input={"parcel": f"A{step}"}) as span:
            span.output = f"{step} {PAGE}"
    return "Done."


def _added_ms(folder: Path, agent: Callable[[str], str], spans: int) -> float:
    """The whole run, less the agent alone, which makes its spans with nobody listening."""
    cases = [{"input": f"Where is parcel {n}?"} for n in range(CASES)]

    def run() -> None:
        result = holodeck.evaluate(
            name="traced", folder=folder, target=lambda text: agent(text), cases=cases, concurrency=1
        )
        require(len(result.run.report.results[0].trace) == spans + 1, "spans are missing")

    alone = seconds(lambda: [agent(each["input"]) for each in cases], 3)
    return 1000 * (seconds(run, 3) - alone) / (CASES * spans)


def _imports_of_opentelemetry(folder: Path) -> int:
    project = Project(folder)
    project.agent(case("a", "a", "a"), execution={"retries": 0})
    # Logfire, if it is installed, has pydantic import OpenTelemetry.
    done = project.run("test", env={"PYTHONPROFILEIMPORTTIME": "1", "PYDANTIC_DISABLE_PLUGINS": "logfire-plugin"})
    require(project.run_files(), "no run was saved")
    return done.err.count("opentelemetry") + done.err.count("openinference")


def measure(folder: Path) -> Iterator[Row]:
    folder.mkdir()
    tracer = TracerProvider(span_limits=SpanLimits(max_span_attributes=SpanLimits.UNSET)).get_tracer("benchmark")
    for steps in (10, 100):
        agents = {
            "GenAI conventions": partial(_loop, tracer, _genai, steps),
            "OpenInference": partial(_loop, tracer, _openinference, steps),
            "`h.span`": partial(_by_hand, steps),
        }
        for name, agent in agents.items():
            took = _added_ms(folder, agent, 2 * steps)
            yield Row(f"Tracing, for each span of a loop of {steps} tool calls: {name}", took, "ms", 1)
    yield Row("Tracing modules that a run with no target imports", _imports_of_opentelemetry(folder), "", 1)
