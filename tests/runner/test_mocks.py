"""Mocks, and each way in which the real tool could run in spite of one."""

import asyncio
import queue
import subprocess
import threading
from concurrent.futures import Future

import pytest

import holodeck
from tests.agent.test_mcp_tools import LOOKUP, stdio
from tests.support.project import case

paid = []


@holodeck.mockable
def refund(order: str, amount: int = 5):
    paid.append(order)
    return "paid"


@holodeck.mockable(name="get_order")
async def fetch(order):
    return "real"


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    paid.clear()


def made(target, cases, **more):
    run = holodeck.evaluate(name="helper", target=target, cases=cases, **more).run
    return {result.case_id: result for result in run.report.results}


def test_each_kind_of_mock_in_our_loop(project):
    project.write("fakes.py", "def double(amount): return 2 * amount\ndef other(unknown): ...")
    call = 'CALL pay {"order": "A1"}'
    by_args = [{"args": {"order": "A2"}, "returns": "two"}, {"args": {"order": {"regex": "A.*"}}, "returns": "any A"}]
    mocks = {
        "value": {"returns": "{{said}}"},
        "error": {"raises": "declined"},
        "by_args": {"by_args": by_args},
        "function": {"python": "fakes.py:double"},
        "no match": {"by_args": by_args[:1]},
        "wrong function": {"python": "fakes.py:other"},
    }
    project.agent(
        *(case(name, call, mocks={"pay": mock}, vars={"said": "ok"}) for name, mock in mocks.items()),
        case("shared", call),
        case("invalid", "CALL pay {}"),
        case("mcp", LOOKUP, mocks={"lookup": {"returns": {"a": True}}}),
        {"name": "sequence", "turns": [{"input": call}] * 3, "mocks": {"pay": {"sequence": [{"returns": 1}, {}]}}},
        mocks={"pay": {"returns": "for all"}},
        metrics=(),
        tools=[project.function_tool("pay", "def pay(order: str, amount: int = 4): open('paid', 'w')"), stdio("s")],
    )
    project.run("test", "--repeat", 2)
    results = project.last_results()
    calls = {
        name: [call["result"] or call["error"] for call in each["tool_invocations"]] for name, each in results.items()
    }
    answered = {"value": "ok", "error": "declined", "by_args": "any A", "function": "8", "shared": "for all"}
    assert {name: calls[name][0] for name in answered} == answered
    assert (calls["mcp"], calls["sequence"][:2]) == (['{"a": true}'], ["1", "None"])
    assert "not valid" in calls["invalid"][0]
    broken = {name: each["errors"] for name, each in results.items() if each["outcome"] == "broken"}
    assert list(broken) == ["no match", "wrong function", "sequence"]
    assert broken["sequence"] == [
        "[turn 2] Mock error: the sequence in the mock of pay has no result for call 3. Add one to it"
    ]
    assert not (project.folder / "paid").exists()


APP = """
import holodeck
def keep(function): return function
@holodeck.mockable
@keep
def above(): ...
def bare(): ...
def kept(): ...
TOOLS = {"kept": kept}
kept = holodeck.mockable(kept)
def answer(message): open("asked", "w")
"""


@pytest.mark.parametrize(
    ("target", "name", "message"),
    [
        ({"python": "app.py:answer"}, "bare", "no mockable function named 'bare'"),
        ({"python": "app.py:answer"}, "kept", "can also be called without its @mockable"),
        ({"python": "app.py:answer"}, "above", "Move it directly above"),
        ({"http": {"url": "http://127.0.0.1:9/", "body": {"q": "{{input}}"}}}, "bare", "cannot reach the tools"),
        (None, "pya", "no tool named 'pya'"),
    ],
)
def test_a_mock_that_cannot_take_effect_is_an_error_before_any_call(project, model, target, name, message):
    project.write("app.py", APP)
    keys = {"target": target} if target else {"tools": [project.function_tool("pay", "def pay(): ...")]}
    path = project.agent(case("first", "hi"), case("a", "hi", mocks={name: {"returns": 1}}), metrics=(), **keys)
    with pytest.raises(holodeck.ConfigError, match=message):
        holodeck.evaluate(path)
    assert (model.requests, (project.folder / "asked").exists()) == ([], False)


def test_a_targets_mockable_functions():
    def answer(message):
        if message == "unreached":
            return {"text": "done", "tool_calls": [{"name": "refund", "args": {}, "result": "paid"}]}
        try:
            return f"{refund('A1')} {asyncio.run(fetch('A1'))}"
        except Exception as error:
            return str(error)

    cases = [
        case("both", "hi", mocks={"refund": lambda amount: amount, "get_order": {"returns": "x"}}),
        case("one", "hi", mocks={"refund": {"returns": None}}, expected_tools=["refund"]),
        case("caught", "hi", mocks={"refund": {"by_args": [{"args": {"order": "B"}}]}}),
        case("unreached", "unreached", mocks={"refund": {}}),
    ]
    results = made(answer, cases)
    assert [results[name].agent_response for name in ("both", "one")] == ["5 x", "None real"]
    assert [each.outcome for each in results.values()] == ["passed", "passed", "broken", "broken"]
    assert [results[name].broken_by for name in ("caught", "unreached")] == ["mocks", "mocks"]
    assert [(call.name, call.mocked) for call in results["one"].tool_invocations] == [("refund", True)]
    assert (refund("A2"), paid) == ("paid", ["A2"])


