"""A change in a grader that no fingerprint shows is found by giving it the earlier run's answer."""

import asyncio
import functools
import itertools
import os
import random
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

import pytest

import holodeck
from holodeck.analysis.comparison import compare
from holodeck.analysis.flakiness import flaky_cases
from holodeck.analysis.sides import run_side
from holodeck.api.discovery import read_entry
from holodeck.api.project import Project
from holodeck.reports.verdicts import not_compared
from tests.support.project import case

CASES = [{"name": f"c{n}", "input": str(n)} for n in range(10)]
LIMIT = "GRADER_LIMIT"


@pytest.fixture
def evaluate(project, monkeypatch):
    monkeypatch.setenv(LIMIT, "10")
    defaults = {"name": "helper", "target": lambda message: message, "cases": CASES, "folder": project.folder}
    return functools.partial(holodeck.evaluate, **defaults, evaluations=[is_small])


def is_small(ctx):
    return int(ctx.agent_response) < int(os.environ[LIMIT])


def edited(before, after):
    comparison = compare(run_side(entry(before)), run_side(entry(after)))
    return list(not_compared(comparison).get("edited", ()))


def entry(run):
    return read_entry(run) if isinstance(run, Path) else run.entry


def with_a_variable(limit, _folder):
    os.environ[LIMIT] = str(limit)
    return is_small


def with_a_folder(limit, folder):
    labels = folder / "labels" / str(limit)
    return lambda ctx: int(ctx.agent_response) < int(labels.name)


def with_a_private_attribute(limit, _folder):
    sampler = random.SystemRandom()
    sampler._limit = limit
    return lambda ctx: int(ctx.agent_response) < sampler._limit


def with_a_random_id(limit, _folder):
    tenant = str(uuid.UUID(int=limit, version=4))
    return lambda ctx: int(ctx.agent_response) < int(tenant[-2:], 16)


def with_a_database(limit, folder):
    def connect():
        return closing(sqlite3.connect(folder / "labels"))

    with connect() as database:
        database.execute(f"pragma user_version = {limit}")

    def grade(ctx):
        with connect() as database:
            return int(ctx.agent_response) < database.execute("pragma user_version").fetchone()[0]

    return grade


@pytest.mark.parametrize(
    "make", [with_a_variable, with_a_folder, with_a_private_attribute, with_a_random_id, with_a_database]
)
def test_an_unseen_edit_neither_blames_nor_credits_the_agent(evaluate, project, make):
    first = evaluate(evaluations=[make(10, project.folder)])
    worse = evaluate(evaluations=[make(10, project.folder)], target=lambda message: "99")
    stricter = evaluate(evaluations=[make(0, project.folder)])
    again = evaluate(evaluations=[make(0, project.folder)], target=lambda message: f"0{message}")
    undone = evaluate(evaluations=[make(10, project.folder)])

    assert [each.pass_rate for each in (first, worse, stricter, again, undone)] == [1, 0, 0, 0, 1]
    assert holodeck.compare(first, worse).verdict == "regressed"
    for before, after in [(first, stricter), (first, again), (again, undone)]:
        assert len(edited(before, after)) == 10
    assert edited(stricter, again) == []
    assert "grades an earlier run's answers differently" in stricter.run.metadata.notes[-1]
    assert flaky_cases(Project.open(project.folder).history().runs) == {}


@pytest.mark.parametrize("more", [{}, {"vars": {"plan": "free"}}])
def test_an_unseen_edit_is_not_blamed_on_a_program_that_did_the_same(evaluate, monkeypatch, more):
    keys = {"target": {"command": ["cat"]}, "cases": [each | more for each in CASES]}
    before = evaluate(**keys)
    monkeypatch.setenv(LIMIT, "8")
    assert edited(before, evaluate(**keys)) == ["c8", "c9"]


def test_a_case_that_fails_under_a_changed_grader_is_red_at_every_gate(evaluate):
    first = evaluate()
    os.environ[LIMIT] = "9"
    for baseline in (first, first, "previous"):
        gated = evaluate(baseline=baseline)
        assert [(breach.rule, breach.cases) for breach in gated.verdict.breaches] == [("edited", ["c9"])]
    os.environ[LIMIT] = "10"
    undone = evaluate(baseline=first)
    assert undone.passed
    assert edited(first, undone) == []


