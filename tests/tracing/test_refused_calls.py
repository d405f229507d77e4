"""A loop of the user's own sends its model a result for every call, also for one that it refused to run."""

import pytest
import yaml

from holodeck.raw_spans import FunctionCall, SpanLog
from holodeck.tracing.turn_trace import read_trace
from holodeck.usercode.entry_hooks import EntryHooks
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
from concurrent.futures import ThreadPoolExecutor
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


def test_a_watched_function_works_as_before_and_gets_its_own_code_back(tmp_path):
    file = tmp_path / "tools.py"
    file.write_text('def refund(order, *, amount=5):\n    "Pay back."\n    yield order, amount\n\ndef edited(): pass')
    namespace = {}
    exec(compile(file.read_text(), file, "exec"), namespace)
    refund = namespace["refund"]
    code = refund.__code__
    file.write_text(file.read_text().replace("pass", "return 1"))
    entered = []
    hooks = EntryHooks(lambda label, arguments: entered.append((label, dict(arguments))))
    assert hooks.add(refund, "refund") and not hooks.add(namespace["edited"], "edited")
    assert list(refund("A1")) == [("A1", 5)]
    assert entered == [("refund", {"order": "A1", "amount": 5})]
    hooks.remove_all()
    assert refund.__code__ is code
