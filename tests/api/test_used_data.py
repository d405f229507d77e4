"""An edit to what a grader uses is an edit to the check, wherever the grader keeps it. State is no edit."""

import asyncio
import builtins
import contextvars
import functools
import io
import logging.handlers
import queue
import sqlite3
import threading
import time
import uuid
from contextlib import closing
from types import SimpleNamespace

import pandas
import pytest

import holodeck
from tests.support.project import case

CASES = [{"name": f"c{n}", "input": str(n)} for n in range(10)]


@pytest.fixture
def evaluate(project):
    defaults = {"name": "helper", "target": lambda message: message, "cases": CASES, "folder": project.folder}
    return functools.partial(holodeck.evaluate, **defaults)


class Judge:
    def __init__(self, limit):
        self.limit = limit
        self.calls = 0
        self.session_id = str(uuid.uuid4())
        self.opened = time.time()
        self.id = uuid.uuid4().hex
        self.began = time.perf_counter()
        self.log = f"judge-{time.time_ns()}.txt"

    def __call__(self, ctx):
        self.calls += 1
        return int(ctx.agent_response) < self.limit


def with_an_attribute(limit, _folder):
    return Judge(limit)


def with_a_method(limit, _folder):
    return Judge(limit).__call__


def with_a_dict_that_also_counts(limit, _folder):
    state = {"limit": limit, "calls": 0}

    def grade(ctx):
        state["calls"] += 1
        return int(ctx.agent_response) < state["limit"]

    return grade


def with_the_end_of_a_long_list(limit, _folder):
    settings = SimpleNamespace(rows=[{"limit": n} for n in [*range(30_000), limit]])
    return lambda ctx: int(ctx.agent_response) < settings.rows[-1]["limit"]


def with_a_data_frame(limit, _folder):
    table = pandas.DataFrame({"name": ["limit"], "value": [limit]})
    return lambda ctx: int(ctx.agent_response) < table["value"][0]


def with_a_database(limit, folder):
    file = folder / "labels.db"
    file.unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as database:
        database.execute(f"pragma user_version = {limit}")

    def grade(ctx):
        with closing(sqlite3.connect(file)) as database:
            return int(ctx.agent_response) < database.execute("pragma user_version").fetchone()[0]

    return grade


def with_another_file(limit, folder):
    settings = SimpleNamespace(file=folder / f"limit{limit}.txt")
    settings.file.write_text(str(limit))
    return lambda ctx: int(ctx.agent_response) < int(settings.file.read_text())


def with_an_order(limit, _folder):
    settings = SimpleNamespace(limits=[str(limit), str(10 - limit)])
    return lambda ctx: int(ctx.agent_response) < int(settings.limits[0])


def with_many_records(limit, _folder):
    records = [Bot(str(n)) for n in [*range(1000), limit]]
    return lambda ctx: int(ctx.agent_response) < int(records[-1].prefix)


def with_a_file(limit, folder):
    file = folder / "answer_key.txt"
    file.write_text(str(limit))
    return lambda ctx: int(ctx.agent_response) < int(file.read_text())


@pytest.mark.parametrize(
    "make",
    [
        *(with_an_attribute, with_a_method, with_a_dict_that_also_counts),
        *(with_the_end_of_a_long_list, with_a_data_frame, with_a_file),
        *(with_a_database, with_another_file, with_an_order, with_many_records),
    ],
)
def test_a_stricter_grader_is_no_worse_agent_and_the_same_grader_still_shows_one(evaluate, project, make):
    first = evaluate(evaluations=[make(10, project.folder)])
    worse = evaluate(evaluations=[make(10, project.folder)], target=lambda message: "99")
    stricter = evaluate(evaluations=[make(0, project.folder)])

    assert (first.pass_rate, worse.pass_rate, stricter.pass_rate) == (1, 0, 0)
    assert holodeck.compare(first, worse).verdict == "regressed"
    comparison = holodeck.compare(first, stricter)
    assert (comparison.verdict, comparison.regressed) == ("unclear", [])
    assert "10 edited" in str(comparison)


class Bot:
    def __init__(self, prefix):
        self.prefix = prefix
        self.answers = []
        self.limit = 10

    def answer(self, message):
        self.answers.append(message)
        return self.prefix + message


def test_a_grader_that_holds_the_agent_is_edited_only_by_what_it_names(evaluate, project):
    def run(prefix, limit):
        bot = Bot(prefix)
        bot.limit = limit
        return evaluate(
            target=bot.answer, evaluations=[lambda ctx: bool(bot.answers) and int(ctx.agent_response) < bot.limit]
        )

    first = run("", 10)
    assert holodeck.compare(first, run("9", 10)).verdict == "regressed"
    assert "Code or data that the agent uses: self.prefix" in project.run("test", "compare").out
    assert holodeck.compare(first, run("", 0)).verdict == "unclear"


def test_open_is_as_before_after_a_call(evaluate):
    before = (builtins.open, io.open)
    evaluate(evaluations=[lambda ctx: True])
    assert (builtins.open, io.open) == before


def test_a_key_is_found_past_any_amount_of_data(evaluate):
    keys = ["Zq81xKp04LmN7tRw", "Yt55bVc12QpX9hJd"]
    plain = {f"row{n}": {"text": str(n)} for n in range(6000)} | {"last": {"api_key": keys[0]}}
    objects = [*(SimpleNamespace(text=str(n)) for n in range(6000)), SimpleNamespace(api_key=keys[1])]

    result = evaluate(target=lambda message: f"{plain['last']['api_key']} {objects[-1].api_key}")

    assert result.run.report.results[0].agent_response == "*** ***"


