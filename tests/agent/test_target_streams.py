"""A stream is scored only once it is decoded, whole and free of errors."""

import csv

import pytest

import holodeck
from tests.support.project import case
from tests.support.stream_server import Streamed, events, lines, streaming


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def typed(kind, **more):
    return {"type": kind, **more}


def called(arguments, **more):
    return chunk(tool_calls=[{"index": 0, "function": {"arguments": arguments, **more}}])


USAGE = {"input_tokens": 7, "output_tokens": 3}
REFUND = {"toolCallId": "c", "toolName": "refund"}
KNOWN = {
    "chat": [
        *(chunk(role="assistant", content=""), chunk(reasoning_content="Hm"), called("", name="refund")),
        *(called('{"id"'), called(": 7}"), chunk(content="Sor"), chunk(content="ry é"), chunk("stop")),
        {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}},
    ],
    "responses": [
        typed("response.created", response={"error": None}),
        typed(
            "response.output_item.done", item=typed("function_call", call_id="c", name="refund", arguments='{"id": 7}')
        ),
        *(typed("response.output_text.delta", delta=text) for text in ("Sor", "ry é")),
        typed("response.output_text.done", text="Sorry é"),
        typed("response.completed", response={"usage": USAGE}),
    ],
    "anthropic": [
        typed("message_start", message={"usage": {"input_tokens": 2, "cache_read_input_tokens": 5}}),
        typed("content_block_start", index=0, content_block=typed("mcp_tool_use", id="c", name="refund", input={})),
        typed("content_block_delta", index=0, delta=typed("input_json_delta", partial_json='{"id": 7}')),
        *(typed("content_block_delta", index=1, delta=typed("text_delta", text=text)) for text in ("Sor", "ry é")),
        typed("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 3}),
        typed("message_stop"),
    ],
    "ai sdk": [
        *(typed("start"), typed("start-step"), typed("text-delta", delta="One moment.")),
        *(typed("tool-input-available", input={"id": 7}, **REFUND), typed("tool-output-available", output=1, **REFUND)),
        *(typed("text-delta", delta="Sor"), typed("text-delta", delta="ry é"), typed("finish")),
    ],
    "ag-ui": [
        *(typed("RUN_STARTED"), typed("TOOL_CALL_START", toolCallId="c", toolCallName="refund")),
        typed("TOOL_CALL_ARGS", toolCallId="c", delta='{"id": 7}'),
        *(typed("TEXT_MESSAGE_CONTENT", delta=text) for text in ("Sor", "ry é")),
        typed("RUN_FINISHED"),
    ],
}
OLLAMA = [
    {
        "model": "m",
        "done": False,
        "message": {"tool_calls": [{"function": {"name": "refund", "arguments": {"id": 7}}}]},
    },
    *({"model": "m", "done": False, "message": {"content": text}} for text in ("Sor", "ry é")),
    {"model": "m", "done": True, "message": {"content": ""}, "prompt_eval_count": 7, "eval_count": 3},
]
AI_SDK_4 = '9:{"toolCallId":"c","toolName":"refund","args":{"id":7}}\n0:"Sor"\n0:"ry é"\n'
PIECES = [{"id": "a1", "delta": {"text": "Sor"}}, {"id": "a2", "delta": {"text": "ry é"}}]


def attempts(tmp_path, replies, retries=0, **http):
    with streaming(lambda body: replies[body["input"]]) as (origin, _):
        result = holodeck.evaluate(
            name="a",
            folder=tmp_path,
            target={"http": {"url": origin, **http}},
            cases=[case(name, name, "Sorry é") for name in replies],
            evaluations=[{"metric": "equality"}],
            execution={"retries": retries, "parallel_test_cases": 20},
        )
    return {each.case_id: each for each in result.run.report.results}


