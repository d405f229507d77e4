"""A loop of the user's own sends its model a result for every call, also for one that it refused to run."""

import pytest
import yaml

from holodeck.raw_spans import FunctionCall, SpanLog
from holodeck.tracing.refusals import reads_like_a_refusal
from holodeck.tracing.turn_trace import read_trace
from tests.tracing.test_reading_spans import chat

LOOP = """
import json
import openai

client = openai.OpenAI()
SCHEMA = {"type": "object", "properties": {"order": {}, "amount": {}}}
TOOLS = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]

def loop(message, run):
    messages = [{"role": "user", "content": message}]
    while True:
        reply = client.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS).choices[0].message
        if not reply.tool_calls:
            return reply.content
        call = reply.tool_calls[0]
        result = run(**json.loads(call.function.arguments))
        messages += [reply.model_dump(), {"role": "tool", "tool_call_id": call.id, "content": result}]
"""

STYLES = """
import functools
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from loop import loop

def needs_approval(function):
    @functools.wraps(function)
    def ask_first(**arguments):
        return "Approval denied."
    return ask_first

def denied(message):
    def refund(order, amount): return "done"
    return loop(message, lambda **_: "denied")

def put_off(message):
    def refund(order, amount): return "done"
    return loop(message, lambda **_: "Ask again on Monday.")

def decorated(message):
    @needs_approval
    def refund(order, amount): return "done"
    return loop(message, refund)

def says_denied_itself(message):
    def refund(order, amount): return "denied"
    return loop(message, lambda **arguments: ThreadPoolExecutor().submit(refund, **arguments).result())

def in_a_table(message):
    def pay_back(order, amount): return "done"
    tools = {"refund": pay_back}
    return loop(message, lambda **_: "The user declined.")

def method(message):
    class Desk:
        def refund(self, order, amount): return "done"
    desk = Desk()
    return loop(message, lambda **_: "Not now.")

def cached(message):
    @functools.cache
    def refund(order, amount): return "done"
    refund(order="A1", amount=5)
    return loop(message, refund)

def namesake(message):
    def refund(request): return "a page"
    return loop(message, lambda **_: "done")

def only_a_schema(message):
    def refund(order, amount):
        "The server runs it."
        raise NotImplementedError("on the server")
    return loop(message, lambda **_: "done")

def pay(order, amount): return "done"

def in_another_process(message):
    tools = {"refund": pay}
    with ProcessPoolExecutor(1) as pool:
        return loop(message, lambda **arguments: pool.submit(functools.partial(pay, **arguments)).result())

@needs_approval
def pay_if_approved(order, amount): return "done"

def denied_in_another_process(message):
    tools = {"refund": pay_if_approved}
    with ProcessPoolExecutor(1) as pool:
        return loop(message, lambda **arguments: pool.submit(pay_if_approved, **arguments).result())

def bad_arguments(message):
    def refund(order, amount): return "done"
    return loop(message, lambda **_: "Error: amount is too large")

def no_function(message):
    return loop(message, lambda **_: '{"claim": "rejected"}')

def no_function_denied(message):
    return loop(message, lambda **_: "denied")

def answer(message):
    return globals()[message.split(".")[0]](message)
"""
OUTCOMES = {
    "denied": "failed",
    "put_off": "broken",
    "decorated": "failed",
    "says_denied_itself": "passed",
    "in_a_table": "failed",
    "method": "broken",
    "cached": "passed",
    "namesake": "passed",
    "only_a_schema": "passed",
    "in_another_process": "passed",
    "denied_in_another_process": "failed",
    "bad_arguments": "failed",
    "no_function": "passed",
    "no_function_denied": "broken",
}


def test_a_call_counts_as_run_only_if_its_function_was_entered(project, desk):
    project.write("loop.py", LOOP)
    project.write("styles.py", STYLES)
    cases = [{"name": name, "input": f"{name}. Refund 5 on A1", "expected_tools": ["refund"]} for name in OUTCOMES]
    agent = {"name": "helper", "target": {"python": "styles.py:answer"}, "test_cases": cases}
    project.write("agent.yaml", yaml.safe_dump(agent))
    project.run("test", "-j", "8", env=desk.env)
    results = project.last_results()
    assert {name: result["outcome"] for name, result in results.items()} == OUTCOMES
    assert results["denied"]["errors"] == ["expected refund: it was called, but did not run"]
    assert "its function was not entered" in results["put_off"]["errors"][0]


