"""A target may return messages in OpenAI's chat format."""

from types import SimpleNamespace

import pytest
from openai.types.chat import ChatCompletionMessage

import holodeck


def says(role, content, **more):
    return {"role": role, "content": content, **more}


def calls(*named, content=None):
    made = [{"id": "c", "type": "function", "function": {"name": name, "arguments": args}} for name, args in named]
    return says("assistant", content, tool_calls=made)


def gives(content):
    return says("tool", content, tool_call_id="c")


def attempt(tmp_path, target, **case):
    return holodeck.evaluate(name="a", folder=tmp_path, target=target, cases=[case]).run.report.results[0]


def test_only_this_turn_of_a_whole_history_counts(tmp_path):
    turns = [
        [calls(("find", '{"id": 7}'), ("find", '{"id": 8}'), content="One moment."), gives("seven"), gives("eight")],
        [calls(("refund", '{"sum": 19.90}')), gives("Error: no funds"), says("user", "Check it."), calls(("x", "{"))],
        [],
    ]
    whole = [says("system", "Help.")]

    def answer(message):
        whole.extend([says("user", f"Customer: {message}"), *turns.pop(0), says("assistant", f"Done {len(turns)}")])
        return {"messages": whole}

    expected = [["find", "find"], [{"name": "refund", "succeeded": False}], []]
    result = attempt(tmp_path, answer, turns=[{"input": "yes", "expected_tools": tools} for tools in expected])
    assert [(turn.response, turn.tool_calls, turn.tools_matched) for turn in result.turns] == [
        ("Done 2", ["find", "find"], True),
        ("Done 1", ["refund", "x"], True),
        ("Done 0", [], True),
    ]
    seven, eight, refund, torn = result.tool_invocations
    assert [(call.args, call.result) for call in (seven, eight)] == [({"id": 7}, "seven"), ({"id": 8}, "eight")]
    assert (refund.error, refund.written_args, torn.ran) == ("Error: no funds", '{"sum": 19.90}', False)
    said = [message.content for message in result.conversation if message.turn == 0]
    assert said == ["yes", "One moment.", None, None, "Done 2"]


def test_messages_may_be_a_bare_list_of_an_sdks_objects(tmp_path):
    langchains = SimpleNamespace(type="ai", content="", tool_calls=[{"name": "pay", "args": {"n": 1}, "id": "d"}])
    returned = [
        ChatCompletionMessage.model_validate(calls(("find", "{}"))),
        gives([{"type": "text", "text": "found"}]),
        langchains,
        SimpleNamespace(type="tool", content="no", tool_call_id="d", status="error"),
        says("assistant", [{"type": "text", "text": "Hi"}], reasoning_content="Hm", finish_reason="length"),
    ]
    result = attempt(tmp_path, lambda _: returned, input="q")
    assert [(call.name, call.result, call.error) for call in result.tool_invocations] == [
        ("find", "found", None),
        ("pay", "no", "no"),
    ]
    assert (result.agent_response, result.conversation[-2].content, result.flags[0].name) == ("Hi", "Hm", "cut off")


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        ([says("assistant", "an earlier answer"), says("user", "q")], "no assistant message after the user's"),
        ([says("assistant", [{"type": "tool_use", "name": "pay"}])], "must be under tool_calls"),
        ([{"role": "assistant", "parts": []}], "neither content nor tool_calls"),
        ([{"type": "function_call", "name": "pay"}], "messages.0."),
    ],
)
def test_messages_that_cannot_be_read_are_not_scored(tmp_path, messages, problem):
    result = attempt(tmp_path, lambda _: {"messages": messages}, input="q", expected_tools=[])
    assert (result.outcome, problem in result.errors[0]) == ("broken", True)


def test_a_frameworks_result_keeps_its_text_whatever_its_messages_are(tmp_path):
    result = attempt(tmp_path, lambda _: SimpleNamespace(text="Hi", messages=[object()]), input="q", expected_tools=[])
    assert result.agent_response == "Hi"
    assert "expected_tools cannot be checked" in result.errors[0]  # This module imports openai, and nothing was traced.
