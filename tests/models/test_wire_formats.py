"""Through the real command: what each provider's API demands of a request."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.models.test_provider_faults import cut_off, refusal
from tests.models.test_providers import ANTHROPIC, HELLO, OPENAI
from tests.models.test_refusals import notes_of
from tests.support.project import case

CALL = "CALL f {}"
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Hm."}]}


def calling_agent(project, account):
    project.agent(case("a", CALL, "hi"), model=account, tools=[project.function_tool("f", "def f(): return 'hi'")])


def test_openai_stores_nothing_and_gets_its_reasoning_back_encrypted(project, model):
    encrypted = REASONING | {"encrypted_content": "gAAAA"}
    model.scripts[CALL] = [lambda reply: reply["output"].insert(0, encrypted)]
    calling_agent(project, {**OPENAI, "name": "gpt-6-luna"})
    assert project.run("test").code == 0
    for request in model.requests:
        assert (request.body["store"], request.body["include"]) == (False, ["reasoning.encrypted_content"])
        assert request.body["reasoning"] == {"summary": "auto"}
    assert model.requests[1].body["input"][1] == encrypted
    assert project.last_results()["a"]["conversation"][1]["content"] == "Hm."


def test_reasoning_that_cannot_go_back_is_left_out_with_the_ids_that_point_to_it(project, model):
    model.scripts[CALL] = [lambda reply: reply["output"].insert(0, REASONING)]
    calling_agent(project, OPENAI)
    assert project.run("test").code == 0
    _, call, _ = model.requests[1].body["input"]
    assert (call["type"], "id" in call) == ("function_call", False)


def test_a_reply_that_was_cut_off_in_its_reasoning_is_not_sent_back(project, model):
    def only_reasoning(reply):
        cut_off(reply)
        reply["output"] = [REASONING | {"encrypted_content": "gAAAA"}]

    model.scripts["one"] = [only_reasoning]
    project.agent({"name": "talk", "turns": [{"input": "one"}, {"input": "two"}]}, metrics=None, model=OPENAI)
    assert project.run("test").code == 1
    assert [item.get("role") for item in model.requests[1].body["input"]] == ["user", "user"]


THOUGHTS = {
    "reasoning_content": "",
    "reasoning": "Hm.",
    "reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}],
    "extra_content": {"google": {"thought_signature": "s"}},
}


@pytest.mark.parametrize("takes_it_back", [True, False])
def test_chat_completions_gets_its_reasoning_back_as_it_gave_it(project, model, takes_it_back):
    model.scripts[CALL] = [lambda reply: reply["choices"][0]["message"].update(THOUGHTS)]
    if not takes_it_back:
        model.gate = lambda body: refusal(422, "Extra inputs are forbidden") if "reasoning" in str(body) else None
    calling_agent(project, {})
    assert project.run("test").code == 0
    assert (THOUGHTS.items() <= model.requests[-1].body["messages"][2].items()) == takes_it_back


@pytest.mark.parametrize("account", [OPENAI, {}], ids=["responses", "chat"])
def test_reasoning_tokens_that_are_only_in_the_total_are_paid_for(project, model, account):
    model.scripts["SAY hi"] = [lambda reply: reply["usage"].update(total_tokens=2030)]
    project.agent(HELLO, model=account, price={"input": 1, "output": 10})
    assert project.run("test").code == 0
    result = project.last_results()["hello"]
    assert (result["token_usage"]["total_tokens"], result["cost"]) == (2030, pytest.approx(20_120e-6))


@pytest.mark.parametrize(
    "setting",
    [
        {"api_version": "2024-10-21"},
        {"endpoint": "ORIGIN/openai/deployments/small/chat/completions?api-version=2025-01-01-preview"},
        {"endpoint": "ORIGIN/openai/responses?api-version=2025-04-01-preview"},
    ],
)
def test_azure_is_sent_no_dated_api_version(project, model, setting):
    account = {**OPENAI, "provider": "azure_openai", "endpoint": "ORIGIN", **setting}
    project.agent(HELLO, model=account | {"endpoint": account["endpoint"].replace("ORIGIN", model.origin)})
    assert project.run("test").code == 0
    assert (model.requests[0].path, model.requests[0].query) == ("/openai/v1/responses", {})
    assert "no dated api-version" in notes_of(project)


@pytest.mark.parametrize(
    ("name", "is_first_version"),
    [
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", True),
        ("global.anthropic.claude-opus-4-6-v1", True),
        ("arn:aws:bedrock:eu-west-1:1:application-inference-profile/a", True),
        ("anthropic.claude-opus-5", False),
    ],
)
def test_bedrocks_arn_versioned_models_get_the_version_that_they_take(project, model, name, is_first_version):
    project.agent(HELLO, model={**ANTHROPIC, "auth_provider": "bedrock", "name": name})
    assert project.run("test", env={"AWS_REGION": "eu-west-1"}).code == 0
    assert (model.requests[0].body["anthropic_version"] == "bedrock-2023-05-31") == is_first_version


def test_anthropic_gets_a_map_in_the_prompt_and_not_as_an_object_with_no_keys(project, model):
    schema = {"type": "object", "additionalProperties": {"type": "number"}}
    project.agent(case("a", 'SAY {"a": "text"}'), metrics=None, model=ANTHROPIC, response_format=schema)
    assert project.run("test").code == 1
    (request,) = model.requests
    assert ("output_config" in request.body, json.dumps(schema) in request.body["system"]) == (False, True)
    assert "put in the prompt" in notes_of(project)


def test_gemini_has_its_key_its_prices_and_its_embeddings(project, model):
    project.agent(HELLO, model={"provider": "gemini", "name": "gemini-3.8-flash"}, metrics=[{"metric": "similarity"}])
    assert "Set GEMINI_API_KEY" in project.run("test").err
    assert project.run("test", env={"GEMINI_API_KEY": "for-gemini", "OPENAI_API_KEY": "other"}).code == 0
    assert {request.headers["authorization"] for request in model.requests} == {"Bearer for-gemini"}
    assert project.last_results()["hello"]["cost"] > 0


def test_a_certificate_that_is_not_trusted_names_the_variable_that_fixes_it(project):
    class Answer(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "hi"}}]}')

    key, certificate = project.folder / "key.pem", project.folder / "certificate.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run([*command, *subject], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Answer) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}/v1"
        http = {"url": url, "body": {"q": "{{input}}"}, "response": "choices[0].message.content"}
        for more in ({}, {"target": {"http": http}}):
            project.agent(HELLO, model={"endpoint": url}, **more)
            done = project.run("test")
            assert (done.code, "SSL_CERT_FILE" in done.out + done.err) == (3, True)
            assert project.run("test", env={"SSL_CERT_FILE": str(certificate)}).code == 0
        server.shutdown()


@pytest.mark.parametrize(
    "choice",
    [
        {"finish_reason": "content_filter: RECITATION", "message": {"content": "h"}},
        {"finish_reason": "content_filter: PROHIBITED_CONTENT"},
    ],
)
def test_geminis_filter_is_flagged(project, model, choice):
    model.faults = [{"text": json.dumps({"choices": [choice]})}]
    project.agent(HELLO, model={**OPENAI, "provider": "gemini"})
    assert project.run("test").code == 1
    assert project.last_results()["hello"]["flags"][0]["name"] == "content filter"
