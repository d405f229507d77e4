"""Through the real command: what is sent to each provider, and how its faults are met."""

import json
from collections.abc import Iterator
from itertools import product

import pytest
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from PIL import Image
from pydantic import TypeAdapter
from yarl import URL

from holodeck.config.schema.model import Model
from holodeck.errors import ConfigError
from holodeck.models.prices import pricer_for
from holodeck.models.proxies import proxy_for
from holodeck.runs.results import TokenUsage
from tests.support import model_server
from tests.support.model_server import ModelServer
from tests.support.project import case

HELLO = case("hello", "SAY hi", "hi")
OPENAI = {"provider": "openai", "api_key": "key-of-the-test"}
ANTHROPIC = {"provider": "anthropic", "api_key": "key-of-the-test"}
RESPONSES_KEYS = {"model", "instructions", "input", "store", "include"}
EVERY_FORMAT = pytest.mark.parametrize("account", [OPENAI, {}, ANTHROPIC], ids=["responses", "chat", "messages"])


def drain(value):
    """The SDK's types check their lists only as they are read."""
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | Iterator) else ():
        drain(item)


@pytest.mark.parametrize(
    ("account", "path", "keys"),
    [
        (OPENAI, "/responses", RESPONSES_KEYS),
        ({**OPENAI, "provider": "azure_openai"}, "/openai/v1/responses", RESPONSES_KEYS),
        (ANTHROPIC, "/v1/messages", {"model", "system", "messages", "max_tokens"}),
        ({"provider": "ollama"}, "/api/chat", {"model", "messages", "stream", "truncate", "shift", "options"}),
        ({**OPENAI, "provider": "gemini"}, "/chat/completions", {"model", "messages"}),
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
        (ANTHROPIC, MessageCreateParamsNonStreaming, "max_tokens"),
    ],
)
def test_requests_fit_the_sdks_own_types(project, model, account, sdk_type, limit):
    tool = project.function_tool("echo", "def echo(text: str, tags: list[str] | None = None): return text")
    turns = [
        {"input": 'CALL echo {"text": "{}"}', "expected_tools": ["echo"]},
        {"input": "SAY {}", "files": [{"type": "image", "path": "a.png"}]},
    ]
    Image.new("RGB", (2, 2)).save(project.folder / "a.png")
    settings = {**account, "temperature": 0, "top_p": 0.5, "max_tokens": 7}
    more = {
        "tools": [tool],
        "response_format": {"type": "object", "properties": {"a": {"type": "string"}}},
        "openai": {"effort": "low"},
        "claude": {"effort": "low"},
    }
    project.agent({"name": "talk", "turns": turns}, metrics=None, model=settings, **more)
    assert project.run("test").code == 0
    assert len(model.requests) == 3
    adapter = TypeAdapter(sdk_type)
    for request in model.requests:
        body = request.body
        assert (body["temperature"], body["top_p"], body[limit]) == (0, 0.5, 7)
        if account is ANTHROPIC:  # Its type has dropped these two, which older models still take.
            del body["temperature"], body["top_p"]
        drain(adapter.validate_python(body, extra="forbid"))
    assert "iVBORw0KGgo" in json.dumps(model.requests[-1].body)


@pytest.mark.parametrize("asked", ["SAY hi", "CALL f {}", "CUT", "REFUSE"])
def test_the_scripted_replies_fit_the_sdks_own_types(asked):
    said = model_server.script(asked, None)
    assert ChatCompletion.model_validate(model_server.write_chat(said, {"model": "m"})).choices
    assert Message.model_validate(model_server.write_messages(said, {"thinking": {}})).content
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


def test_openai_gets_the_headers_that_its_sdk_would_send(project, model):
    project.agent(HELLO, model={"provider": "openai", "api_key": "the-key"})
    custom = "X-Gateway: a:b\nno header\nauthorization: other"
    variables = {"OPENAI_ORG_ID": "org", "OPENAI_PROJECT_ID": "project", "OPENAI_CUSTOM_HEADERS": custom}
    assert project.run("test", env=variables).code == 0
    expected = {"openai-organization": "org", "openai-project": "project", "x-gateway": "a:b"}
    assert model.requests[0].headers.items() >= (expected | {"authorization": "Bearer the-key"}).items()


