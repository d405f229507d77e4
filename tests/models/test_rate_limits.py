"""Through the real command: a rate limit slows the account and costs no case, and a spent account stops the run."""

import json
import os
import pty
import signal

import pytest

from holodeck.models.http_errors import wait_in_words
from tests.agent.test_targets import target_agent
from tests.models.test_provider_faults import MANY, refusal, times_of
from tests.models.test_providers import ANTHROPIC, EVERY_FORMAT, HELLO, OPENAI
from tests.support.model_server import ModelServer
from tests.support.project import case, wait_until
from tests.support.rate_limit import RateLimit

SLOW_DOWN = refusal(429, "Rate limit reached.", {"Retry-After": "1.5"})


@pytest.mark.parametrize(
    ("account", "limit"),
    [
        (OPENAI, RateLimit(15, 1)),
        (ANTHROPIC, RateLimit(130, 1, "tokens")),
        ({**OPENAI, "provider": "gemini"}, RateLimit(15, 1, refills=False, states="body")),
        ({}, RateLimit(15, 1, refills=False, states=None)),
        ({}, RateLimit(15, 1, "tokens", states=None)),
    ],
)
def test_no_case_is_lost_to_a_rate_limit(project, model, account, limit):
    model.gate = limit.refusal
    project.agent(*MANY, model=account, execution={"retries": 0})
    done = project.run("test")
    assert (done.code, len(project.last_results())) == (0, len(MANY))
    assert 0 < limit.refusals < 3 * len(MANY)
    assert "for a rate limit" in done.out
    assert "hit a rate limit of 127.0.0.1" in project.last_run()["metadata"]["notes"][0]


def test_a_refusal_is_waited_out_any_number_of_times_and_is_not_the_agents_time(project, model):
    model.faults = [refusal(429, "Please try again in 200ms.")] * 8
    project.agent(HELLO)
    assert project.run("test").code == 0
    result = project.last_results()["hello"]
    assert (len(model.requests), len(result["tries"])) == (9, 1)
    assert result["execution_time_ms"] - result["answer_time_ms"] >= 1500


def test_a_judges_refusal_pauses_the_agent_on_that_account_and_no_other(project, model):
    model.gate = lambda body: refusals.pop() if refusals and "impartial" in str(body) else None
    cases = [case("first", "a"), case("second", "SLEEP 0.3 SAY b"), case("third", "c")]
    metrics = [{"metric": "fluency"}]
    refusals = [SLOW_DOWN]
    project.agent(*cases, metrics=None, evaluations={"metrics": metrics})
    assert project.run("test", "-j", 2).code == 0
    refused_at = next(request.time for request in model.requests if "impartial" in str(request.body))
    assert not [request for request in model.requests if 0.2 < request.time - refused_at < 1.5]

    with ModelServer(faults=[refusal(429, "Rate limit reached.", {"Retry-After": "3"})]) as other:
        judge = {"provider": "openai_compatible", "name": "judge", "endpoint": other.url}
        cases[1]["evaluations"] = [{"metric": "contains", "value": "b"}]
        model.requests.clear()
        project.agent(*cases, metrics=None, evaluations={"model": judge, "metrics": metrics})
        assert project.run("test", "-j", 2).code == 0
    assert times_of(model, "c")[0] < other.requests[1].time


def test_after_a_pause_one_call_goes_first_and_then_all_run_at_once_again(project, model):
    model.latency, model.faults = 0.2, [SLOW_DOWN] * 8
    project.agent(*MANY)
    assert project.run("test").code == 0
    first, second = (request.time for request in model.requests[8:10])
    assert second - first >= 0.15
    assert model.most_at_once == 8


def test_waiting_to_embed_a_query_is_not_the_agents_time(project, model):
    refusals = [SLOW_DOWN]
    model.gate = lambda body: refusals.pop() if refusals and body.get("input") == ["q"] else None
    project.write("docs/a.md", "Text.")
    tool = {"name": "notes", "type": "vectorstore", "description": "d", "source": "docs"}
    project.agent(case("a", 'CALL notes_search {"query": "q"}'), metrics=None, tools=[tool])
    assert project.run("test").code == 0
    result = project.last_results()["a"]
    assert result["execution_time_ms"] - result["answer_time_ms"] >= 1400


def test_an_http_targets_limit_is_waited_out(project, model):
    model.gate = RateLimit(15, 1, states=None).refusal
    body = {"model": "m", "messages": [{"role": "user", "content": "{{input}}"}]}
    http = {"url": f"{model.url}/chat/completions", "body": body, "response": "choices[0].message.content"}
    target_agent(project, {"http": http}, *MANY)
    assert project.run("test").code == 0


def test_the_bar_counts_the_wait_down_and_ctrl_c_ends_it(project, model):
    model.faults = [refusal(429, "Please retry in 50s.")]
    project.agent(HELLO)
    terminal, its_end = pty.openpty()
    process = project.start("test", stdout=its_end, env={"TERM": "xterm"})
    shown = bytearray()
    wait_until(lambda: shown.extend(os.read(terminal, 4096)) or b"waiting 49 s for a rate limit" in shown)
    process.send_signal(signal.SIGINT)
    assert project.finish(process, timeout=20).code == 130
    os.close(terminal), os.close(its_end)


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please retry in 12.5s.", 12.5),
        ("Requested 12. Please try again in 20ms. Visit", 0.02),
        ("Please try again in 6m0.5s.", 360.5),
        ("Please try again in 1h2m3s", 3723),
        ("Please retry after 6 seconds. Please go here", 6),
        ("Please wait 2 minutes before retrying", 120),
        ('{"retryDelay": "34s"}', 34),
        ("Try again in 3 steps", None),
        ("Please try again later.", None),
    ],
)
def test_a_wait_is_read_from_the_providers_words(words, seconds):
    assert wait_in_words(words) == seconds


