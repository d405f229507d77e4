"""Through the real command: a tool, grader or target that misbehaves costs only its own attempt."""

import json
import os
import re
import subprocess

import pytest

import holodeck
from holodeck.errors import ConfigError
from holodeck.usercode import imports
from tests.agent.test_targets import target_agent
from tests.models.test_provider_faults import with_little_memory
from tests.support.project import HOLODECK, case

DEEDS = """
    import asyncio, io, multiprocessing, os, sys, time
    from os import _exit
    from holodeck import GraderResult

    class Slow:
        def __str__(self): time.sleep(600)
        __repr__ = __str__

    class Unspeakable(Exception):
        def __str__(self): raise TypeError

    def throw(error): raise error

    def spin():
        global turns
        while True: turns += 1

    def has_stopped():
        before = turns
        time.sleep(0.05)
        return turns == before

    def forks():
        (child := multiprocessing.get_context("fork").Process(target=_exit, args=[7])).start()
        child.join()
        return child.exitcode == 7

    def nested(depth): return {"a": nested(depth - 1)} if depth else 1

    async def leaves(): sys.exit(0)
    async def in_a_task(): await asyncio.gather(leaves())
    async def blocks(): time.sleep(600)
    async def spins(): spin()
    async def fine(): return True

    turns = 0
    def do(code): return eval(code)
    def grade(ctx): return eval(ctx.agent_response)
"""
HANGS = ["time.sleep(600)", "Slow()", "spin()", "blocks()", "spins()"]
RAISES = {
    "sys.exit(0)": "SystemExit: 0",
    "os._exit(0)": "SystemExit: 0",
    "_exit(0)": "SystemExit: 0",
    "throw(KeyboardInterrupt)": "KeyboardInterrupt",
    "throw(Unspeakable)": "Unspeakable",
    "in_a_task()": "SystemExit: 0",
}
HARMLESS = [
    "has_stopped()",
    "fine()",
    "forks()",
    "not print('noise \\ud83d' * 9999)",
    "not os.chdir('..')",
    "not setattr(sys, 'stdout', io.StringIO())",
]


@pytest.mark.parametrize("role", ["tool", "grader"])
def test_code_that_hangs_exits_or_prints_can_neither_hang_nor_end_the_run(project, role):
    tool = project.function_tool("do", DEEDS)
    deeds, limit = [*HANGS, *RAISES, *HARMLESS], {"tool_timeout": 0.6}
    if role == "tool":
        cases = [case(code, f"CALL do {json.dumps({'code': code})}", "True") for code in deeds]
        project.agent(*cases, tools=[tool], execution=limit)
    else:
        cases = [case(code, f"SAY {code}") for code in deeds]
        project.agent(*cases, metrics=[{"grader": "do_tool:grade"}], execution=limit)
    done = project.run("test", "-j", 1, "--output", "report.json")
    assert (done.code, "EvalRun persisted" in done.out) == (3 if role == "tool" else 4, True)
    assert (project.folder / "report.json").is_file()
    results = project.last_results()
    for code in HANGS:
        assert (code, results[code]["outcome"]) == (code, "broken")
        assert "did not return within 0.6 s" in str(results[code])
    for code, error in RAISES.items():
        (where,) = results[code]["tool_invocations" if role == "tool" else "metric_results"]
        assert (code, re.sub(r" \(\w+\.py:\d+\)$", "", where["error"])) == (code, error)
    assert {code: results[code]["outcome"] for code in HARMLESS} == dict.fromkeys(HARMLESS, "passed")


LEAVES_BEHIND = """
    import asyncio, atexit, io, sys, threading, time
    log = open("log.txt", "w")
    log.write("flushed")
    atexit.register(log.write, " at exit")

    def flood():
        while True: print("noise"), time.sleep(0.0001)
    def floods(): threading.Thread(target=flood).start()
    def closes(): io.TextIOWrapper(sys.stdout.buffer), sys.stdout.close()
    async def in_a_pool(): await asyncio.to_thread(time.sleep, 600)
    def answer(code): return eval(code) or "done"
"""


@pytest.mark.parametrize(
    ("deeds", "code", "log"),
    [
        (["0"], 0, "flushed at exit"),
        (["input()", "floods()", "closes()"], 3, "flushed at exit"),
        (["in_a_pool()"], 3, "flushed"),
    ],
)
def test_what_code_leaves_behind_changes_neither_the_exit_nor_the_files_it_left_open(project, deeds, code, log):
    project.write("app.py", LEAVES_BEHIND)
    target_agent(project, {"python": "app.py:answer"}, *(case(deed, deed) for deed in deeds), metrics=None)
    silent, held = os.pipe()
    options = {"cwd": project.folder, "env": os.environ | {"PYTHONUNBUFFERED": ""}, "capture_output": True}
    done = subprocess.run([HOLODECK, "test", "--timeout", "0.2"], stdin=silent, timeout=60, **options)
    os.close(silent), os.close(held)
    assert (done.returncode, done.stderr, b"EvalRun persisted" in done.stdout) == (code, b"", True)
    assert (project.folder / "log.txt").read_text(encoding="utf-8") == log