def test_where_the_agent_has_changed_too_the_run_says_that_it_may_be_the_grader(evaluate):
    first = evaluate()
    os.environ[LIMIT] = "9"
    both = evaluate(target=lambda message: message.replace("3", "99"))
    assert holodeck.compare(first, both).regressed == ["c3", "c9"]
    assert "the agent in these cases: c9. If the grader has changed instead, rescore" in both.run.metadata.notes[-1]


def test_a_change_in_scores_alone_is_found(evaluate):
    def closeness(ctx):
        return 1 - int(ctx.agent_response) / int(os.environ[LIMIT]) / 10

    first = evaluate(evaluations=[closeness])
    os.environ[LIMIT] = "5"
    second = evaluate(evaluations=[closeness])
    assert (second.pass_rate, len(edited(first, second))) == (1, 9)


def test_only_changed_cases_cost_a_call_and_none_if_the_grader_says_so(evaluate):
    answers = []

    def grade(ctx):
        answers.append(ctx.agent_response)
        holodeck.h.metric("graded", 1)
        return is_small(ctx)

    evaluate(evaluations=[grade])
    evaluate(evaluations=[grade], target=lambda message: f"0{message}")
    assert len(answers) == 20
    worse = evaluate(evaluations=[grade], target=lambda message: message.replace("3", "99"))
    assert sorted(answers[30:]) == ["03", "3"]
    assert {len(result.metrics) for result in worse.run.report.results} == {1}
    answers.clear()
    unasked = evaluate(evaluations=[{"grader": grade, "regrade": False}], target=lambda message: "99")
    assert answers == ["99"] * 10
    assert holodeck.compare(worse, unasked).verdict == "regressed"


def test_a_grader_that_looks_at_what_the_agent_left_behind_still_shows_a_worse_agent(evaluate):
    def run(refunds):
        refunded = set()

        def answer(message):
            if refunds:
                refunded.add(message)
            return "Done."

        return evaluate(target=answer, evaluations=[lambda ctx: ctx.turn_input in refunded])

    assert holodeck.compare(run(True), run(False)).verdict == "regressed"


@pytest.mark.parametrize("cause", ["edit", "chance"])
def test_a_grader_that_reads_the_answer_and_a_database_shows_a_worse_agent(evaluate, project, cause):
    refunds = project.folder / "refunds"
    refunds.mkdir()
    os.environ[LIMIT] = "10"

    def answer(message):
        if not is_small_order(message):
            return "Done, I think."
        (refunds / message).touch()
        return "Done."

    def is_small_order(message):
        return int(message) < int(os.environ[LIMIT])

    def grade(ctx):
        return "Done" in ctx.agent_response and (refunds / ctx.turn_input).exists()

    first = evaluate(target=answer, evaluations=[grade])
    for file in refunds.iterdir():
        file.unlink()
    os.environ[LIMIT] = "0"
    target = {"edit": lambda message: "Done.", "chance": answer}[cause]
    worse = evaluate(target=target, evaluations=[grade], baseline=first)
    assert (holodeck.compare(first, worse).verdict, edited(first, worse), worse.passed) == ("regressed", [], False)
    assert worse.run.report.retests


def test_a_random_grader_is_called_only_a_few_more_times(evaluate):
    def run(seed):
        chance = random.Random(seed)

        def grade(ctx):
            calls.append(ctx.agent_response)
            return chance.random() < 0.7

        calls.clear()
        return evaluate(evaluations=[grade], cases=cases, concurrency=1)

    calls = []
    cases = [{"input": str(n)} for n in range(100)]
    first = run(1)
    assert edited(first, run(2)) == []
    assert len(calls) < 120


def test_a_random_grader_is_not_a_changed_one(evaluate):
    def run(verdicts):
        def grade(ctx):
            return bool(ctx.agent_response) and next(verdicts)

        return evaluate(evaluations=[grade], cases=CASES[:1])

    first = run(itertools.cycle([True]))
    unlucky = run(itertools.cycle([False] * 6 + [True]))
    assert holodeck.compare(first, unlucky).regressed == ["c0"]