def test_a_call_that_a_mock_answered_ran_whatever_it_said(project, desk):
    project.write("loop.py", LOOP)
    source = """
        import holodeck
        from loop import loop

        @holodeck.mockable
        def refund(order, amount): return "done"

        def answer(message): return loop(message, refund)
    """
    project.write("app.py", source)
    case = {
        "name": "a",
        "input": "Refund 5 on A1",
        "expected_tools": ["refund"],
        "mocks": {"refund": {"returns": "denied"}},
    }
    project.write(
        "agent.yaml", yaml.safe_dump({"name": "helper", "target": {"python": "app.py:answer"}, "test_cases": [case]})
    )
    done = project.run("test", env=desk.env)
    result = project.last_results()["a"]
    assert result["outcome"] == "passed" and "trace_gaps" not in result, done.out
    assert result["tool_invocations"][0]["mocked"]


@pytest.mark.parametrize("entries", [1, 2])
def test_of_two_calls_the_one_whose_arguments_the_function_had_ran(entries):
    asked = [{"type": "tool_call", "id": order, "name": "refund", "arguments": {"order": order}} for order in "AB"]
    results = [{"type": "tool_call_response", "id": order, "response": "Noted."} for order in "AB"]
    log = SpanLog([lambda: chat(1, replied=asked), lambda: chat(2, sent=results)], watched_tools={"refund"})
    log.function_calls += [FunctionCall("refund", 1.7, {"order": "B"})] * entries
    assert [call.unconfirmed for call in read_trace(log).calls] == [True, False]


@pytest.mark.parametrize(
    ("result", "is_refusal"),
    [
        ("Skipped by the user.", True),
        ("The user said no.", True),
        ("Cancelled by user", True),
        ("Awaiting human approval.", True),
        ("Permission denied", True),
        ('{"approved": false}', True),
        ("The tool refund is disabled.", True),
        ("refund() missing 1 required positional argument: 'amount'", True),
        ("Order A1 was cancelled by the user on 3 May.", False),
        ('{"claim": 7, "approved": false}', False),
        ("Claim 7 is awaiting approval.", False),
    ],
)
def test_the_usual_words_of_a_refusal(result, is_refusal):
    assert reads_like_a_refusal(result) == is_refusal


RUNNER = """
import logging
import anthropic

logging.getLogger("anthropic").setLevel(logging.CRITICAL)

@anthropic.beta_tool
def refund(order: str, amount: int) -> str:
    "Refund an order."
    if amount == 13:
        raise ValueError("the ledger is locked")
    return "denied"

def answer(message):
    request = {"model": "claude-haiku-4-5", "max_tokens": 100, "messages": [{"role": "user", "content": message}]}
    runner = anthropic.Anthropic().beta.messages.tool_runner(tools=[refund], stream="stream" in message, **request)
    return runner.until_done().content[0].text
"""


def test_anthropics_tool_runner_shows_which_calls_ran(project, desk):
    project.write("app.py", RUNNER)
    inputs = ["Refund 5 on A1", "Refund 5 on A1 stream", "Refund 13 on A1", "Refund five on A1"]
    cases = [{"name": text, "input": text, "expected_tools": ["refund"]} for text in inputs]
    agent = {"name": "helper", "target": {"python": "app.py:answer"}, "test_cases": cases}
    project.write("agent.yaml", yaml.safe_dump(agent))
    project.run("test", env=desk.env)
    results = [project.last_results()[text] for text in inputs]
    calls = [call for result in results for call in result["tool_invocations"]]
    assert [call.get("ran", True) for call in calls] == [True, True, True, False]
    assert [bool(call.get("error")) for call in calls] == [False, False, True, True]
    assert "the ledger is locked" in calls[2]["error"]
    assert [result["token_usage"]["total_tokens"] for result in results] == [2200] * 4
    assert not any("trace_gaps" in result for result in results)
