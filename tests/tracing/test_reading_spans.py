"""What is read from spans in their rarer shapes."""

import json

import pytest

from holodeck.raw_spans import RawSpan, SpanLog
from holodeck.tracing.conventions import AGENTS_SDK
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


def test_a_call_that_pydantic_ai_hands_to_its_caller_ran_once_it_has_a_result():
    handed = {"gen_ai.operation.name": "invoke_agent", "final_result": '{"calls": [{"tool_call_id": "1"}]}'}
    result = {"type": "tool_call_response", "id": "1", "response": "refunded"}
    asking = chat(1, replied=asks("1", "refund"), scope="pydantic-ai")
    [call] = trace_of(RawSpan("0", (), "run", "pydantic-ai", 0, 2, handed), asking, chat(3, sent=[result])).calls
    assert (call.ran, call.error, call.result) == (True, None, "refunded")


def test_a_call_is_not_within_one_that_has_ended():
    assert len(trace_of(chat(1), chat(2, parent="1")).model_calls) == 2


def test_a_retriever_that_two_libraries_trace_gives_its_documents_once():
    asked = {"gen_ai.operation.name": "retrieval", "input.value": "refunds"}
    only_ids = RawSpan("1", (), "find", "one", 1, 4, asked | {"gen_ai.retrieval.documents": '[{"id": "a"}]'})
    whole = [RawSpan(scope, (), "find", scope, 2, 3, asked | {"output.value": '["In 5 days."]'}) for scope in "ab"]
    assert trace_of(only_ids, *whole).retrieved == ["In 5 days."]


def test_a_frameworks_call_with_a_failed_try_within_it_is_still_one_call():
    answer = asks("1", "final_result")
    outer = chat(1, replied=answer, scope="pydantic-ai")
    outer.end = 4
    trace = trace_of(outer, chat(2, parent="1", error="Streaming is required"), chat(3, replied=answer, parent="1"))
    assert (len(trace.model_calls), trace.calls, trace.gaps) == (1, [], [])


def sdk_call(*within, scope=AGENTS_SDK, output="Ask a person."):
    values = {"openinference.span.kind": "TOOL", "input.value": "{}", "output.value": output}
    inner = [RawSpan(name, ("0",), name, scope, 2 + at, 3 + at) for at, name in enumerate(within)]
    return [RawSpan("0", (), "refund", scope, 1, 9, values), *inner]


OFFICIAL = "opentelemetry.instrumentation.genai.openai_agents"
OWN_SPAN = RawSpan("own", ("0",), "refund", "app", 5, 6, {"gen_ai.operation.name": "execute_tool"})


@pytest.mark.parametrize(
    ("spans", "unconfirmed"),
    [
        (sdk_call(), False),
        (sdk_call("Tool input (no VIPs)"), True),
        (sdk_call("Tool input (no VIPs)", "POST /refunds"), False),
        ([*sdk_call("Tool input (no VIPs)"), OWN_SPAN], False),
        (sdk_call(output=None), True),
        (sdk_call(output="Blocked by policy."), True),
        (sdk_call(scope=OFFICIAL), True),
        ([*sdk_call(scope=OFFICIAL), OWN_SPAN], False),
    ],
)
def test_a_call_of_the_agents_sdk_that_may_have_been_stopped_is_unconfirmed(spans, unconfirmed):
    trace = trace_of(*spans)
    assert [call.unconfirmed for call in trace.calls] == [unconfirmed] == [bool(trace.gaps)]


def test_a_run_that_may_have_been_resumed_untraced_has_no_cost():
    assert trace_of(*sdk_call(output=None)).is_cut_short


def test_where_the_agents_sdk_cannot_be_watched_no_call_is_taken_to_have_run():
    result = {"type": "tool_call_response", "id": "1", "response": "Ask a person."}
    for spans in (sdk_call(), [chat(1, replied=asks("1", "refund")), chat(2, sent=[result])]):
        trace = read_trace(SpanLog([lambda span=span: span for span in spans], is_unwatched=True))
        assert trace.calls[0].unconfirmed and trace.gaps


def test_a_call_that_langchains_agent_answered_without_a_span_did_not_run():
    node = RawSpan("0", (), "model", "any", 0, 2, {"metadata": '{"ls_integration": "langchain_create_agent"}'})
    result = {"type": "tool_call_response", "id": "1", "response": "A person rejected it."}
    assert not trace_of(node, chat(1, replied=asks("1", "refund"), parent="0"), chat(3, sent=[result])).calls[0].ran


@pytest.mark.parametrize(("arguments", "ran"), [('{"order": "A1"}', True), ('{"amount": 5}', False)])
def test_a_call_that_raised_ran_even_if_it_left_out_what_only_a_strict_schema_requires(arguments, ran):
    properties = {"order": {}, "amount": {"default": 5}, "note": {"anyOf": [{"type": "string"}, {"type": "null"}]}}
    schema = json.dumps({"properties": properties, "required": [*properties]})
    attributes = {"holodeck.kind": "tool", "tool.parameters": schema, "input.value": arguments}
    assert trace_of(RawSpan("1", (), "refund", AGENTS_SDK, 1, 2, attributes, "error")).calls[0].ran is ran