GRADERS = {
    "as it grades": "def grade(ctx):\n    return int(ctx.agent_response) < int(open('limit.txt').read())\n",
    "on import": "LIMIT = int(open('limit.txt').read())\ndef grade(ctx):\n    return int(ctx.agent_response) < LIMIT\n",
}


@pytest.mark.parametrize("module", ["graders", "app"])
@pytest.mark.parametrize("when", GRADERS)
def test_an_edit_to_a_file_that_a_grader_reads_edits_the_cases_until_a_rescoring(project, module, when):
    sources = {"app": "def answer(message):\n    return message\n", "graders": ""}
    sources[module] += GRADERS[when]
    for name, source in sources.items():
        (project.folder / f"{name}.py").write_text(source)
    cases = [case(f"c{n}", str(n)) for n in range(10)]
    metrics = [{"type": "code", "grader": f"{module}:grade"}]
    project.agent(*cases, metrics=metrics, target={"python": "app:answer"})
    for limit in ("10", "0"):
        (project.folder / "limit.txt").write_text(limit)
        project.run("test")

    shown = project.run("test", "compare").out
    assert "Data that the graders use: " in shown
    assert "10 edited" in shown
    assert "regressed" not in shown

    project.run("test", "rescore", project.run_files()[0])
    assert "edited" not in project.run("test", "compare", project.run_files()[2], project.run_files()[1]).out


def test_a_key_is_found_however_deep_in_a_librarys_object(evaluate):
    client = queue.Queue()
    client.queue.extend([*(SimpleNamespace(n=n) for n in range(25_000)), SimpleNamespace(api_key="Zq81xKp04LmN7tRw")])
    result = evaluate(target=lambda message: client.queue[-1].api_key)
    assert result.run.report.results[0].agent_response == "***"


def test_the_same_reply_under_another_var_of_the_prompt_is_another_answer_to_review(evaluate):
    def answer_hash(tier):
        cases = [{"name": "a", "input": "May I have a refund?", "vars": {"tier": tier}}]
        result = evaluate(cases=cases, instructions={"inline": "The customer is {{tier}}.", "template": True})
        return result.entry.attempts[0].answer_hash

    assert answer_hash("gold") == answer_hash("gold") != answer_hash("basic")


KEY = "Zq81xKp04LmN7tRw"


def in_a_thread_local():
    local = threading.local()
    local.api_key = KEY
    return local


def in_a_context_variable():
    variable = contextvars.ContextVar("api_key")
    variable.set(KEY)
    return variable


def in_a_log_handler():
    logger = logging.Logger("audit")
    logger.addHandler(logging.handlers.HTTPHandler("localhost", "/", credentials=("audit", KEY)))
    return logger


def in_a_future():
    with closing(asyncio.new_event_loop()) as loop:
        future = loop.create_future()
        future.set_result({"api_key": KEY})
    return future


def in_a_threads_arguments():
    return threading.Thread(kwargs={"api_key": KEY})


@pytest.mark.parametrize(
    "make", [in_a_thread_local, in_a_context_variable, in_a_log_handler, in_a_future, in_a_threads_arguments]
)
@pytest.mark.parametrize("calling", [holodeck.evaluate, lambda **keys: asyncio.run(holodeck.evaluate_async(**keys))])
def test_a_key_is_found_in_an_object_of_logging_threading_or_asyncio(evaluate, calling, make):
    holder = make()
    backwards = KEY[::-1]
    result = calling(**evaluate.keywords | {"target": lambda message: holder and backwards[::-1]})
    assert result.run.report.results[0].agent_response == "***"


FETCHING_APP = """
import os
from types import SimpleNamespace
from holodeck import h

API_KEY = "Hd73kQp19XvB4sLm"
USERS = {"ann": {"password": "Tr0ub4dor-and-3"}}
client = SimpleNamespace(api_key=None)

def answer(message):
    if message == "late":
        client.api_key = "wR7tNmL40pKx18qY"[::-1]
        os.environ["VAULT_TOKEN"] = "dJh9XpQ21cVb55tA"[::-1]
        h.file("request.txt", f"key={client.api_key}".encode())
        return f"{client.api_key} {os.environ['VAULT_TOKEN']}"
    return f"{API_KEY} {USERS['ann']['password']}"
"""


def test_a_key_that_a_file_holds_or_fetches_while_it_runs_is_redacted(project):
    (project.folder / "app.py").write_text(FETCHING_APP)
    project.agent(
        case("early", "My password is Tr0ub4dor-and-3"), case("late", "late"), target={"python": "app:answer"}
    )
    project.run("test")
    results = holodeck.EvalRun.model_validate_json(project.run_files()[0].read_bytes()).report.results
    assert [result.agent_response for result in results] == ["*** Tr0ub4dor-and-3", "*** ***"]
    assert [flag.name for result in results for flag in result.flags] == ["secret", "secret"]
    recorded = list(project.folder.glob("results/*/*.files/*"))
    assert [(file.name, file.read_text()) for file in recorded] == [(results[1].outputs[0].file, "key=***")]


def test_a_key_that_is_fetched_on_first_use_never_reaches_the_journal(project):
    source = """
        from pathlib import Path

        settings = {}

        def answer(message):
            settings["api_key"] = "".join(reversed("wRt7NmL40pKx18qZ"))
            if message == "echo":
                return settings["api_key"]
            journal = "".join(path.read_text() for path in Path(".holodeck").rglob("*.jsonl"))
            return f"{'agent_response' in journal} {settings['api_key'] in journal}"
    """
    project.write("app.py", source)
    project.agent(case("a", "echo"), case("b", "look"), target={"python": "app.py:answer"}, metrics=())
    project.run("test", "-j", "1")
    assert [result["agent_response"] for result in project.last_results().values()] == ["***", "True False"]