def test_a_password_in_the_endpoint_takes_the_place_of_the_key(project, model):
    project.agent(HELLO, model={"endpoint": model.url.replace("//", "//me:word@"), "api_key": "the-key"})
    assert project.run("test").code == 0
    assert model.requests[0].headers["authorization"] == "Basic bWU6d29yZA=="


def test_the_key_does_not_follow_a_redirect_to_another_server(project, model):
    with ModelServer() as other:
        moved = ["/moved/chat/completions", f"{other.url}/chat/completions"]
        model.faults = [{"status": 307, "headers": {"Location": place}} for place in moved]
        project.agent(HELLO, model={"api_key": "the-key"})
        assert project.run("test").code == 0
    assert ["authorization" in each.headers for each in model.requests + other.requests] == [True, True, False]


def test_a_model_is_reached_through_the_proxy(project, model):
    with ModelServer() as proxy:
        project.agent(HELLO)
        variables = {"http_proxy": proxy.origin.replace("//", "//me:word@"), "no_proxy": "intranet"}
        assert project.run("test", env=variables).code == 0
    (request,) = proxy.requests
    assert (request.headers["proxy-authorization"], model.requests) == ("Basic bWU6d29yZA==", [])


@pytest.mark.parametrize(
    ("address", "no_proxy", "is_direct"),
    [
        ("https://api.corp.test/v1", "", False),
        ("https://api.corp.test/v1", "other, *", True),
        ("https://api.corp.test/v1", "CORP.test", True),
        ("https://api.corp.test/v1", ".corp.test", True),
        ("https://api.corp.test/v1", "*.corp.test", True),
        ("https://corp.test/v1", ".corp.test", False),
        ("https://mycorp.test/v1", "corp.test,[,a:b", False),
        ("https://corp.test/v1", "http://corp.test", False),
        ("http://corp.test:8000/v1", "corp.test:8000", True),
        ("http://corp.test:8000/v1", "corp.test:9000", False),
        ("http://10.1.2.3:8000/v1", "10.0.0.0/8", True),
        ("http://10.1.2.3:8000/v1", "10.1.2.3:8000", True),
        ("http://11.1.2.3:8000/v1", "10.0.0.0/8,::1", False),
        ("http://[::1]:8000/v1", "::1", True),
    ],
)
def test_no_proxy_names_the_addresses_that_are_reached_directly(monkeypatch, address, no_proxy, is_direct):
    monkeypatch.setattr("os.environ", {"ALL_PROXY": "proxy.test:3128", "NO_PROXY": no_proxy})
    assert proxy_for(URL(address)) == (None if is_direct else "http://proxy.test:3128")


@pytest.mark.parametrize("proxy", ["socks5://proxy.test:1080", "me:word@proxy.test:port"])
def test_a_proxy_that_cannot_be_used_is_refused(monkeypatch, proxy):
    monkeypatch.setattr("os.environ", {"ALL_PROXY": proxy})
    with pytest.raises(ConfigError, match="ALL_PROXY must be an HTTP proxy"):
        proxy_for(URL("https://corp.test/v1"))


def test_a_missing_key_is_found_before_any_call(project, model):
    project.agent(HELLO, model={"provider": "openai"})
    done = project.run("test")
    assert (done.code, model.requests) == (2, [])
    assert "agent.yaml:2: model: provider openai needs a key. Set OPENAI_API_KEY" in done.err


@EVERY_FORMAT
def test_what_the_model_does_is_scored_and_flagged_but_never_broken(project, account):
    cases = [case("cut", "CUT SAY hi", "hi"), case("refused", "REFUSE SAY no", "hi"), case("empty", "EMPTY", "hi")]
    project.agent(*cases, model=account)
    assert project.run("test").code == 1
    seen = {name: (r["outcome"], [f["name"] for f in r["flags"]]) for name, r in project.last_results().items()}
    assert seen == {"cut": ("passed", ["cut off"]), "refused": ("failed", ["refusal"]), "empty": ("failed", [])}