def test_code_that_prints_to_a_closed_pipe_does_not_raise(project):
    project.write("app.py", "def answer(message): return print(message * 9999, flush=True) or message")
    target_agent(project, {"python": "app.py:answer"}, case("a", "a", "a"))
    process = project.start("test", "-q")
    process.stdout.close()
    assert process.wait(60) == 0
    process.stderr.close()


def test_code_that_exits_as_it_is_imported_is_a_configuration_error(project):
    project.agent(case("a", "a", "a"), tools=[project.function_tool("f", "import os\nos._exit(0)\ndef f(): ...")])
    done = project.run("test")
    assert (done.code, "importing f_tool.py raised SystemExit: 0" in done.err) == (2, True)


def test_an_import_that_never_ends_is_given_up(project, monkeypatch):
    monkeypatch.setattr(imports, "IMPORT_LIMIT_S", 0.1)
    project.write("serves.py", "import time\ntime.sleep(2)\ndef f(message): ...")
    with pytest.raises(ConfigError, match=r"importing serves\.py did not end within 0\.1 s"):
        holodeck.evaluate(name="a", target="serves.py:f", folder=project.folder)


def test_a_tools_result_and_a_graders_details_have_limits(project):
    tool = project.function_tool("do", DEEDS)
    asked = {"fits": "'a' * 20_000_000", "long": "'a' * 20_000_001", "long error": "throw(OSError('a' * 20_000_001))"}
    cases = [case(name, f"CALL do {json.dumps({'code': code})}", "a") for name, code in asked.items()]
    graded = {"evaluations": [{"grader": "do_tool:grade"}]}
    cases += [case(str(n), f"SAY GraderResult(1, details=nested({n}))", **graded) for n in (64, 65)]
    project.agent(*cases, metrics=[{"metric": "contains", "match": "substring"}], tools=[tool])
    assert project.finish(project.start("test", preexec_fn=with_little_memory), timeout=60).code == 4
    results = project.last_results()
    assert len(results["fits"]["tool_invocations"][0]["result"]) == 20_000_000
    for name in ("long", "long error"):
        assert results[name]["agent_response"].startswith("Error: the tool gave more than 20,000,000 characters")
    assert [results[n]["metric_results"][0]["error"] for n in ("64", "65")] == [
        None,
        "the grader's details nest more than 64 levels deep",
    ]


def test_what_a_function_target_gives_has_limits_and_may_hold_any_text(project):
    project.write("app.py", DEEDS)
    gives = "{{'text': 'a', 'tool_calls': [{{'name': 'f', 'result': {}}}]}}".format
    asked = {
        "odd": "dict(text='\\ud83d\\0', context=['\\ud83d', ['\\ud83d']], tool_calls=[dict(name='f', result='\\ud83d')])",
        "fits": gives("nested(64)"),
        "deep": gives("nested(65)"),
        "holds itself": gives("(own := []).append(own) or own"),
        "long": "'a' * (64 * 2**20 + 1)",
    }
    target_agent(project, {"python": "app.py:do"}, *(case(name, code) for name, code in asked.items()), metrics=None)
    assert project.finish(project.start("test", preexec_fn=with_little_memory), timeout=60).code == 3
    odd, fits, *refused = project.last_results().values()
    assert (odd["agent_response"], odd["tool_invocations"][0]["result"]) == ("\ufffd\0", "\ufffd")
    assert (odd["retrieval_context"], fits["outcome"]) == (["\ufffd", '["\ufffd"]'], "passed")
    for result, error in zip(refused, ["more than 64 levels"] * 2 + ["larger than 64 MB"], strict=True):
        assert error in result["errors"][0]


def test_code_that_records_without_end_is_refused_in_little_memory(project):
    source = """
        from holodeck import h
        def flood(what):
            while True:
                h.metric("n", 1) if what == "metric" else h.file("same", bytes(40 * 2**20))
    """
    cases = [case(what, f'CALL flood {{"what": "{what}"}}') for what in ("metric", "file")]
    project.agent(*cases, metrics=None, tools=[project.function_tool("flood", source)])
    assert project.finish(project.start("test", preexec_fn=with_little_memory), timeout=60).code == 0
    metrics, files = project.last_results().values()
    assert (len(metrics["metrics"]), len(files["outputs"])) == (100_000, 4)
    assert files["agent_response"].endswith("h.file is refused: one attempt may record at most 200 MB in 100,000 calls")