def test_well_known_streams_need_no_path_and_are_timed(project):
    replies = {name: events(*data) for name, data in KNOWN.items()} | {
        "held open": events(*KNOWN["chat"], "[DONE]", ending="held"),
        "mislabelled": events(*KNOWN["chat"], content_type="text/plain"),
        "ollama": lines(*OLLAMA),
        "ollama as json": lines(*OLLAMA, content_type="application/json"),
        "ai sdk 4": Streamed(AI_SDK_4 + 'd:{"finishReason":"stop"}\n', "text/plain"),
    }
    expected = [{"name": "refund", "args": {"id": 7}}]
    with streaming(lambda body: replies[body["input"]]) as (origin, _):
        cases = [case(name, name, "Sorry é", expected_tools=expected) for name in replies]
        project.agent(*cases, target={"http": {"url": origin, "stream": True}})
        done = project.run("test", "-o", "r.csv", "-o", "r.html", "-o", "r.md")
        assert (done.code, project.run("test").code) == (0, 0), done.out + done.err
    results = project.last_results()
    assert all(0 <= result["first_token_ms"] <= result["answer_time_ms"] for result in results.values())
    assert [results[name]["token_usage"]["total_tokens"] for name in ("chat", "responses", "anthropic", "ollama")] == [
        10
    ] * 4
    assert results["ai sdk"]["tool_invocations"][0]["result"] == 1

    assert "First token after" in done.out
    assert "Time to First Token" in (project.folder / "r.md").read_text()
    assert "time to first token" in (project.folder / "r.html").read_text()
    rows = csv.DictReader((project.folder / "r.csv").read_text("utf-8-sig").splitlines())
    assert all(row["first_token_ms"].isdigit() for row in rows)
    assert project.run("test", "compare", "--json").json["first_token_ms"]
    project.run("test", "rescore", "latest")
    assert project.last_results()["chat"]["first_token_ms"] == results["chat"]["first_token_ms"]


def test_a_well_known_stream_that_is_cut_off_or_reports_an_error_is_broken(tmp_path):
    replies = {f"cut {name}": events(*data[:-1]) for name, data in KNOWN.items() if name != "chat"} | {
        "cut chat": events(*KNOWN["chat"][:-2]),
        "cut ollama": lines(*OLLAMA[:-1]),
        "cut ai sdk 4": Streamed(AI_SDK_4, "text/plain"),
        "cut connection": events(*KNOWN["chat"], ending="dropped"),
        "boom chat": events(*KNOWN["chat"][:-2], {"error": {"message": "boom"}}, "[DONE]"),
        "boom responses": events(typed("response.failed", response={"error": {"message": "boom"}})),
        "boom ai sdk": events(*KNOWN["ai sdk"][:-1], typed("error", errorText="boom"), typed("finish")),
        "boom ai sdk 4": Streamed(AI_SDK_4 + '3:"boom"\nd:{}\n', "text/plain"),
        "boom ag-ui": events(*KNOWN["ag-ui"][:-1], typed("RUN_ERROR", message="boom")),
        "boom ollama": lines(*OLLAMA[:-1], {"error": "boom"}),
        "mid-answer": events(chunk(content="Sorry é"), chunk("abort"), "[DONE]"),
    }
    results = attempts(tmp_path, replies)
    assert {result.outcome for result in results.values()} == {"broken"}
    assert [name for name, result in results.items() if name.split()[0] not in result.errors[0]] == []
    assert results["boom chat"].tool_calls == results["cut ag-ui"].tool_calls == ["refund"]


def test_a_stream_that_broke_is_retried_unless_it_had_called_a_tool(tmp_path):
    replies = {
        "text": events(chunk(content="Sor")),
        "busy": events({"error": {"message": "overloaded", "code": 503}}),
        "call": events(called("{}", name="refund")),
        "own call": events(("tool_start", {}), chunk(content="Sor")),
    }
    results = attempts(tmp_path, replies, retries=1)
    assert {name: len(result.tries) for name, result in results.items()} == {
        "text": 1,
        "busy": 1,
        "call": 0,
        "own call": 0,
    }