def refusing(message, **more):
    return {"status": 400, "text": json.dumps({"error": {"message": message, **more}})}


def test_a_setting_that_the_model_refuses_is_dropped_once_and_noted(project, model):
    model.faults = [
        refusing("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."),
        refusing("Unsupported value: 'temperature' does not support 0.2 with this model."),
    ]
    project.agent(HELLO, case("next", "SAY a", "a"), model={"temperature": 0.2, "max_tokens": 9})
    assert project.run("test", "-j", 1).code == 0
    assert [set(request.body) for request in model.requests[2:]] == [{"model", "messages", "max_completion_tokens"}] * 2
    assert project.last_run()["metadata"]["notes"] == ["small does not take temperature, so it was not sent."]


def test_a_known_reasoning_model_is_never_sent_a_temperature(project, model):
    project.agent(HELLO, model={**OPENAI, "name": "o3-mini", "temperature": 0})
    assert project.run("test").code == 0
    assert "temperature" not in model.requests[0].body


def test_a_value_out_of_range_is_reported_and_not_dropped(project, model):
    model.faults = [refusing("temperature: Input should be less than or equal to 1")]
    project.agent(HELLO, model={**ANTHROPIC, "temperature": 1.5})
    assert (project.run("test").code, len(model.requests)) == (3, 1)


def test_without_structured_output_the_schema_goes_into_the_prompt_and_is_still_checked(project, model):
    model.faults = [refusing("response_format json_schema is not supported by this model")]
    project.agent(case("a", "SAY {}"), metrics=None, response_format={"type": "object", "required": ["city"]})
    assert project.run("test").code == 1
    assert '"required": ["city"]' in model.requests[1].body["messages"][0]["content"]


def test_azures_filter_on_the_question_is_flagged_and_scored(project, model):
    model.faults = [refusing("The prompt was filtered.", code="content_filter")]
    project.agent(HELLO, model={**OPENAI, "provider": "azure_openai"})
    assert project.run("test").code == 1
    assert project.last_results()["hello"]["flags"][0]["name"] == "content filter"


def test_thinking_is_recorded_and_goes_back_signed(project, model):
    tool = project.function_tool("f", "def f(): return 'hi'")
    thinking = {"extended_thinking": {"enabled": True, "budget_tokens": 2000}}
    project.agent(
        case("a", "CALL f {}", "hi"),
        model={**ANTHROPIC, "max_tokens": 100, "temperature": 0},
        tools=[tool],
        claude=thinking,
    )
    assert project.run("test").code == 0
    body = model.requests[1].body
    adapter = TypeAdapter(MessageCreateParamsNonStreaming)
    drain(adapter.validate_python(body, extra="forbid"))
    assert (body["thinking"]["budget_tokens"], body["max_tokens"]) == (2000, 2100)
    assert body["messages"][1]["content"][0]["signature"] == "signed"
    result = project.last_results()["a"]
    assert [message["role"] for message in result["conversation"]] == [
        "user",
        "thinking",
        "tool",
        "thinking",
        "assistant",
    ]
    assert (result["token_usage"]["prompt_tokens"], result["token_usage"]["cache_read_tokens"]) == (40, 10)


@pytest.mark.parametrize(
    ("kind", "variables", "path", "header", "value"),
    [
        (None, {"ANTHROPIC_API_KEY": "k1"}, "/v1/messages", "authorization", "Bearer k1"),
        ("custom", {"ANTHROPIC_AUTH_TOKEN": "k2"}, "/v1/messages", "authorization", "Bearer k2"),
        ("oauth_token", {"CLAUDE_CODE_OAUTH_TOKEN": "k3"}, "/v1/messages", "authorization", "Bearer k3"),
        ("foundry", {"ANTHROPIC_FOUNDRY_API_KEY": "k4"}, "/v1/messages", "api-key", "k4"),
        (
            "bedrock",
            {
                "AWS_REGION": "eu-west-1",
                "AWS_ACCESS_KEY_ID": "k5",
                "AWS_SECRET_ACCESS_KEY": "s",
                "AWS_EC2_METADATA_DISABLED": "true",
            },
            "/model/small/invoke",
            "authorization",
            "AWS4-HMAC-SHA256 Credential=k5/",
        ),
    ],
)
def test_each_of_anthropics_auth_kinds_signs_its_requests(project, model, kind, variables, path, header, value):
    project.agent(HELLO, model={"provider": "anthropic", "auth_provider": kind})
    if kind != "foundry":  # With no key, that one would sign in with Entra ID.
        assert project.run("test").code == 2
    assert project.run("test", env={"ANTHROPIC_API_KEY": "for-anthropic-only", **variables}).code == 0
    (request,) = model.requests
    assert (request.path, request.headers[header][: len(value)]) == (path, value)
    assert "for-anthropic-only" not in str(request.headers)


