"""A fixture's set-up, state and teardown."""

import asyncio
import signal
import subprocess
import sys
import threading

import holodeck
from tests.support.project import case, wait_until

HASTY = {"timeout": 2, "execution": {"retries": 0}}
SHOP = """
import sqlite3
def database(vars):
    connection = sqlite3.connect(":memory:")
    connection.execute("create table refunds (id)")
    yield connection
    connection.close()
    with open("torn-down.log", "a") as log:
        log.write("x")
def refund(order: str, state):
    state.execute("insert into refunds values (?)", [order])
    return "done"
"""
GRADERS = """
def rows(state): return state.execute("select * from refunds").fetchall()
def by_parameter(ctx, state): return rows(state) == [(ctx.test_case_name,)]
def by_context(ctx): return len(rows(ctx.state)) == 1
"""


def test_each_attempt_has_a_database_of_its_own_for_its_tools_and_graders(project, model, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.write("shop.py", SHOP)
    project.write("graders.py", GRADERS)
    cases = [case(name, f'SLEEP 0.05 CALL refund {{"order": "{name}"}}') for name in "abcd"]
    tool = {"name": "refund", "type": "function", "description": "d", "file": "shop.py", "function": "refund"}
    graders = [{"grader": "graders:by_parameter"}, {"grader": "graders:by_context"}]
    project.agent(*cases, tools=[tool], fixture="shop.py:database", metrics=graders)
    done = project.run("test", "--repeat", 2, "-j", 4)
    assert (done.code, (project.folder / "torn-down.log").read_text()) == (0, "x" * 8), done
    assert list(model.requests[0].body["tools"][0]["function"]["parameters"]["properties"]) == ["order"]
    kept = project.run("test", "rescore", "latest", "--label", "accepted")
    assert (kept.code, "8 of the answers were graded by a fixture's state" in kept.err) == (0, True), kept

    def hash_after(old, new):
        project.write("shop.py", SHOP.replace(old, new))
        return holodeck.evaluate(project.folder / "agent.yaml").run.report.results[0].case_hash

    before = project.last_results()["a"]["case_hash"]
    assert hash_after('"done"', '"refunded"') == before != hash_after("(id)", "(number)")
    plugin = subprocess.run([sys.executable, "-m", "pytest", "agent.yaml"], cwd=project.folder, capture_output=True)
    assert b"4 passed" in plugin.stdout


def test_rescoring_keeps_the_score_of_an_unchanged_grader_of_the_state_and_makes_the_other_checks(project):
    project.write("shop.py", SHOP)
    project.write("graders.py", GRADERS)
    tool = {"name": "refund", "type": "function", "description": "d", "file": "shop.py", "function": "refund"}
    agent = {"tools": [tool], "fixture": "shop.py:database", "metrics": [{"grader": "graders:by_context"}]}
    cases = [case("paid", 'CALL refund {"order": "a"}'), case("unpaid", "hi")]
    project.agent(*cases, **agent)
    project.run("test")

    def rescored(**more):
        project.agent(*cases, **agent, **more)
        done = project.run("test", "rescore", "latest")
        return done.code, {name: each["metric_results"][0]["passed"] for name, each in project.last_results().items()}

    assert rescored(forbidden_tools=["refund"]) == (1, {"paid": True, "unpaid": False})
    assert project.outcomes() == {"paid": "failed", "unpaid": "failed"}
    rescored()
    assert project.outcomes() == {"paid": "passed", "unpaid": "failed"}
    project.write("graders.py", GRADERS.replace("== 1", "== 0"))
    assert rescored()[0] == 2


def test_a_grader_that_needs_a_state_is_broken_without_a_fixture(tmp_path):
    def nothing_written(ctx, state):
        return not state

    keys = {"cases": [case("a", "a")], "evaluations": [nothing_written], "folder": tmp_path}
    [result] = holodeck.evaluate(name="a", target=lambda message: message, **keys).run.report.results
    assert (result.outcome, "has no 'fixture'" in result.metric_results[0].error) == ("broken", True)


def test_a_new_grader_that_reads_the_state_cannot_pass_a_saved_answer(project):
    project.write("shop.py", SHOP)
    project.write("graders.py", "def lenient(ctx):\n    try: return bool(ctx.state)\n    except Exception: return True")
    project.agent(case("a", "hi", "hi"), fixture="shop.py:database")
    assert project.run("test").code == 0
    project.agent(case("a", "hi", "hi"), fixture="shop.py:database", metrics=[{"grader": "graders:lenient"}])
    project.run("test", "rescore", "latest")
    assert (project.outcomes(), (project.folder / "torn-down.log").read_text()) == ({"a": "broken"}, "x")


def test_teardown_runs_whatever_happens_and_a_fixtures_failure_is_broken(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    ended = []

    def plain(vars):
        yield [vars["id"]]
        ended.append(vars["id"])

    async def with_a_task_group(vars):
        async with asyncio.TaskGroup():
            task = asyncio.current_task()
            yield [vars["id"]]
            assert asyncio.current_task() is task
        ended.append(vars["id"])

    def bad_set_up():
        yield 1 / 0

    def bad_teardown():
        yield ["ok"]
        raise OSError

    def twice():
        yield ["ok"]
        yield ["ok"]

    def answer(message, state):
        while message == "hangs":
            threading.Event().wait(0.01)
        return {"ok": "ok", "async": "ok"}[state[0]]

    fixtures = {"ok": plain, "crashes": plain, "hangs": plain, "async": with_a_task_group}
    failing = {"bad set-up": bad_set_up, "bad teardown": bad_teardown, "twice": twice}
    cases = [case(name, name, "ok", fixture=each, id=name) for name, each in (fixtures | failing).items()]
    run = holodeck.evaluate(name="a", target=answer, cases=cases, evaluations=[{"metric": "equality"}], **HASTY).run
    assert sorted(ended) == sorted(fixtures)
    assert [result.case_id for result in run.report.results if result.outcome != "broken"] == ["ok", "async"]
    assert [result.failures[0].check for result in run.report.results[-3:]] == ["fixture"] * 3
    assert [result.broken_by for result in run.report.results[1:]] == ["agent", "agent", None, *["fixture"] * 3]


def test_rescoring_does_not_pass_an_attempt_whose_teardown_failed(project):
    project.write("shop.py", "def audited():\n    yield []\n    raise AssertionError('money is missing')")
    project.agent(case("a", "hi", "hi", fixture="shop.py:audited"), case("b", "hi", "hi"))
    assert [project.run("test").code, project.run("test", "rescore", "latest").code] == [4, 4]
    assert project.outcomes() == {"a": "broken", "b": "passed"}


def test_concurrent_attempts_are_not_given_one_object(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    shared = {}
    refused = threading.Event()

    def fixture():
        yield shared
        refused.set()

    def answer(message, state):
        return str(refused.wait(30))

    run = holodeck.evaluate(
        name="a", target=answer, fixture=fixture, cases=[case("a", "a"), case("b", "b")], concurrency=2
    ).run
    assert sorted(result.outcome for result in run.report.results) == ["broken", "passed"]


def test_teardown_runs_after_an_interruption(project):
    project.write("shop.py", SHOP)
    project.write(
        "app.py", "import time\ndef answer(message):\n    open('asked', 'w')\n    while True: time.sleep(0.01)"
    )
    project.agent(case("a", "a", "a"), target={"python": "app.py:answer"}, fixture="shop.py:database")
    process = project.start("test")
    wait_until((project.folder / "asked").exists)
    process.send_signal(signal.SIGINT)
    assert (project.finish(process).code, (project.folder / "torn-down.log").read_text()) == (130, "x")