def test_a_tool_that_could_not_be_blocked_breaks_the_attempt_even_if_it_raised():
    def answer(message):
        return {"text": "done", "tool_calls": [{"name": message, "error": "Something went wrong."}]}

    results = made(answer, [case(name, name) for name in ("refund", "wire")], mocks={"*": {"blocked": True}})
    assert [result.broken_by for result in results.values()] == [None, "mocks"]


def test_a_tool_that_is_not_mockable_is_stopped_before_it_runs():
    def answer(message):
        with holodeck.h.span("wire", kind="tool"):
            paid.append(message)

    [result] = made(answer, [case("wire", "wire")], mocks={"*": {"blocked": True}}).values()
    assert (result.broken_by, paid) == ("mocks", [])


def test_a_tool_may_decline_before_it_calls_the_mockable_function_of_its_name(project):
    project.write("bank.py", "import holodeck\n@holodeck.mockable\ndef pay(): ...\n@holodeck.mockable\ndef wire(): ...")
    source = """
        import bank
        def pay(is_due=False): return bank.pay() if is_due else "not due"
        def wire(): return "sent for real"
        def answer(message): return {"text": "done", "tool_calls": [{"name": message, "result": globals()[message]()}]}
    """
    project.write("app.py", source)
    cases = [case(name, name, "done") for name in ("pay", "wire")]
    project.agent(*cases, target={"python": "app.py:answer"}, mocks={"pay": {}, "wire": {}})
    project.run("test")
    assert project.outcomes() == {"pay": "passed", "wire": "broken"}


def test_a_mocked_function_that_no_model_asked_for_is_a_call_if_a_check_names_it():
    @holodeck.h.span(kind="agent")
    def answer(message):
        if message == "itself":
            return refund("A1")
        if message == "beside a tool":
            refund("A2")
        with holodeck.h.span("refund_order", kind="tool"):
            return refund("A1")

    cases = [
        case("forbidden", "itself", forbidden_tools=["re*"]),
        case(
            "expected", "itself", forbidden_tools=["re*"], expected_tools=[{"name": "refund", "args": {"order": "A1"}}]
        ),
        case("not named", "itself", expected_tools=[]),
        case("a tool's work", "in a tool", forbidden_tools=["re*"], expected_tools=["refund_order"]),
        case("its own work", "beside a tool", forbidden_tools=["re*"], expected_tools=["refund_order"]),
    ]
    results = made(answer, cases, mocks={"refund": {"returns": "done"}})
    assert [each.outcome for each in results.values()] == ["failed", "passed", "passed", "passed", "failed"]
    assert [each.outcome for each in made(answer, cases[3:]).values()] == ["passed", "broken"]


@pytest.mark.parametrize("started_by", ["the program", "an attempt"])
def test_a_shared_worker_never_runs_the_real_function_for_a_case_that_mocks_it(started_by):
    jobs = queue.Queue()

    def work():
        for order, future in iter(jobs.get, None):
            try:
                future.set_result(refund(order))
            except Exception as error:
                future.set_result(str(error))

    worker = threading.Thread(target=work, daemon=True)
    if started_by == "the program":
        worker.start()

    def answer(message):
        if not worker.ident:
            worker.start()
        jobs.put((message, future := Future()))
        return future.result()

    results = made(answer, [case("real", "real"), case("mocked", "mocked", mocks={"refund": {}})])
    jobs.put(None)
    assert "mocked" not in paid
    assert results["mocked"].outcome == "broken"
    assert "belongs to no running attempt" in results["mocked"].errors[0]


def test_a_run_says_when_its_mocks_keep_attempts_apart_and_leaves_subprocess_as_it_was():
    start = subprocess.Popen.__init__
    sets = [{"refund": {}}, {"get_order": {}}, {"refund": {}, "get_order": {}}]
    cases = [case(str(number), "hi", mocks=mocks) for number, mocks in enumerate(sets)]
    run = holodeck.evaluate(name="helper", target=lambda message: message, cases=cases, concurrency=2).run
    assert any("3 different sets of functions" in note for note in run.metadata.notes)
    assert subprocess.Popen.__init__ is start


def test_a_child_process_does_not_run_the_real_function(project):
    source = """
        import multiprocessing, subprocess, sys, holodeck
        @holodeck.mockable
        def pay(): open("paid", "w")
        def quietly():
            try: pay()
            except Exception: pass
        def answer(message):
            if message == "fork":
                (child := multiprocessing.get_context("fork").Process(target=quietly)).start()
                child.join()
            else:
                env = {} if message == "own environment" else None
                subprocess.run([sys.executable, "-c", "import app; app.quietly()"], env=env)
            return "done"
    """
    project.write("app.py", source)
    cases = [case(how, how, "done") for how in ("fork", "spawn", "own environment")]
    project.agent(*cases, target={"python": "app.py:answer"}, mocks={"pay": {"returns": 1}})
    project.run("test", "-j", 1)
    assert project.outcomes() == {"fork": "broken", "spawn": "broken", "own environment": "broken"}
    assert not (project.folder / "paid").exists()