def test_vertex_names_the_project_and_region(project, model):
    project.agent(HELLO, model={**ANTHROPIC, "auth_provider": "vertex"})
    assert project.run("test", env={"CLOUD_ML_REGION": "r", "GOOGLE_CLOUD_PROJECT": "p"}).code == 0
    assert model.requests[0].path == "/v1/projects/p/locations/r/publishers/anthropic/models/small:rawPredict"


def test_entra_signs_in_through_the_azure_sdk(project, model):
    token = json.dumps({"accessToken": "from-az", "expires_on": 4102444800})
    project.write("bin/az", f"#!/bin/sh\necho '{token}'").chmod(0o755)
    project.agent(HELLO, model={"provider": "azure_openai", "auth_provider": "entra"})
    only_the_cli = {"AZURE_TOKEN_CREDENTIALS": "AzureCliCredential", "PATH": f"{project.folder / 'bin'}:/usr/bin:/bin"}
    assert project.run("test", env=only_the_cli).code == 0
    assert model.requests[0].headers["authorization"] == "Bearer from-az"


def test_cost_comes_from_the_price_list_or_the_agent_and_is_otherwise_unknown(project):
    def cost(**more):
        project.agent(HELLO, **more)
        out = project.run("test").out
        return project.last_run()["report"]["summary"]["cost"], out

    assert cost(model={**OPENAI, "name": "gpt-4o-mini"})[0] == pytest.approx((20 * 0.15 + 10 * 0.6) / 1e6)
    assert cost(model=ANTHROPIC, price={"input": 2, "output": 5, "cached_input": 1})[0] == pytest.approx(85e-6)
    unknown, out = cost()
    assert unknown is None
    assert "Cost unknown" in out


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_every_listed_model_costs_what_the_price_list_says(provider):
    (seller,) = [each for each in get_snapshot().providers if each.id == provider]
    pricers = {each.id: pricer_for(Model(provider=provider, name=each.id)) for each in seller.models}
    pricers = {name: pricer for name, pricer in pricers.items() if pricer}
    assert len(pricers) > 10
    for (name, pricer), size in product(pricers.items(), (1_003, 900_001)):
        usage = Usage(input_tokens=size, output_tokens=77, cache_read_tokens=300, cache_write_tokens=50)
        expected = float(calc_price(usage, name, provider_id=provider).total_price)
        assert (name, pricer(TokenUsage.of(size, 77, 300, 50))) == (name, pytest.approx(expected, rel=1e-12))


def test_a_limit_on_cost_needs_a_price_and_counts_every_call(project, model):
    price, cheap = {"input": 100, "output": 100}, [{"metric": "max_cost", "value": 0.005}]
    tool = project.function_tool("f", "def f(): ...")
    cases = [HELLO, case("two calls", "CALL f {}")]
    project.agent(*cases, metrics=cheap, tools=[tool])
    assert (project.run("test").code, model.requests) == (2, [])
    project.agent(*cases, metrics=cheap, tools=[tool], price=price)
    project.run("test")
    assert project.outcomes() == {"hello": "passed", "two calls": "failed"}
    project.agent(*cases, tools=[tool], price=price, openai={"max_budget_usd": 0.005})
    project.run("test")
    assert project.outcomes() == {"hello": "passed", "two calls": "broken"}
