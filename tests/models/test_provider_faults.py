"""Through the real command: a provider that fails, in each wire format."""

import gzip
import json
import resource
from email.utils import formatdate
from itertools import pairwise

import pytest

from holodeck.models.http_errors import as_setup_error, http_error
from holodeck.models.http_replies import MAX_REPLY_BYTES, error_text
from holodeck.models.messages import SetupError
from tests.agent.test_targets import target_agent
from tests.models.test_providers import ANTHROPIC, EVERY_FORMAT, HELLO, OPENAI
from tests.support.model_server import ModelServer
from tests.support.project import case, free_port

MANY = [case(f"c{n}", "SAY a", "a") for n in range(40)]


def refusal(status, message, headers=None, **more):
    return {"status": status, "headers": headers, "text": json.dumps({"error": {"message": message, **more}})}


def times_of(model, asked):
    return [request.time for request in model.requests if f'"{asked}"' in json.dumps(request.body)]


def with_little_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


def half_an_answer(reply):
    """Each format's way to say so. Messages has none but an error."""
    if "choices" in reply:
        reply["choices"][0]["finish_reason"] = "error"
    else:
        reply |= {"status": "cancelled"} if "output" in reply else {"content": None}


LASTING = {
    "too long a wait": (refusal(503, "down", {"Retry-After": "3600"}), 1, "asks to wait 3,600 s"),
    "never fits": (
        refusal(429, "Request too large for m on tokens per min (TPM): Limit 30000"),
        1,
        "Request too large",
    ),
    "overloaded": (refusal(529, "overloaded"), 3, "HTTP 529: overloaded"),
    "told not to retry": (refusal(500, "no use", {"x-should-retry": "false"}), 1, "HTTP 500: no use"),
    "bad request": (refusal(413, "too long"), 1, "HTTP 413: too long"),
    "proxy down": ({"status": 503, "text": "<style>h1 {}</style><h1>Bad gateway</h1>"}, 3, "HTTP 503: Bad gateway"),
    "proxy sign-in": ({"text": "<html>Sign in</html>", "content_type": "text/html"}, 3, "not JSON; check the endpoint"),
    "no body": ({"text": ""}, 3, "It reads: (an empty reply)"),
    "no choices": ({"text": '{"choices": [], "output": []}'}, 3, "the reply holds no answer"),
    "no object": ({"text": "null"}, 3, "the reply holds no answer"),
    "error as 200": (refusal(200, "overloaded"), 3, "overloaded"),
    "refusal as 200": (refusal(200, "too long", code=413), 1, "HTTP 413: too long"),
    "half an answer": (half_an_answer, 3, "the reply holds no answer"),
    **{name: (name, 3, "no reply from http://127.0.0.1") for name in ("reset", "reset in mid-reply", "not HTTP")},
    **{name: (name, 3, "timeout: no reply within 1 s") for name in ("silence", "silence in mid-reply")},
}


@EVERY_FORMAT
def test_a_fault_breaks_its_own_attempt_after_bounded_tries_and_one_that_passes_costs_only_time(
    project, model, account
):
    passing = {"retry after": refusal(503, "slow down", {"Retry-After": "1.2"}), "one reset": "reset in mid-reply"}
    model.scripts = {name: [fault] * 5 for name, (fault, *_) in LASTING.items()}
    model.scripts |= {name: [fault] for name, fault in passing.items()}
    project.agent(HELLO, *(case(name, name, name) for name in model.scripts), model=account)
    assert project.run("test", "-j", 32, "--timeout", 1).code == 3
    results = project.last_results()
    for name, (_, calls, error) in LASTING.items():
        result = results[name]
        assert (name, result["outcome"], result["metric_results"]) == (name, "broken", [])
        assert (name, len(times_of(model, name)), len(result["tries"])) == (name, calls, calls - 1)
        assert error in result["errors"][0]
    assert [results[name]["outcome"] for name in ("hello", *passing)] == ["passed"] * 3
    first, second = (after - before for before, after in pairwise(times_of(model, "overloaded")))
    assert (first >= 0.375, second >= 0.75) == (True, True)
    first, second = times_of(model, "retry after")
    waited = results["retry after"]
    assert second - first >= 1.2
    assert [earlier["error"] for earlier in waited["tries"]] == ["HTTP 503: slow down"]
    assert waited["execution_time_ms"] - waited["answer_time_ms"] >= 1200


def test_retry_after_may_be_a_date_or_milliseconds():
    assert http_error(429, {"retry-after": formatdate(4e9, usegmt=True)}, "").retry_after > 1e9
    assert http_error(429, {"retry-after-ms": "1500", "retry-after": "9"}, "").retry_after == 1.5
    assert http_error(429, {"retry-after": "soon"}, "").retry_after is None


