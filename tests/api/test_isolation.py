"""Projects in one process see nothing of each other, and leave the process as they found it."""

import asyncio
import gc
import importlib
import logging
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import holodeck
from tests.support.project import Project, case

APP = """
    import asyncio, os, sys
    os.environ["SET_ON_IMPORT"] = "yes"
    sys.path.append("somewhere")
    async def answer(message):
        await asyncio.sleep(0.05)
        import late
        return " ".join([late.NAME, os.environ.get("CITY", "none"), os.environ.get("ONLY_A", "none")])
"""


def make(folder, name, env=""):
    project = Project(folder / name)
    project.write(".env", env)
    project.write("app.py", APP)
    project.write("late.py", f"NAME = {name!r}")
    project.write("graders.py", f"def mine(ctx): return ctx.agent_response.startswith({name!r})")
    cases = [case(f"c{n}", "x") for n in range(3)]
    return project.agent(*cases, metrics=[{"grader": "graders:mine"}], target={"python": "app.py:answer"})


def answers(result):
    result.assert_passed()
    return {each.agent_response for each in result.run.report.results}


def process_state():
    return {
        "environment": dict(os.environ),
        "path": sys.path.copy(),
        "modules": {"app", "late", "graders"} & sys.modules.keys(),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "threads": threading.enumerate(),
        "patched": [os._exit, threading.Thread.start, ThreadPoolExecutor.submit, sys.stdout, sys.stderr],
        "gc": [gc.get_threshold(), gc.get_freeze_count(), gc.isenabled()],
        "log": [logging.getLogger("holodeck").level, logging.getLogger("holodeck").propagate],
        "folder": Path.cwd(),
    }


@pytest.fixture
def agents(tmp_path):
    return make(tmp_path, "a", "CITY=Oslo\nONLY_A=yes"), make(tmp_path, "b", "CITY=Rome"), make(tmp_path, "c")


EXPECTED = [{"a Oslo yes"}, {"b Rome none"}, {"c none none"}]


def test_one_after_the_other(agents):
    before = process_state()
    assert [answers(holodeck.evaluate(agent)) for agent in agents] == EXPECTED
    assert process_state() == before


def test_at_once_in_one_event_loop(agents):
    async def main():
        before = process_state()
        results = await asyncio.gather(*map(holodeck.evaluate_async, agents))
        assert process_state() == before
        return results

    assert list(map(answers, asyncio.run(main()))) == EXPECTED


def test_at_once_in_threads(agents):
    before = process_state()
    with ThreadPoolExecutor(3) as pool:
        assert list(map(answers, pool.map(holodeck.evaluate, agents))) == EXPECTED
    assert process_state() == before


def test_calls_that_do_not_conflict_overlap(tmp_path):
    async def main():
        both = asyncio.Barrier(2)

        async def answer(message):
            await both.wait()
            return message

        agent = {
            "target": answer,
            "cases": [case("a", "a", "a")],
            "evaluations": [{"metric": "equality"}],
            "timeout": 10,
        }
        before = process_state()
        results = await asyncio.gather(*(holodeck.evaluate_async(name=n, folder=tmp_path / n, **agent) for n in "ab"))
        assert process_state() == before
        return results

    assert all(asyncio.run(main()))


def test_a_module_that_the_caller_has_imported_is_used_as_it_is_and_hides_no_other_projects(agents, monkeypatch):
    first, second, _ = agents
    own_hash = holodeck.evaluate(first).run.metadata.setup_hash
    monkeypatch.syspath_prepend(first.parent)
    graders = importlib.import_module("graders")
    try:
        monkeypatch.setattr(graders, "mine", lambda ctx: False)
        patched = holodeck.evaluate(first)
        assert (patched.passed, patched.run.metadata.setup_hash) == (False, own_hash)
        assert answers(holodeck.evaluate(second)) == EXPECTED[1]
        assert sys.modules["graders"] is graders
    finally:
        del sys.modules["graders"]


def test_an_edit_between_two_calls_is_seen(agents):
    assert holodeck.evaluate(agents[0]).passed
    agents[0].with_name("graders.py").write_text("def mine(ctx): return False")
    assert not holodeck.evaluate(agents[0]).passed


def test_a_mistake_leaves_the_process_as_it_was(agents):
    agents[0].with_name("graders.py").write_text("def mine(ctx): ...\n1 / 0")
    before = process_state()
    with pytest.raises(holodeck.ConfigError, match="importing graders raised ZeroDivisionError"):
        holodeck.evaluate(agents[0])
    assert process_state() == before


def test_a_call_inside_one_that_it_conflicts_with_is_refused_and_does_not_wait(agents, tmp_path):
    def answer(message):
        return str(holodeck.evaluate(agents[0]).passed)

    result = holodeck.evaluate(name="outer", target=answer, cases=[{"input": "a"}], folder=tmp_path)
    assert "cannot start inside this one" in result.explain()


def test_a_plain_call_does_not_wait_for_a_run_on_the_loop_that_it_blocks(agents):
    async def main():
        first = asyncio.create_task(holodeck.evaluate_async(agents[0]))
        await asyncio.sleep(0)
        with pytest.raises(holodeck.ConfigError, match="evaluate_async"):
            holodeck.evaluate(agents[1])
        assert await first

    asyncio.run(main())