def test_an_account_that_refuses_every_call_stops_the_run_and_resume_loses_no_case(project, model):
    model.gate = lambda _: refusal(429, "Rate limit reached.") if len(model.requests) > 10 else None
    project.agent(*MANY, execution={"rate_limit_timeout": 1})
    done = project.run("test")
    assert (done.code, "refused every call for 1 s" in done.err, "--resume" in done.out) == (3, True, True)
    model.gate = None
    model.requests.clear()
    assert project.run("test", "--resume").code == 0
    assert (list(project.outcomes().values()), len(model.requests)) == (["passed"] * 40, 30)


@pytest.mark.parametrize("at_once", [1, 8])
def test_a_request_that_never_fits_holds_up_no_other_and_breaks_alone(project, model, at_once):
    too_large = refusal(429, "This request would exceed the rate limit.", {"Retry-After": "0.3"})
    model.gate = lambda body: too_large if "huge" in str(body) else None
    project.agent(
        MANY[0],
        case("huge", "huge", "a"),
        case("huge too", "huge", "a"),
        *MANY[1:],
        execution={"rate_limit_timeout": 1},
    )
    assert project.run("test", "-j", at_once).code == 3
    assert list(project.outcomes().values()) == ["passed", "broken", "broken", *["passed"] * 39]


def test_a_cap_on_calls_at_once_is_not_met_again_and_again(project, model):
    refusals = []
    model.latency = 0.3
    model.gate = lambda _: model.open >= 2 and (refusals.append(1) or refusal(429, "Too many.", {"Retry-After": "1"}))
    project.agent(*MANY)
    assert project.run("test").code == 0
    assert len(refusals) < len(MANY) / 2


def test_resume_finishes_a_run_whose_credit_ended_in_its_last_attempts(project, model):
    model.gate = lambda _: refusal(402, "Insufficient Balance") if len(model.requests) == 2 else None
    project.agent(*MANY[:2])
    assert "--resume" in project.run("test", "-j", 1).out
    assert (project.run("test", "--resume").code, len(model.requests)) == (0, 3)
    assert project.run("test", "--resume").code == 2


def test_a_spent_account_ends_a_sweep(project, model):
    model.gate = lambda _: refusal(402, "Insufficient Balance")
    project.agent(*MANY)
    done = project.run("test", "-j", 1, "--sweep", "temperature=0,0.5,1")
    assert (done.code, len(model.requests), "after 1 of the sweep's 3 runs" in done.out) == (3, 1, True)


def anthropic_refusal(status, message, **more):
    return {"status": status, "text": json.dumps({"type": "error", "error": {"message": message, **more}})}


DAILY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}
OPENAI_CODES = (
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
)


@pytest.mark.parametrize(
    ("account", "fault", "advice"),
    [
        *((OPENAI, refusal(429, "No more.", code=code), "Check the credit") for code in OPENAI_CODES),
        (OPENAI, refusal(429, "You exceeded your quota.", type="insufficient_quota", code=None), "Check the credit"),
        (
            ANTHROPIC,
            anthropic_refusal(429, "No more.", details={"error_code": "enforced_spend_limit_reached"}),
            "Check the credit",
        ),
        (ANTHROPIC, anthropic_refusal(400, "You have reached your specified API usage limits."), "Check the credit"),
        ({}, refusal(402, "Insufficient Balance"), "Check the credit"),
        ({}, refusal(429, "Your prepayment credits are depleted."), "Check the credit"),
        ({}, refusal(429, "Your project has exceeded its monthly spending cap."), "Check the credit"),
        ({}, refusal(429, "Please retry in 34s.", details=[DAILY]), "daily quota"),
        ({}, refusal(429, "Limit 200 on requests per day (RPD). Please try again in 7m12s."), "a wait of 432 s"),
    ],
)
def test_a_spent_account_stops_the_run_at_once_even_halfway(project, model, account, fault, advice):
    model.gate = lambda _: fault if len(model.requests) > 5 else None
    project.agent(*MANY, model=account)
    done = project.run("test", "-j", 1)
    assert (done.code, len(model.requests), done.err.count(advice)) == (3, 6, 1)
    assert list(project.outcomes().values()) == ["passed"] * 5 + ["broken"]


@EVERY_FORMAT
def test_a_judge_without_credit_stops_the_run_and_keeps_the_answers(project, model, account):
    model.gate = lambda body: refusal(429, "No.", code="insufficient_quota") if "impartial" in str(body) else None
    project.agent(*MANY, metrics=[{"metric": "fluency"}], model=account)
    assert project.run("test", "-j", 1).code == 4
    assert [result["agent_response"] for result in project.last_results().values()] == ["a"]


@pytest.mark.parametrize(
    ("kind", "variables", "advice"),
    [
        ("bedrock", {"AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true"}, "aws sso login"),
        (
            "vertex",
            {"CLOUD_ML_REGION": "r", "GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_APPLICATION_CREDENTIALS": "gone.json"},
            "gcloud auth",
        ),
    ],
)
def test_missing_cloud_credentials_stop_the_run(project, model, monkeypatch, kind, variables, advice):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    project.agent(*MANY, model={"provider": "anthropic", "auth_provider": kind})
    done = project.run("test", "-j", 1, env=variables)
    assert (done.code, model.requests, len(project.last_results()), advice in done.err) == (3, [], 1, True)
