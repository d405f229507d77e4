"""`target: {openai: URL}`."""

import json

import holodeck
from tests.support.file_server import serving
from tests.support.project import case
from tests.support.stream_server import events, streaming

KEY = "sk-Zq81xKp04LmN7tRwZq81xKp04LmN7tRw"


def completion(content="ok", finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 1000, "completion_tokens": 500, "prompt_tokens_details": {"cached_tokens": 400}}
    return json.dumps({"choices": [choice], "usage": usage})


def evaluate(tmp_path, target, *cases, **more):
    return holodeck.evaluate(name="a", folder=tmp_path, target={"openai": target}, cases=cases, **more).run


def test_one_line_sends_the_conversation_and_nothing_else(project):
    replies = iter([(429, {"Retry-After": "0"}, "slow down"), completion("first"), completion("second")])
    with serving(lambda _: next(replies)) as (origin, requests):
        talk = {"name": "a", "turns": [{"input": "one"}, {"input": "two", "ground_truth": "second"}]}
        project.write("agent.yaml", json.dumps({"name": "helper", "target": {"openai": origin}, "test_cases": [talk]}))
        assert project.run("test", env={"OPENAI_API_KEY": KEY}).code == 0
    assert (requests[2].path, requests[2].headers["authorization"]) == ("/v1/chat/completions", None)
    said = [("user", "one"), ("assistant", "first"), ("user", "two")]
    assert json.loads(requests[2].body) == {"messages": [{"role": role, "content": text} for role, text in said]}
    result = project.last_results()["a"]
    assert (result["token_usage"]["total_tokens"], result["token_usage"]["cache_read_tokens"]) == (3000, 800)
    assert (result["agent_response"], result["cost"]) == ("second", None)


def test_a_key_a_model_and_a_prompt_are_sent_when_they_are_given(project):
    with serving(lambda request: completion(request.headers["authorization"])) as (origin, requests):
        target = {"url": f"{origin}/api/", "model": "bot", "api_key": "${BOT}", "body": {"user": "{{who}}", "seed": 1}}
        project.agent(case("a", "q", vars={"who": "Ann"}), target={"openai": target}, metrics=None)
        project.run("test", "--param", "model=other", "--param", "temperature=0.5", env={"BOT": "a-plain-key-of-bot"})
    assert (requests[0].path, requests[0].headers["authorization"]) == (
        "/api/chat/completions",
        "Bearer a-plain-key-of-bot",
    )
    messages = [{"role": "system", "content": "Help."}, {"role": "user", "content": "q"}]
    expected = {"model": "other", "temperature": 0.5, "user": "Ann", "seed": 1, "messages": messages}
    assert json.loads(requests[0].body) == expected
    assert "a-plain-key" not in project.run_files()[0].read_text()
    assert project.last_run()["metadata"]["params"]["model"] == "other"


def test_calls_count_when_it_reports_them_and_half_a_reply_is_not_scored(tmp_path):
    call = {"id": "c", "type": "function", "function": {"name": "refund", "arguments": '{"id": 7}'}}
    replies = {
        "call": completion(None, "tool_calls", tool_calls=[call]),
        "unseen": completion(),
        "long": completion("o", "length"),
        "failed": completion("o", "error"),
        "other": '{"error": {"message": "no such route"}}',
    }
    cases = [case("call", "call", expected_tools=[{"name": "refund", "args": {"id": 7}}])]
    cases += [case(name, name, expected_tools=[]) for name in list(replies)[1:]]
    with serving(lambda request: replies[json.loads(request.body)["messages"][-1]["content"]]) as (origin, _):
        results = evaluate(tmp_path, origin, *cases).report.results
        offered = evaluate(tmp_path, {"url": origin, "body": {"tools": [{}]}}, cases[1]).report.results
    assert [result.status for result in results] == ["passed", "broken", "broken", "broken", "broken"]
    assert "cannot be checked" in results[1].errors[0]
    assert (results[2].flags[0].name, "no such route" in results[4].errors[0]) == ("cut off", True)
    assert offered[0].status == "passed"


def test_it_streams_on_request_and_is_priced(tmp_path):
    chunks = [{"choices": [{"delta": {"content": text}}]} for text in ("Sor", "ry")]
    reply = events(*chunks, {"choices": [], "usage": {"prompt_tokens": 10**6, "completion_tokens": 0}}, "[DONE]")
    with streaming(lambda _: reply) as (origin, bodies):
        target = {"url": f"{origin}/v1/chat/completions", "model": "bot", "stream": True}
        run = evaluate(tmp_path, target, case("a", "q"), price={"input": 2, "output": 0})
    (result,) = run.report.results
    assert (bodies[0]["stream"], bodies[0]["stream_options"]) == (True, {"include_usage": True})
    assert (result.agent_response, result.cost, result.first_token_ms is None) == ("Sorry", 2, False)
    assert run.metadata.params["model"] == "bot"
