"""Today's checks, applied to imported conversations."""

import json

from tests.importers.conftest import FILES, calls, lines, says, user
from tests.support.project import case

NO_PROMISE = {"metric": "contains", "value": "guarantee", "negate": True}


def chat(name, *middle, **more):
    messages = [user("Hi"), says("Hello"), user(f"About {len(middle)}"), *middle, says("Done."), user("Bye")]
    return {"name": name, "messages": messages, **more}


def statuses(project):
    results = project.last_run()["report"]["results"]
    return [(each["case_id"], "unchecked" if each["unchecked"] else each["outcome"]) for each in results]


def test_a_conversation_gets_its_cases_checks_or_else_the_agents(project, forks, model):
    refund = calls("refund", {"id": 1}, "ok")
    log = lines(
        chat("refund", *refund, passed=False),
        chat("refund", says("Wait."), user("Well?"), passed=True),
        chat("fine", cost=0.25, duration_ms=900),
        chat("slow", duration_ms=1100),
        chat("promises", says("I guarantee it."), user("Sure?")),
        chat("pays", *refund),
        chat("crashed", error="timeout"),
    )
    project.write("log.jsonl", log)
    forks.run(project, "import", "log.jsonl", "--name", "helper")
    before = project.last_run()
    agent = {"model": None, "target": {"command": "false"}, "forbidden_tools": ["refund"]}
    metrics = [NO_PROMISE, {"metric": "max_ms", "value": 1000}]
    project.agent(case("refund", "Something else", expected_tools=["refund"]), metrics=metrics, **agent)

    done = forks.run(project, "test", "rescore")
    assert "1 of the attempts broke" in done.err
    assert statuses(project) == [
        ("refund", "passed"),
        ("refund", "failed"),
        ("fine", "passed"),
        ("slow", "failed"),
        ("promises", "failed"),
        ("pays", "failed"),
        ("crashed", "broken"),
    ]
    after = project.last_run()
    for old, new in zip(before["report"]["results"], after["report"]["results"], strict=True):
        for key in ("conversation", "test_input", "answer_time_ms", "cost", "timestamp", "imported"):
            assert new[key] == old[key]
    first = after["report"]["results"][0]
    scores = {score["metric_name"]: (score["score"], score["passed"]) for score in first["metric_results"]}
    assert (scores["imported verdict"], scores["max_ms"]) == ((0, None), (None, None))
    assert "was imported" in forks.run(project, "test", "confirm").err
    assert not model.requests

    forks.run(project, "test", "rescore")
    again = project.last_run()
    assert again["metadata"]["params"]["provider"] == "imported"
    assert [
        (each["case_hash"], each["outcome"], len(each["metric_results"])) for each in again["report"]["results"]
    ] == [(each["case_hash"], each["outcome"], len(each["metric_results"])) for each in after["report"]["results"]]


def test_a_log_without_tools_cannot_show_that_none_was_called(project, forks):
    project.agent(metrics=None, target={"command": "false"}, forbidden_tools=["refund"])
    for record, status in [(chat("a"), "broken"), (chat("a", tools=[]), "passed")]:
        project.write("log.jsonl", lines(record))
        forks.run(project, "import", "log.jsonl")
        forks.run(project, "test", "rescore")
        assert statuses(project) == [("a", status)]


def test_the_checks_of_single_turns_need_the_same_turns(project, forks):
    turns = [{"input": "Hi", "ground_truth": "Good day"}, {"input": "About 0", "ground_truth": "Done."}]
    project.agent({"name": "same", "turns": turns}, {"name": "other", "turns": turns})
    project.write("log.jsonl", lines(chat("same"), chat("other", says("x"))))
    forks.run(project, "import", "log.jsonl")
    done = forks.run(project, "test", "rescore")
    assert statuses(project) == [("same", "failed"), ("other", "unchecked")]
    assert "1 of the attempts have different turns from their case" in done.err


def test_other_tools_runs_are_scored_by_their_own_ground_truths_and_traces(project, forks):
    forks.run(project, "import", FILES / "inspect.eval", FILES / "otlp-pydantic-ai.jsonl")
    traces, samples = project.run_files()
    project.agent(metrics=None)
    assert "No check applies to 4 of the attempts" in forks.run(project, "test", "rescore", samples).err
    project.agent(metrics=[{"metric": "contains"}], max_tool_calls=1)
    forks.run(project, "test", "rescore", samples)
    [rescored] = project.results.glob("*.json")
    assert rescored.read_text(encoding="utf-8").count('"outcome": "passed"') == 2
    project.agent(metrics=None, target={"command": "false"}, forbidden_tools=["get_*"])
    forks.run(project, "test", "rescore", traces)
    chat, _ = json.loads(max(project.results.glob("*.json")).read_bytes())["report"]["results"]
    assert [(each["kind"], each["tool"], each["turn"]) for each in chat["failures"]] == [
        ("forbidden_tool", "get_order", 0)
    ]


def test_a_conversation_gets_its_own_checks_without_a_case_that_asks_it(project, forks):
    entries = [{"name": name, "expected_tools": ["refund"]} for name in ("paid", "unpaid")]
    project.agent(case("paid", "SAY a", "a"), imported_cases=entries, metrics=None, forbidden_tools=["refund"])
    project.write("log.jsonl", lines(chat("paid", *calls("refund", {}, "ok")), chat("unpaid")))
    forks.run(project, "import", "log.jsonl")
    forks.run(project, "test", "rescore")
    assert statuses(project) == [("paid", "passed"), ("unpaid", "failed")]
    forks.run(project, "test")
    assert list(project.last_results()) == ["paid"]


def test_a_judge_reads_the_whole_conversation_with_its_closing_message(project, forks, model):
    judge = {"name": "content", "criteria": "The user left content.", "evaluation_params": ["conversation"]}
    project.agent(metrics=[judge])
    project.write("log.jsonl", lines(chat("a"), {"messages": [user("Hi"), says("No."), user("I am leaving!")]}))
    forks.run(project, "import", "log.jsonl")
    forks.run(project, "test", "rescore")
    sent = [json.dumps(request.body) for request in model.requests]
    assert [sum(closing in body for body in sent) for closing in ("Bye", "I am leaving!")] == [1, 1]
    assert [status for _, status in statuses(project)] == ["passed", "passed"]


def test_what_the_run_does_not_hold_can_fail_a_conversation_but_not_pass_it(project, forks):
    login = calls("login", {"password": "hunter2x"}, "ok")
    unanswered, _ = calls("pay", {}, "")
    log = [chat("pays", *login, *calls("refund", {}, "ok"), passed=True), chat("logs in", *login)]
    project.write("log.jsonl", lines(*log, chat("no result", unanswered)))
    entries = [{"name": name, "expected_tools": [{"name": "pay", "succeeded": True}]} for name in ("no result", "typo")]
    project.agent(metrics=[NO_PROMISE], forbidden_tools=["refund"], imported_cases=entries)
    forks.run(project, "import", "log.jsonl")
    assert "such as 'typo', name no conversation" in forks.run(project, "test", "rescore").err
    assert statuses(project) == [("pays", "failed"), ("logs in", "unchecked"), ("no result", "unchecked")]

    project.agent(case("pays", "One", "a"), case("pays", "Two", "b"))
    assert "2 cases are named 'pays'" in forks.run(project, "test", "rescore").err
