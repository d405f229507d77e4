"""A secret that is a short word or number goes where it is an echo, and stays where it is only a word."""

import json

import pytest

import holodeck
from holodeck.redaction.scrubber import Scrubber, Secret
from tests.runner.test_references import ECHO, REPORTS, everything_written
from tests.support.file_server import serving
from tests.support.project import case

ORDINARY = "Step 1: the owl is true to 42 of its 3.42 friends, says admin of flight BA-737."


def run_with(project, monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    holodeck.evaluate(project.folder / "agent.yaml")
    return project.last_results()


@pytest.mark.parametrize("value", ["owl", "42", "737", "x7", "the", "1", "true", "admin"])
def test_a_short_secret_in_an_input_goes_from_its_echo_and_from_no_other_answer(project, monkeypatch, value):
    project.write("app.py", f"def answer(message): return {ORDINARY!r} if message == 'Talk.' else 'Got ' + message")
    cases = case("login", "Log me in with ${DOOR_PW} please", "${DOOR_PW}"), case("talk", "Talk.", "friends")
    project.agent(*cases, metrics=[{"metric": "contains"}], target=ECHO, model=None)
    results = run_with(project, monkeypatch, DOOR_PW=value)
    assert results["login"]["agent_response"] == "Got Log me in with *** please"
    assert f'"{value}"' not in results["login"]["metric_results"][0]["reasoning"]
    assert results["talk"]["agent_response"] == ORDINARY
    assert project.outcomes() == {"login": "passed", "talk": "passed"}


@pytest.mark.parametrize("value", ["owl", "42", "1"])
def test_a_short_secret_goes_from_the_echo_of_a_header_an_address_and_a_body(project, monkeypatch, value):
    def reply(request):
        parts = request.path, request.body.decode(), f"x-door: {request.headers['X-Door']}", ORDINARY
        return " | ".join(parts)

    with serving(reply) as (origin, _):
        body = {"q": "{{input}}", "word": "${DOOR_PW}", "login": "al:${DOOR_PW}"}
        http = {"url": origin + "/door/${DOOR_PW}/chat?w=${DOOR_PW}", "body": body, "headers": {"X-Door": "${DOOR_PW}"}}
        project.agent(case("a", "Hello"), metrics=None, target={"http": http}, model=None)
        answer = run_with(project, monkeypatch, DOOR_PW=value)["a"]["agent_response"]
    path, sent, header, ordinary = answer.split(" | ")
    assert (path, header, ordinary) == ("/door/***/chat?w=***", "x-door: ***", ORDINARY)
    assert sent.replace('"', "").replace(" ", "") == "{q:Hello,word:***,login:al:***}"


def test_an_attempt_that_was_sent_a_short_word_keeps_it_nowhere_and_keeps_its_verdict(project, model, own_home):
    choice = {"message": {"role": "assistant", "content": "I tried qux, and it worked."}, "finish_reason": "stop"}
    model.gate = lambda _: {"text": json.dumps({"choices": [choice]})}
    project.agent(case("login", "Use ${DOOR_PW}", "${DOOR_PW}"), metrics=[{"metric": "contains"}])
    env = {"DOOR_PW": "qux"}
    done = project.run("test", "--cache", *REPORTS, env=env)
    assert project.last_results()["login"]["agent_response"] == "I tried ***, and it worked."
    assert "tried qux" not in everything_written(project, own_home, done)
    project.run("test", "rescore", "latest", env=env)
    assert project.outcomes() == {"login": "passed"}


def test_a_short_number_is_no_part_of_a_time_or_a_decimal_and_goes_under_its_key():
    assert Scrubber([Secret("42")]).text("42 at 19:42:07, 3.42 and 42.5") == "*** at 19:42:07, 3.42 and 42.5"
    assert Scrubber([Secret("1", key="X-Door")]).scrub({"x_door": 1, "n": 1}) == {"x_door": "***", "n": 1}
