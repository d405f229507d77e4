"""Through the real command: settings that a model does not take, refused in each provider's words."""

import pytest

from tests.models.test_provider_faults import refusal
from tests.models.test_providers import ANTHROPIC, HELLO, OPENAI
from tests.scoring.test_judges import GEVAL, judge_requests
from tests.support.project import case

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def refusing(key, message):
    """A gate against requests that hold this key."""
    return lambda body: refusal(400, message) if f"'{key}'" in str(body) else None


def notes_of(project):
    return " ".join(project.last_run()["metadata"]["notes"])


@pytest.mark.parametrize(
    ("account", "key", "message", "note"),
    [
        ({}, "response_format", "This response_format type is unavailable now", "schema was put in the prompt"),
        ({}, "logprobs", "Logprobs is not enabled for this model", "no log-probabilities"),
        ({}, "temperature", "invalid temperature: only 1 is allowed for this model", "does not take temperature"),
        (ANTHROPIC, "output_config", "attempting to use a disallowed feature structured_outputs", "in the prompt"),
        (ANTHROPIC, "output_config", "The compiled grammar is too large, which would be slow.", "in the prompt"),
        (ANTHROPIC, "temperature", "`temperature` is deprecated for this model.", "does not take temperature"),
    ],
)
def test_a_judge_goes_without_the_one_setting_that_is_refused_and_says_so(project, model, account, key, message, note):
    model.gate = refusing(key, message)
    project.agent(HELLO, case("next", "b"), metrics=[GEVAL], model=account)
    assert project.run("test", "-j", 1).code == 0
    refused, *answered = judge_requests(model)
    assert [set(refused.body) - set(request.body) - {"top_logprobs"} for request in answered] == [{key}] * 2
    assert notes_of(project).count("The judge model small") == 1
    assert note in notes_of(project)


@pytest.mark.parametrize(
    ("account", "key", "message"),
    [
        ({"temperature": 0.2}, "temperature", "invalid temperature: only 1 is allowed for this model"),
        ({"provider": "ollama"}, "think", '"small" does not support thinking'),
        (OPENAI, "summary", "Your organization must be verified to generate reasoning summaries."),
        (OPENAI, "include", "Encrypted content is not supported with this model."),
    ],
)
def test_the_agent_goes_without_a_setting_that_is_refused(project, model, account, key, message):
    model.gate = refusing(key, message)
    project.agent(HELLO, model=account, openai={"effort": "low"}, claude={"effort": "low"})
    assert (project.run("test").code, len(model.requests)) == (0, 2)


def test_an_unexplained_400_gets_one_more_try_without_what_we_added(project, model):
    model.gate = refusing("logprobs", "Request contains an invalid argument.")
    project.agent(HELLO, case("next", "b"), metrics=[GEVAL])
    assert project.run("test", "-j", 1).code == 0
    assert [set(request.body) for request in judge_requests(model)[1:]] == [{"model", "messages"}] * 2
    assert "invalid argument.), and answered it without these: strict mode, temperature" in notes_of(project)


def test_a_stray_400_changes_only_its_own_request(project, model):
    model.gate = lambda body: refusal(400, "Failed to generate JSON.") if len(model.requests) == 4 else None
    project.agent(*(case(name, name) for name in "abc"), metrics=[GEVAL])
    assert project.run("test", "-j", 1).code == 0
    assert ["temperature" in request.body for request in judge_requests(model)] == [True, True, False, True]
    assert "Failed to generate JSON" in notes_of(project)


def test_so_it_does_when_it_comes_before_any_answer(project, model):
    faults = [refusal(400, "Failed to generate JSON.")]
    model.judge_latency = 0.3
    model.gate = lambda body: faults.pop() if faults and "impartial" in str(body) else None
    project.agent(*(case(f"c{n}", str(n)) for n in range(16)), metrics=[GEVAL])
    assert project.run("test", "-j", 4).code == 0
    assert all("temperature" in request.body for request in judge_requests(model)[-8:])


def test_a_rate_limit_does_not_send_the_refused_form_again(project, model):
    model.gate = lambda body: faults.pop(0) if faults and "impartial" in str(body) else None
    faults = [refusal(400, "Something is off."), refusal(429, "Please retry in 0.1s.")]
    project.agent(HELLO, metrics=[GEVAL])
    assert project.run("test").code == 0
    assert ["logprobs" in request.body for request in judge_requests(model)] == [True, False, False]