@pytest.mark.parametrize("slips", [[{0}, {1}], [set(), {0}, set()]])
def test_a_grader_that_seldom_slips_is_not_a_changed_one(evaluate, slips):
    def run(failing):
        calls = itertools.count()

        def grade(ctx):
            return bool(ctx.agent_response) and next(calls) not in failing

        return evaluate(evaluations=[grade], concurrency=1)

    assert [run(failing).run.metadata.grader_revisions for failing in slips] == [{}] * len(slips)


def test_a_redacted_answer_is_not_graded_again(evaluate, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "Zq81xKp04LmN7tRw")
    checks = [lambda ctx: os.environ["SHOP_API_KEY"] not in ctx.agent_response]
    leaking = evaluate(evaluations=checks, target=lambda message: os.environ["SHOP_API_KEY"])
    assert holodeck.compare(leaking, evaluate(evaluations=checks)).verdict == "improved"


def test_an_edit_to_a_graders_data_edits_only_the_cases_whose_grade_it_changes(evaluate, project):
    file = project.folder / "banned.txt"

    def run(banned, regrade=True, **keys):
        file.write_text(banned)
        grader = {"grader": lambda ctx: ctx.agent_response != file.read_text(), "regrade": regrade}
        return evaluate(evaluations=[is_small, grader], **keys)

    first = run("none")
    second = run("9", target=lambda message: message.replace("3", "99"))
    assert (edited(first, second), holodeck.compare(first, second).regressed) == (["c9"], ["c3"])
    assert len(edited(second, run("8", regrade=False))) == 10


def test_the_order_of_a_graders_texts_is_no_edit(evaluate):
    def run(words):
        scores = dict.fromkeys(words, 0)
        return evaluate(evaluations=[lambda ctx: ctx.agent_response not in words or scores[ctx.agent_response]])

    first = run(["1", "2"]).run.metadata
    second = run(["2", "1"]).run.metadata
    assert (first.suite_hash, first.grader_data) == (second.suite_hash, second.grader_data)


def test_shards_and_a_rescoring_keep_the_revision_of_a_grader_that_asks_a_subprocess(project):
    (project.folder / "app.py").write_text("def answer(message):\n    return message\n")
    (project.folder / "graders.py").write_text(
        "import subprocess\n"
        "def grade(ctx):\n"
        "    return subprocess.run(['grep', '-qx', ctx.agent_response, 'allowed.txt']).returncode == 0\n"
    )
    cases = [case(f"c{n}", str(n)) for n in range(4)]
    project.agent(*cases, metrics=[{"grader": "graders:grade"}], target={"python": "app:answer"})
    (project.folder / "allowed.txt").write_text("0\n1\n2\n3\n")
    project.run("test")
    (project.folder / "allowed.txt").write_text("0\n1\n")
    project.run("test", "--shard", "1/2")
    project.run("test", "--shard", "2/2")
    project.run("test", "merge", "results")
    first, *_, merged = project.run_files()
    assert edited(first, merged) == ["c2", "c3"]

    project.run("test", "rescore", first)
    assert edited(project.run_files()[-1], merged) == []


def test_a_cancellation_while_grading_again_saves_the_run(evaluate, project):
    async def cancelled_run():
        answers = []
        callers = []

        async def grade(ctx):
            answers.append(ctx.agent_response)
            if len(answers) == 3:  # After each run's own call.
                callers[0].cancel()
                await asyncio.Event().wait()
            return is_small(ctx)

        keys = evaluate.keywords | {"evaluations": [grade], "cases": CASES[:1]}
        await holodeck.evaluate_async(**keys)
        callers.append(asyncio.create_task(holodeck.evaluate_async(**keys | {"target": lambda message: "99"})))
        with pytest.raises(asyncio.CancelledError):
            await callers[0]
        return answers

    assert asyncio.run(cancelled_run()) == ["0", "99", "0"]
    assert len(project.run_files()) == 2