@pytest.mark.parametrize(
    ("reply", "http", "advice"),
    [
        (events(*PIECES), {}, "response: delta.text"),
        (events(*PIECES, content_type="text/plain"), {}, "response: delta.text"),
        (lines(*PIECES, content_type="application/json"), {}, "stream: false"),
        (events("Sor", "ry é"), {}, "response: $"),
        (events(*PIECES), {"response": "$"}, "response: delta.text"),
        (events(*PIECES), {"response": "delta"}, "response: delta.text"),
        (events(*PIECES), {"response": "delta.txt", "stream": {"end": "close"}}, "response: delta.text"),
        (events(("token", {"t": "a"}), ("token", {"t": "b"}), ("log", {"t": "c"})), {"response": "t"}, "event: token"),
        (events({"t": "Sor"}, {"t": "Sorry é"}), {"response": "t"}, "cumulative: true"),
        (events(*PIECES, ending="closed"), {"response": "delta.text"}, "end: close"),
        (events(*PIECES, "[DONE]"), {"response": "delta.text", "stream": {"end": "bye"}}, "cut off before bye"),
        (Streamed('data: {"t": "Sorry é"}\n\ndata: {"t": "'), {"response": "t"}, "in the middle of an event"),
        (events({"t": "Sorry é"}, '{"t": oops}'), {"response": "t"}, "is not JSON"),
        (lines({"t": "Sorry é", "done": False}), {"response": "t"}, "it was not done"),
        (events("Sorry é", ("error", "boom")), {"response": "$"}, "an error: boom"),
        (events(*PIECES, ("done", "")), {"response": "$"}, "response: delta.text"),
        (events({"thread": "t1"}, "Sor", "ry é"), {"response": "$"}, "are JSON objects"),
        (Streamed('data: {"t": "Sor"}\ndata: {"t": "ry"}\n'), {"response": "$"}, "are JSON objects"),
        (events('"Sor"', '"ry é"', "END"), {"response": "$"}, "is not JSON: END"),
        (events("Sorry é\nbut no", "[DONE]"), {"response": "$"}, "in no event: but no"),
        (Streamed('data: {"t": "Sorry é"}\n\n{"error": "boom"}\n'), {"response": "t"}, "in no event"),
        (Streamed('data: {"t": "Sorry é"}\n\nda'), {"response": "t"}, "in the middle of an event"),
        (events({"t": ""}, *[{"t": [{"text": "Sor"}]}] * 2), {"response": "t"}, "response: t[0].text"),
        (Streamed("\ufeff" + events(*PIECES).text, "text/plain"), {}, "response: delta.text"),
        (Streamed("data: Sor\nid: 1\n\ndata: ry\nid: 2\n\n", "text/plain"), {}, "response: $"),
        (Streamed(": ping\n\n"), {}, "has no events"),
        (lines("Sor", 'ry "é"', content_type="text/plain"), {}, "response: $"),
        (Streamed("Sorry é", ending="closed"), {}, "end: close"),
    ],
)
def test_a_stream_that_cannot_be_read_for_certain_is_refused_with_what_to_write(tmp_path, reply, http, advice):
    (result,) = attempts(tmp_path, {"a": reply}, **http).values()
    assert (result.outcome, result.agent_response) == ("broken", None)
    assert advice in result.errors[0]


def test_a_path_reads_each_chunk_of_any_other_stream(tmp_path):
    replies = {
        "events": events(("ping", "1"), *PIECES, typed("tool_result", error="not found")),
        "lines": lines(*PIECES),
        "closed after its end": events(*PIECES, ("done", ""), ending="closed"),
        "no last blank line": Streamed(": hello\n\n" + events(*PIECES).text.rstrip()),
    }
    results = attempts(tmp_path, replies, response="delta.text")
    assert {result.outcome for result in results.values()} == {"passed"}
    plain = {"text": events("Sor", "ry", " é", "[DONE]"), "strings": events('"Sor"', '"ry \\u00e9"')}
    assert {result.outcome for result in attempts(tmp_path, plain, response="$").values()} == {"passed"}
    (text,) = attempts(tmp_path, {"a": Streamed("Sorry é", "text/plain")}).values()
    assert (text.outcome, text.first_token_ms is None) == ("passed", False)


def test_a_word_of_the_answer_does_not_end_a_stream(tmp_path):
    words = ["Well ", "done", ",", " done", " and ", "close", " close"]
    replies = {
        "named": events(*words, ("done", "")),
        "bare": events(*words, "done"),
        "strings": events(*(f'"{word}"' for word in words), {"done": True}),
    }
    results = [*attempts(tmp_path, replies, response="$", stream={"end": "done"}).values()]
    results += attempts(tmp_path, {"a": events(*words)}, response="$", stream={"end": "close"}).values()
    assert [result.agent_response for result in results] == ["".join(words)] * 4


def test_text_or_json_lines_are_read_under_the_content_type_of_events(tmp_path):
    replies = {
        "lines": lines(*PIECES, content_type="text/event-stream"),
        "carriage returns": Streamed(events(*PIECES).text.replace("\n", "")),
    }
    results = [*attempts(tmp_path, replies, response="delta.text").values()]
    results += attempts(tmp_path, {"a": Streamed("Sorry é")}).values()
    assert [(result.outcome, result.first_token_ms is None) for result in results] == [("passed", False)] * 3