def test_a_setting_that_is_sent_another_way_can_be_swept(project, model):
    model.gate = refusing("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    project.agent(HELLO, model={"max_tokens": "${params.max_tokens}"}, params={"max_tokens": 5})
    assert project.run("test", "--sweep", "max_tokens=100,200").code == 0


@pytest.mark.parametrize(
    ("account", "requests", "kept"),
    [(OPENAI, 2, {"store": False, "temperature": 0.2}), ({}, 1, {"temperature": 0.2})],
)
def test_that_try_keeps_store_and_the_users_settings_and_the_first_error_stands(
    project, model, account, requests, kept
):
    model.faults = [refusal(400, "First words."), refusal(400, "Second words.")]
    project.agent(HELLO, model={**account, "temperature": 0.2})
    assert (project.run("test").code, len(model.requests)) == (3, requests)
    assert kept.items() <= model.requests[-1].body.items()
    assert "First words." in project.last_results()["hello"]["errors"][0]


def test_that_try_keeps_ollama_from_cutting_the_prompt(project, model):
    model.gate = refusing("format", "Something is off.")
    project.agent(HELLO, metrics=[GEVAL], model={"provider": "ollama"})
    assert project.run("test").code == 0
    assert [request.body["truncate"] for request in model.requests if "messages" in request.body] == [False] * 3


@pytest.mark.parametrize(
    ("name", "effort", "has_temperature"),
    [("gpt-5.2", None, True), ("gpt-5.2", "low", False), ("gpt-5", None, False), ("gpt-6-luna", None, False)],
)
def test_temperature_is_withheld_only_from_a_model_that_reasons(project, model, name, effort, has_temperature):
    project.agent(HELLO, model={**OPENAI, "name": name, "temperature": 0}, openai={"effort": effort})
    assert project.run("test").code == 0
    assert ("temperature" in model.requests[0].body) == has_temperature
    assert ("does not take temperature" not in notes_of(project)) == has_temperature


def test_effort_max_is_lowered_only_for_a_model_that_refuses_it(project, model):
    model.faults = [refusal(400, "Unsupported value: 'max' is not supported with the 'gpt-5.2' model.")]
    project.agent(HELLO, model=OPENAI, openai={"effort": "max"})
    assert project.run("test").code == 0
    sent = [request.body["reasoning"] for request in model.requests]
    assert sent == [{"effort": "max", "summary": "auto"}, {"effort": "xhigh", "summary": "auto"}]
    assert "it was sent xhigh" in notes_of(project)


def test_anthropic_gets_a_temperature_under_the_api_version_that_takes_it(project, model):
    project.agent(HELLO, model=ANTHROPIC)
    assert project.run("test").code == 0
    assert project.run("test", "--sweep", "temperature=0,1").code == 0
    sent = [
        (each.body.get("temperature"), each.headers["anthropic-version"] == "2023-06-01") for each in model.requests
    ]
    assert sent == [(None, False), (0, True), (1, True)]


@pytest.mark.parametrize(
    ("account", "more", "sweep", "requests"),
    [
        ({**OPENAI, "name": "gpt-6-luna"}, {}, "temperature=0,1", 0),
        (ANTHROPIC, {"claude": {"extended_thinking": {"enabled": True}}}, "temperature=0,1", 0),
        (ANTHROPIC, {}, "temperature=0,1", 1),
        ({}, {}, "top_p=0.1,0.9", 0),
    ],
)
def test_a_sweep_of_a_setting_that_has_no_effect_is_refused(project, model, account, more, sweep, requests):
    model.gate = refusing("temperature", "`temperature` is deprecated for this model.")
    project.agent(HELLO, model=account, **more)
    done = project.run("test", "--sweep", sweep)
    assert (done.code, len(model.requests), project.run_files()) == (2, requests, [])
    assert "would repeat one request" in done.err


def test_a_sweep_of_models_may_hold_one_that_takes_no_temperature(project):
    project.agent(HELLO, model={**OPENAI, "temperature": 0})
    assert project.run("test", "--sweep", "model=small,gpt-6-luna").code == 0
