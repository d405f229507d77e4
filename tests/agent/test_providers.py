"""Through the real command: what is sent to each provider, and how its faults are met."""

import json
from collections.abc import Iterator
from email.utils import formatdate
from itertools import pairwise

import pytest
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

from holodeck.agent.retries import http_error
from tests.support import model_server
from tests.support.project import case, free_port

HELLO = case("hello", "SAY hi", "hi")
OPENAI = {"provider": "openai", "api_key": "key-of-the-test"}
BOTH_FORMATS = pytest.mark.parametrize("account", [OPENAI, {}], ids=["responses", "chat"])


def drain(value):
    """The SDK's types check their lists only as they are read."""
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | Iterator) else ():
        drain(item)


@pytest.mark.parametrize(
    ("account", "path", "keys"),
    [
        (OPENAI, "/responses", {"model", "instructions", "input"}),
        ({**OPENAI, "provider": "azure_openai"}, "/openai/v1/responses", {"model", "instructions", "input"}),
        ({"provider": "ollama"}, "/v1/chat/completions", {"model", "messages"}),
        ({"provider": "openai_compatible"}, "/chat/completions", {"model", "messages"}),
    ],
)
def test_only_what_the_user_set_is_sent(project, model, account, path, keys):
    project.agent(HELLO, model={**account, "endpoint": model.origin})
    assert project.run("test").code == 0
    (request,) = model.requests
    assert (request.path, set(request.body), request.headers["content-type"]) == (path, keys, "application/json")


@pytest.mark.parametrize(
    ("account", "sdk_type", "limit"),
    [
        (OPENAI, ResponseCreateParamsNonStreaming, "max_output_tokens"),
        ({}, CompletionCreateParamsNonStreaming, "max_tokens"),
    ],
)
def test_requests_fit_the_sdks_own_types(project, model, account, sdk_type, limit):
    tool = project.function_tool("echo", "def echo(text: str, tags: list[str] | None = None): return text")
    turns = [{"input": 'CALL echo {"text": "{}"}', "expected_tools": ["echo"]}, {"input": "SAY {}"}]
    settings = {**account, "temperature": 0, "top_p": 0.5, "max_tokens": 7}
    more = {"tools": [tool], "response_format": {"type": "object"}, "openai": {"effort": "low"}}
    project.agent({"name": "talk", "turns": turns}, metrics=None, model=settings, **more)
    assert project.run("test").code == 0
    assert len(model.requests) == 3
    adapter = TypeAdapter(sdk_type)
    for request in model.requests:
        drain(adapter.validate_python(request.body, extra="forbid"))
        assert (request.body["temperature"], request.body["top_p"], request.body[limit]) == (0, 0.5, 7)


@pytest.mark.parametrize("asked", ["SAY hi", "CALL f {}", "CUT", "REFUSE"])
def test_the_scripted_replies_fit_the_sdks_own_types(asked):
    said = model_server.script(asked, None)
    assert ChatCompletion.model_validate(model_server.write_chat(said, {"model": "m"})).choices
    assert Response.model_validate(model_server.write_responses(said, {"model": "m"})).output


def test_openai_takes_its_key_and_address_from_dotenv(project, model):
    project.write(".env", f"OPENAI_API_KEY=from-the-dotenv\nOPENAI_BASE_URL={model.url}")
    project.agent(HELLO, model={"provider": "openai", "endpoint": None})
    assert project.run("test").code == 0
    assert model.requests[0].headers["authorization"] == "Bearer from-the-dotenv"


def test_azure_gets_its_own_key_and_the_api_version(project, model):
    project.agent(
        HELLO, model={"provider": "azure_openai", "endpoint": f"{model.origin}/openai/v1/", "api_version": "preview"}
    )
    assert project.run("test", env={"AZURE_OPENAI_API_KEY": "azure-key"}).code == 0
    (request,) = model.requests
    assert (request.path, request.query) == ("/openai/v1/responses", {"api-version": "preview"})
    assert request.headers["authorization"] == "Bearer azure-key"