OVERSIZED = {
    "endless": ({"endless": 200}, "larger than 64 MB"),
    "endless error": ({"endless": 500}, "larger than 64 MB"),
    "packed": (None, "larger than 64 MB"),
    "deep": ({"text": "[" * 129 + "]" * 129}, "nests more than 128 levels"),
    "very deep": ({"text": "[" * 10**6}, "nests more than 128 levels"),
    "deep error": ({"status": 413, "text": '{"error": ' * 900 + "1" + "}" * 900}, "nests too deeply"),
    "long error": ({"status": 413, "text": "no " * 7_000_000}, "no no …"),
}


@pytest.mark.parametrize("account", [OPENAI, ANTHROPIC, None], ids=["openai", "anthropic", "target"])
def test_a_reply_past_the_limits_is_refused_at_once_in_little_memory(project, model, account):
    model.scripts = {name: [fault] for name, (fault, _) in OVERSIZED.items()}
    packed = gzip.compress(bytes(MAX_REPLY_BYTES + 1), 1)
    model.scripts["packed"] = [{"body": packed, "headers": {"Content-Encoding": "gzip"}}]
    cases = [*(case(name, name, name) for name in OVERSIZED), case("5 MB", "five", "a")]
    model.scripts["five"] = [lambda reply: reply.update(json.loads(json.dumps(reply).replace("five", "5" * 5_000_000)))]
    if account:
        project.agent(*cases, model=account)
    else:
        body = {"model": "m", "messages": [{"role": "user", "content": "{{input}}"}]}
        http = {"url": f"{model.url}/chat/completions", "body": body, "response": "choices[0].message.content"}
        target_agent(project, {"http": http}, *cases)
    assert project.finish(project.start("test", preexec_fn=with_little_memory), timeout=60).code == 3
    results = project.last_results()
    assert len(model.requests) == len(cases)
    for name, (_, error) in OVERSIZED.items():
        assert error in results[name]["errors"][0]
        assert len(results[name]["errors"][0]) < 1100
    assert len(results["5 MB"]["agent_response"]) == 5_000_000


def cut_off(reply):
    if "choices" in reply:
        reply["choices"][0]["finish_reason"] = "length"
    elif "output" in reply:
        reply |= {"status": "incomplete", "incomplete_details": {"reason": "reasoning_deadline_exceeded"}}
    else:
        reply["stop_reason"] = "max_tokens"


@EVERY_FORMAT
def test_odd_calls_and_odd_text_lose_nothing(project, model, account):
    source = "def echo(text): return text\n"
    odd, kept = "a\ud83d b\0\x1b[2J\x7f\u2028", "a\ufffd b\0\x1b[2J\x7f\u2028"
    asked = {
        "odd": f"CALL echo {json.dumps({'text': odd})}",
        "unknown": "CALL other {}",
        "no object": "CALL echo [1]",
        "deep": 'CALL echo {"text": ' + "[" * 64 + "]" * 64 + "}",
        "deep enough": 'CALL echo {"text": ' + "[" * 63 + "]" * 63 + "}",
        "cut": 'CALL echo {"text": "half"}',
        "loop": 'LOOP echo {"text": "again"}',
        "bad counts": "counted",
        "raw": "raw",
    }
    model.scripts[asked["cut"]] = [cut_off]
    model.scripts["counted"] = [lambda reply: reply["usage"].update(completion_tokens="many", output_tokens=-1)]
    raw = b'"\x01\n\xf0\x9f"'  # Unescaped, and with half of a character's bytes.
    part = b'[{"type": "text", "text": %s}]' % raw
    body = b'{"choices": [{"message": {"content": %s}}], "output": [{"type": "message", "content": %s}], "content": %s}'
    model.scripts["raw"] = [{"body": body % (raw, part, part)}]
    limit = {"max_turns": 3}
    more = {"tools": [project.function_tool("echo", source)], "openai": limit, "claude": limit}
    project.agent(*(case(name, text) for name, text in asked.items()), metrics=None, model=account, **more)
    assert project.run("test").code == 1
    results = project.last_results()
    assert {name: result["agent_response"] for name, result in results.items()} == {
        "odd": kept,
        "unknown": "Error: there is no tool named 'other'; there are: echo",
        "no object": "Error: the arguments must be a JSON object, not: [1]",
        "deep": "Error: the arguments nest more than 64 levels deep",
        "deep enough": "[" * 63 + "]" * 63,
        "cut": 'Error: the call was cut off at the token limit, and was not run: {"text": "half"}',
        "loop": "",
        "bad counts": "counted",
        "raw": "\x01\n\ufffd",
    }
    assert results["odd"]["tool_invocations"][0]["args"] == {"text": kept}
    assert (results["loop"]["flags"][0]["name"], results["bad counts"]["token_usage"]) == ("loop limit", None)
    assert project.run("test", "list", "--json").json[0]["total"] == len(asked)


