"""What the messages alone show of a tool call."""

import json

import pytest

from holodeck.raw_spans import RawSpan, SpanLog
from holodeck.tracing.turn_trace import read_trace


def chat(number, sent=(), replied=(), parent=None, scope="sdk", error=None):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": "Hi"}, *sent]}]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": list(replied)}]),
    }
    return RawSpan(str(number), (parent,), "chat", scope, number, number + 0.5, attributes, error)


def asks(call_id, name):
    return [{"type": "tool_call", "id": call_id, "name": name, "arguments": {}}]


def trace_of(*spans):
    return read_trace(SpanLog([lambda span=span: span for span in spans]))


@pytest.mark.parametrize("scope", ["sdk", "pydantic-ai"])
@pytest.mark.parametrize(
    ("call_id", "name"), [("ws_68a1b2c3d4e5f6", "web_search_call"), ("srvtoolu_01A", "web_search")]
)
def test_a_tool_that_the_provider_runs_is_a_call(call_id, name, scope):
    trace = trace_of(chat(1, replied=asks(call_id, name), scope=scope))
    assert [(call.name, call.ran, call.unconfirmed) for call in trace.calls] == [("web_search", True, False)]
    assert not trace.gaps


def test_a_call_that_anthropics_runner_has_no_tool_for_did_not_run():
    result = {"type": "tool_call_response", "id": "1", "response": "Error: Tool 'refund' not found"}
    assert not trace_of(chat(1, replied=asks("1", "refund")), chat(2, sent=[result])).calls[0].ran


def test_a_frameworks_call_with_a_failed_try_within_it_is_still_one_call():
    answer = asks("1", "final_result")
    outer = chat(1, replied=answer, scope="pydantic-ai")
    trace = trace_of(outer, chat(2, parent="1", error="Streaming is required"), chat(3, replied=answer, parent="1"))
    assert (len(trace.model_calls), trace.calls, trace.gaps) == (1, [], [])