def test_openais_credentials_never_go_to_another_server(project, model):
    project.agent(HELLO)
    names = ["OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"]
    variables = dict.fromkeys(names, "private") | {"OPENAI_CUSTOM_HEADERS": "X-Gateway: private"}
    assert project.run("test", env=variables).code == 0
    assert "private" not in str(model.requests[0].headers)
    assert "authorization" not in model.requests[0].headers


def test_a_missing_key_is_found_before_any_call(project, model):
    project.agent(HELLO, model={"provider": "openai"})
    done = project.run("test")
    assert (done.code, model.requests) == (2, [])
    assert "agent.yaml:2: model: provider openai needs a key. Set OPENAI_API_KEY" in done.err


@BOTH_FORMATS
def test_what_the_model_does_is_scored_and_flagged_but_never_broken(project, account):
    cases = [case("cut", "CUT SAY hi", "hi"), case("refused", "REFUSE SAY no", "hi"), case("empty", "EMPTY", "hi")]
    project.agent(*cases, model=account)
    assert project.run("test").code == 1
    seen = {name: (r["outcome"], [f["name"] for f in r["flags"]]) for name, r in project.last_results().items()}
    assert seen == {"cut": ("passed", ["cut off"]), "refused": ("failed", ["refusal"]), "empty": ("failed", [])}


def test_retry_after_is_waited_out_and_is_not_the_agents_time(project, model):
    model.faults = [{"status": 429, "headers": {"Retry-After": "1.2"}, "text": "slow down"}]
    project.agent(HELLO)
    assert project.run("test").code == 0
    ((first, second),) = pairwise(model.requests)
    assert second.time - first.time >= 1.2
    result = project.last_results()["hello"]
    assert [earlier["error"] for earlier in result["tries"]] == ["HTTP 429: slow down"]
    assert result["execution_time_ms"] - result["answer_time_ms"] >= 1200


def test_retry_after_may_be_a_date_or_milliseconds():
    assert http_error(429, {"retry-after": formatdate(4e9, usegmt=True)}, "").retry_after > 1e9
    assert http_error(429, {"retry-after-ms": "1500", "retry-after": "9"}, "").retry_after == 1.5
    assert http_error(429, {"retry-after": "soon"}, "").retry_after is None


@pytest.mark.parametrize(
    ("fault", "calls", "error"),
    [
        ({"status": 503, "text": "<html><h1>Bad gateway</h1></html>"}, 3, "HTTP 503: Bad gateway"),
        ({"status": 401, "text": json.dumps({"error": {"message": "wrong key"}})}, 1, "HTTP 401: wrong key"),
        ({"status": 429, "headers": {"Retry-After": "3600"}, "text": "quota"}, 1, "asks to wait 3,600 s"),
        ({"text": "<html>Sign in</html>", "content_type": "text/html"}, 3, "the reply is not JSON"),
        ({"text": '{"choices": []}'}, 3, "the reply holds no answer"),
        ({"text": '{"error": {"message": "overloaded"}}'}, 3, "overloaded"),
        ("reset", 3, "no reply from"),
    ],
)
def test_a_providers_fault_breaks_the_attempt_after_bounded_tries(project, model, fault, calls, error):
    model.faults = [fault] * 5
    project.agent(HELLO)
    assert project.run("test").code == 3
    result = project.last_results()["hello"]
    assert (result["outcome"], result["metric_results"], len(model.requests)) == ("broken", [], calls)
    assert error in result["errors"][0]


def test_a_silent_server_times_out_without_holding_up_other_cases(project):
    project.agent(case("slow", "SLEEP 60", "x"), HELLO)
    assert project.run("test", "--timeout", "1").code == 3
    assert project.outcomes() == {"slow": "broken", "hello": "passed"}
    assert project.last_results()["slow"]["errors"][0].startswith("Agent invocation timeout")


def test_an_outage_is_reported_once_with_the_address(project):
    endpoint = f"http://127.0.0.1:{free_port()}/v1"
    project.agent(*(case(f"c{n}", "hi", "hi") for n in range(5)), model={"endpoint": endpoint})
    done = project.run("test")
    assert (done.code, done.out.count(f"no reply from {endpoint}")) == (3, 1)