def test_the_calls_of_a_reply_that_anthropic_disowns_are_not_run(project, model):
    model.scripts["CALL f {}"] = [lambda reply: reply.update(stop_reason="schema_enforcement_failed")]
    more = {"tools": [project.function_tool("f", "def f(): ...")], "response_format": {"type": "object"}}
    project.agent(case("a", "CALL f {}"), metrics=None, model=ANTHROPIC, **more)
    assert project.run("test").code == 1
    assert project.last_results()["a"]["tool_calls"] == []


def test_a_redirect_is_followed_but_the_key_stays_with_its_own_server(project, model):
    with ModelServer() as other:
        moved = ["/moved/messages", f"{other.url}/messages"]
        model.faults = [{"status": 307, "headers": {"Location": place}} for place in moved]
        project.agent(HELLO, model={**ANTHROPIC, "auth_provider": "foundry"})
        assert project.run("test").code == 0
    assert [ANTHROPIC["api_key"] in str(each.headers) for each in model.requests + other.requests] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (401, {"error": {"message": "anything"}}, "Check the key"),
        (400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}], "Check the key"),
        (404, {"error": "model 'x' not found"}, "Check the name"),
        (400, {"error": {"message": "No.", "code": "model_not_found"}}, "Check the name"),
        (400, {"message": "The provided model identifier is invalid."}, "Check the name"),
        (400, {"error": {"message": "Your credit balance is too low."}}, "Check the credit"),
        (400, {"error": {"message": "This model's context is 8,192 tokens."}}, None),
        (429, {"error": {"message": "slow down"}}, None),
        (500, {"error": {"message": "model not found"}}, None),
    ],
)
def test_a_mistake_in_the_setup_is_told_from_one_requests_trouble(status, body, advice):
    error = as_setup_error(http_error(status, {}, error_text(body)), "it")
    assert (error.advice[: len(advice or "")] if isinstance(error, SetupError) else None) == advice


def assert_stopped_early(project, done, code, *words):
    assert 3 <= len(project.last_results()) <= 10
    assert not project.last_run()["metadata"]["complete"]
    assert (done.code, [(done.out + done.err).count(word) for word in words]) == (code, [1] * len(words))


@pytest.mark.parametrize(
    ("account", "fault", "advice"),
    [
        (OPENAI, refusal(401, "Incorrect key key-of-the-test"), "Check the key of the model small."),
        ({}, refusal(404, "no such model"), "Check the name and endpoint of the model small."),
        (ANTHROPIC, refusal(404, "model: small"), "Check the name and endpoint of the model small."),
    ],
)
def test_a_wrong_key_or_model_name_stops_the_run_with_one_message(project, model, account, fault, advice):
    model.faults = [fault] * 40
    project.agent(*MANY, model=account)
    done = project.run("test")
    assert_stopped_early(project, done, 3, f"HTTP {fault['status']}", advice)
    assert len(model.requests) <= 10
    assert "key-of-the-test" not in done.out + done.err


def test_a_judges_wrong_key_stops_the_run_and_keeps_the_answers(project, model):
    model.judge = lambda *_: 401
    project.agent(*MANY, metrics=[{"metric": "fluency"}])
    assert_stopped_early(project, project.run("test"), 4, "HTTP 401", "Check the key")
    assert {result["agent_response"] for result in project.last_results().values()} == {"a"}


def test_a_target_whose_sdk_has_a_wrong_key_stops_the_run(project, model):
    project.write(
        "app.py",
        f"""
        import openai
        client = openai.OpenAI(base_url="{model.url}", api_key="wrong")
        def answer(message): return client.post("/responses", body=dict(input="HTTP 401"), cast_to=bytes)
        """,
    )
    target_agent(project, {"python": "app.py:answer"}, *MANY)
    assert_stopped_early(project, project.run("test"), 3, "AuthenticationError", "Check the key")


def test_an_address_where_nothing_listens_stops_the_run(project):
    endpoint = f"http://127.0.0.1:{free_port()}/v1"
    project.agent(*MANY[:12], model={"endpoint": endpoint})
    assert_stopped_early(project, project.run("test"), 3, f"no reply from {endpoint}", "that the server is running")


def test_refusals_that_only_come_first_do_not_stop_the_run(project):
    refused = [case(f"refused {n}", "HTTP 403", "a") for n in range(6)]
    project.agent(case("slow", "SLEEP 0.5 SAY a", "a"), *refused, *MANY)
    assert project.run("test", "-j", 4).code == 3
    assert list(project.outcomes().values()) == ["passed"] + ["broken"] * 6 + ["passed"] * 40
