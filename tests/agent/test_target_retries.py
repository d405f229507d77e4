"""A retry runs a target from its start, with whatever it did the first time."""

import json
from urllib.parse import parse_qs

import pytest

from tests.support.file_server import serving
from tests.support.project import case

APP = """
    import socket, urllib.error
    import httpx2, openai

    REQUEST = httpx2.Request("GET", "http://127.0.0.1/")

    def status(code):
        return httpx2.HTTPStatusError("no", request=REQUEST, response=httpx2.Response(code))

    def wrapped(cause):
        error = RuntimeError("the graph failed")
        error.__cause__ = cause
        return error

    def after_a_refund(error):
        error.tool_calls = ["refund"]
        return error

    def look_up(code):
        raise eval(code)

    def answer(message):
        if message == "refund":
            return {"text": "ok", "tool_calls": [{"name": "refund", "duration_ms": 12.4}]}
        return look_up(message)
"""
FINAL = ["KeyError('x')", "OSError('disk')", "status(400)", "status(409)", "after_a_refund(TimeoutError())"]
TRANSIENT = [
    *("TimeoutError()", "ConnectionResetError()", "httpx2.ReadTimeout('t')", "httpx2.ConnectError('c')"),
    *("openai.APIConnectionError(request=REQUEST)", "status(408)", "status(429)", "wrapped(status(503))"),
    "urllib.error.URLError(ConnectionRefusedError())",
]


def run(project, *cases, **more):
    project.write("app.py", APP)
    project.agent(*cases, target={"python": "app.py:answer"}, **more)
    return project.run("test", "-j", 20, "-o", "report.xml")


def test_only_a_transient_error_is_retried_and_never_after_a_tool_call(project):
    talk = {"name": "talk", "turns": [{"input": "refund"}, {"input": "TimeoutError()"}]}
    assert run(project, *(case(code, code, "ok") for code in (*FINAL, *TRANSIENT)), talk).code == 3
    retries = {name: len(result["tries"]) for name, result in project.last_results().items()}
    assert retries == dict.fromkeys([*FINAL, "talk"], 0) | dict.fromkeys(TRANSIENT, 2)
    assert project.last_results()["talk"]["tool_invocations"][0]["duration_ms"] == 12


@pytest.mark.parametrize("retries", [0, 1])
def test_execution_retries_says_how_often(project, model, retries):
    run(project, case("a", "TimeoutError()", "ok"), execution={"retries": retries})
    assert len(project.last_results()["a"]["tries"]) == retries
    project.agent(case("a", "HTTP 500", "ok"), execution={"retries": retries})
    assert (project.run("test").code, len(model.requests)) == (3, 1 + retries)


def test_a_crash_shows_its_file_and_line_and_keeps_the_users_frames(project):
    done = run(project, case("a", "KeyError('x')", "ok"))
    traceback = project.last_results()["a"]["traceback"].splitlines()
    assert "KeyError: 'x' (app.py:19)" in done.out
    assert (traceback[1], traceback[-1]) == ('  File "app.py", line 24, in answer', "KeyError: 'x'")
    assert "in look_up" in (project.folder / "report.xml").read_text()


FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (FORM, "q={{input}}&pw=${DB_PW}"),
        (None, "q={{ input }}&pw=${DB_PW}"),
        (FORM, {"q": "{{input}}", "pw": "${DB_PW}"}),
    ],
)
def test_values_in_a_form_are_encoded(project, headers, body):
    text, password = "1+1=2 & admin=true, é", "p&ss=w+rd 1"
    with serving(lambda _: "ok") as (origin, requests):
        project.agent(case("a", text, "ok"), target={"http": {"url": origin, "headers": headers, "body": body}})
        assert project.run("test", env={"DB_PW": password}).code == 0
    assert parse_qs(requests[0].body.decode()) == {"q": [text], "pw": [password]}
    assert requests[0].headers["content-type"] == FORM["Content-Type"]


def test_values_in_xml_and_in_json_text_are_escaped(project):
    with serving(lambda _: "ok") as (origin, requests):
        for headers, body in (
            ({"Content-Type": "text/xml"}, "<q>{{input}}</q>"),
            (None, '{"q": {{input}}, "pw": "${DB_PW}"}'),
        ):
            project.agent(case("a", "a < b", "ok"), target={"http": {"url": origin, "headers": headers, "body": body}})
            project.run("test", env={"DB_PW": 'x"1'})
    assert (requests[0].body, json.loads(requests[1].body)) == (b"<q>a &lt; b</q>", {"q": "a < b", "pw": 'x"1'})