def test_options_choose_the_events_and_the_end_and_other_parts_are_gathered(tmp_path):
    reply = events(
        typed("status", text="Searching", docs=["d1"]),
        typed("tool", call={"name": "refund"}, docs=["d2"]),
        *(typed("token", text=text) for text in ("Sor", "Sorry \ud83d", "Sorry é")),
        {"final": True, "usage": USAGE},
        ending="held",
    )
    paths = {"text": "text", "tool_calls": "call", "context": "docs", "usage": "usage"}
    stream = {"event": "token", "end": "final", "cumulative": True}
    (result,) = attempts(tmp_path, {"a": reply}, response=paths, stream=stream).values()
    assert (result.outcome, result.tool_calls, result.retrieval_context) == ("passed", ["refund"], ["d1", "d2"])
    assert result.token_usage.total_tokens == 10


def test_a_call_that_a_stream_refused_or_holds_for_approval_did_not_run(tmp_path):
    asked = [typed("start"), typed("tool-input-available", input={}, **REFUND)]
    held = [*asked, typed("tool-approval-request", toolCallId="c", approvalId="a")]
    ag_ui = KNOWN["ag-ui"][:-1]
    streams = {
        "held": [*held, typed("finish")],
        "denied": [*held, typed("tool-output-denied", toolCallId="c"), typed("finish")],
        "invalid": [typed("start-step"), typed("tool-input-error", errorText="No id.", **REFUND), typed("finish")],
        "interrupted": [*ag_ui, typed("RUN_FINISHED", outcome=typed("interrupt"))],
        "approved": [*held, typed("tool-output-available", output=1, **REFUND), typed("finish")],
        "finished": [*ag_ui, typed("RUN_FINISHED", outcome=typed("success"))],
    }
    results = attempts(tmp_path, {name: events(*data) for name, data in streams.items()})
    assert [name for name in streams if results[name].tool_invocations[0].ran] == ["approved", "finished"]


def test_each_reply_of_an_agents_stream_has_its_own_calls_and_tokens_and_must_end(tmp_path):
    def chat_reply(tool):
        call = {"index": 0, "id": "call_0", "function": {"name": tool, "arguments": '{"id": 7}'}}
        return [chunk(tool_calls=[call]), chunk("tool_calls"), KNOWN["chat"][-1]]

    twice = {name: events(*KNOWN[name] * 2) for name in ("responses", "anthropic")}
    twice |= {"chat": events(*chat_reply("find"), *chat_reply("refund")), "ollama": lines(*OLLAMA * 2)}
    cut = {f"cut {name}": events(*(KNOWN[name] * 2)[:-1]) for name in ("responses", "ai sdk", "ag-ui")}
    cut["cut ollama"] = lines(*(OLLAMA * 2)[:-1])
    results = attempts(tmp_path, twice | cut)
    assert [results[name].token_usage.total_tokens for name in twice] == [20] * 4
    assert [call.name for call in results["chat"].tool_invocations] == ["find", "refund"]
    assert [name for name in cut if "cut off" not in str(results[name].errors)] == []


def test_running_totals_of_one_reply_are_not_added_up(tmp_path):
    chunks = [chunk("stop", content=text) | {"id": "one", "usage": USAGE} for text in ("Sor", "ry é")]
    assert attempts(tmp_path, {"a": events(*chunks)})["a"].token_usage.total_tokens == 10


def test_a_returned_message_that_is_a_frameworks_refusal_is_a_call_that_did_not_run(tmp_path):
    refusal = chunk(role="tool", tool_call_id="0", content="Error: refund is not a valid tool, try one of [find].")
    stream = events(called("{}", name="refund"), refusal, chunk("stop", content="Sorry é"))
    assert not attempts(tmp_path, {"a": stream})["a"].tool_invocations[0].ran


def test_a_chunk_whose_text_is_no_string_is_refused_with_the_chunk(tmp_path):
    results = attempts(tmp_path, {"parts": events(chunk(content=[typed("text", text="Sorry é")]), chunk("stop"))})
    assert "is not in OpenAI's chat format" in results["parts"].errors[0]


def test_json_lines_may_be_the_answer_itself(tmp_path):
    reply = lines({"a": 1}, {"a": 2}, content_type="text/plain")
    assert attempts(tmp_path, {"a": reply}, stream=False)["a"].agent_response == reply.text
