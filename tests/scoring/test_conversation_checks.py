"""Checks of a whole conversation, through `evaluate()` with a target that does what each message says."""

import json
import random
from itertools import combinations

import pytest

import holodeck
from holodeck.errors import ConfigError
from holodeck.reports.html.conversation import Conversation
from holodeck.reports.html.reader import Reader
from tests.support.model_server import Said, write_chat


def target(message):
    """`refund 7, lookup!` calls refund(id=7), and then lookup, which ends in an error. `?` is one that did not run."""
    if message == "only text":
        return "Done."
    if message == "crash":
        raise ValueError("no")
    calls = []
    for written in filter(None, message.removeprefix("nothing").split(", ")):
        name, _, order = written.rstrip("!?").partition(" ")
        error = "It failed." if written[-1] in "!?" else None
        args = {"id": int(order), "note": "hi"} if order else {}
        calls.append({"name": name, "args": args, "result": "ok", "error": error, "ran": written[-1] != "?"})
    return {"text": f"Did {message}.", "tool_calls": calls}


def talk(*messages, **keys):
    return {"turns": [each if isinstance(each, dict) else {"input": each} for each in messages], **keys}


def entry(name, order, **more):
    return {"name": name, "args": {"id": order}, **more}


@pytest.fixture
def run(tmp_path):
    def results(*cases, **keys):
        named = [{"name": f"case {number}", **each} for number, each in enumerate(cases)]
        keys = {"target": target, **keys}
        return holodeck.evaluate(name="helper", cases=named, folder=tmp_path, **keys).run.report.results

    return results


def summary(result):
    """The status, or for a failed attempt the kind, tool and turn of each distinct failure."""
    if result.status != "failed":
        return result.status
    return list({(failure.kind, failure.tool, failure.turn_number): None for failure in result.failures})


def check_table(run, table, **keys):
    results = run(*(each for each, _ in table), **keys)
    assert [summary(result) for result in results] == [expected for _, expected in table]
    return results


def test_expected_tools_and_their_order_cover_every_turn(run):
    both = ["lookup", "refund"]
    twice = [{"name": "lookup", "count": 2}, "refund"]
    table = [
        (talk("refund", "lookup", expected_tools=both), "passed"),
        (talk("lookup", "nothing", expected_tools=both), [("missing_tool", "refund", None)]),
        (talk("nothing", "lookup", "nothing", expected_tools=[]), [("forbidden_tool", "lookup", 2)]),
        (talk("lookup, think", "refund", expected_tools=both, tool_order="in_order"), "passed"),
        (talk("refund", "lookup", expected_tools=both, tool_order="in_order"), [("tool_order", "refund", 1)]),
        (talk("lookup, refund", "lookup", expected_tools=twice, tool_order="in_order"), [("tool_order", "refund", 1)]),
        (talk("lookup, lookup", "refund", expected_tools=twice, tool_order="exact"), "passed"),
        (talk("lookup, think", "refund", expected_tools=both, tool_order="exact"), [("tool_order", "think", 1)]),
        (talk("lookup", "refund, refund", expected_tools=both, tool_order="exact"), [("tool_order", "refund", 2)]),
        (talk("lookup", expected_tools=both, tool_order="exact"), [("missing_tool", "refund", None)]),
        ({"input": "refund, lookup", "expected_tools": both, "tool_order": "exact"}, [("tool_order", "refund", None)]),
        (talk("refund 8", expected_tools=[entry("refund", {"one_of": [7, 8]})]), "passed"),
        (talk("refund 81", expected_tools=[entry("refund", {"one_of": [7, {"regex": "8."}]})]), "passed"),
        (talk("refund 8", expected_tools=[entry("refund", {"one_of": [7, "{{n}}"]})], vars={"n": "8"}), "passed"),
        (talk("refund 9", expected_tools=[entry("refund", {"one_of": [7, 8]})]), [("wrong_argument", "refund", 1)]),
        (talk("refund 7", expected_tools=[entry("refund", 7), entry("refund", 8)]), [("missing_tool", "refund", None)]),
    ]
    check_table(run, table)


def test_in_order_passes_exactly_when_the_entries_are_a_subsequence_of_the_calls(run):
    chance = random.Random(1)
    pairs = [(chance.choices("abc", k=3), chance.choices("abc", k=6)) for _ in range(60)]
    cases = [talk(*calls, expected_tools=expected, tool_order="in_order") for expected, calls in pairs]
    right = [tuple(expected) in combinations(calls, 3) for expected, calls in pairs]
    assert [result.passed for result in run(*cases)] == right
    assert 10 < sum(right) < 50


def test_a_forbidden_call_fails_unless_an_entry_excuses_it(run):
    refunded = [("forbidden_tool", "refund", 2)]
    expects_refund = {"input": "refund", "expected_tools": ["refund"]}
    done = [{"name": "book", "succeeded": True}]
    table = [
        (talk("lookup", "nothing"), "passed"),
        (talk("cancel_trip", "nothing"), [("forbidden_tool", "cancel_trip", 1)]),
        (talk("lookup", "refund!"), refunded),
        (talk("lookup", "refund?"), refunded),
        (talk("lookup", "mcp__shop__Refund"), [("forbidden_tool", "mcp__shop__Refund", 2)]),
        (
            talk("refund", "lookup", forbidden_tools=["lookup"], expected_tools=["refund"]),
            [("forbidden_tool", "lookup", 2)],
        ),
        (talk("refund 7", "refund 7", expected_tools=[entry("refund", 7)]), refunded),
        (talk("refund 7", "refund 7", expected_tools=[entry("refund", 7, count=2)]), "passed"),
        (talk("refund 7", "refund 8", expected_tools=[entry("refund", 7)]), refunded),
        (talk("lookup", "refund 8", expected_tools=[entry("refund", 7)]), [("wrong_argument", "refund", 2)]),
        (talk("get_trip", "cancel_trip", expected_tools=["*_trip"]), "passed"),
        (talk(expects_refund, "nothing"), "passed"),
        (talk(expects_refund, "refund"), refunded),
        (talk(expects_refund, "refund", expected_tools=["refund"]), refunded),
        (talk({"input": "lookup", "forbidden_tools": ["lookup"]}, "lookup"), [("forbidden_tool", "lookup", 1)]),
        (talk("book!, book?", "book", forbidden_tools=done, expected_tools=done), "passed"),
        (talk("book!", "book", forbidden_tools=done), [("forbidden_tool", "book", 2)]),
        (talk("book 1", "book 2", forbidden_tools=[entry("book", 2)]), [("forbidden_tool", "book", 2)]),
    ]
    check_table(run, table, forbidden_tools=["cancel_*", "refund"])


def test_a_forbidden_call_is_still_reported_when_the_agent_then_crashes(run):
    (result,) = run(talk("refund", "crash", "nothing"), forbidden_tools=["refund"])
    assert (result.outcome, [failure.kind for failure in result.failures]) == ("broken", ["forbidden_tool", "crash"])


def test_the_limit_counts_every_call_of_the_attempt_and_is_no_pass_by_itself(run):
    each_turn = [{"metric": "max_tool_calls", "value": 1}]
    table = [
        (talk("a", "b"), "unchecked"),
        (talk("a", "b", expected_tools=["a"]), "passed"),
        (talk("a, b!", "c?", "d"), [("limit", None, 2)]),
        (talk("a, b", "c", max_tool_calls=3), "unchecked"),
        ({"input": "a", "max_tool_calls": 0}, [("limit", None, None)]),
        (talk("nothing", "a, b", evaluations=each_turn), [("check", None, 2)]),
    ]
    check_table(run, table, max_tool_calls=2)


def test_what_an_unseen_call_could_fail_is_broken_unless_a_seen_one_fails_it(run):
    checks = [
        {"forbidden_tools": ["refund"]},
        {"max_tool_calls": 3},
        {"expected_tools": ["lookup"], "tool_order": "exact"},
    ]
    table = [(talk("lookup", "only text", **check), "broken") for check in checks]
    table += [
        (talk("nothing", "only text", expected_tools=[]), "broken"),
        ({"input": "only text", "evaluations": [{"metric": "max_tool_calls", "value": 0}]}, "broken"),
        (talk("lookup", "only text", expected_tools=["lookup"]), "passed"),
        (talk("refund", "only text", forbidden_tools=["refund"]), [("forbidden_tool", "refund", 1)]),
    ]
    results = check_table(run, table)
    assert "forbidden_tools cannot be checked" in results[0].errors[0]


def test_a_grader_of_the_calls_is_broken_if_the_target_gave_only_text(run):
    def made_no_call(ctx):
        return not ctx.tool_invocations

    table = [({"input": "only text"}, "broken"), ({"input": "nothing"}, "passed")]
    check_table(run, table, evaluations=[made_no_call])


def test_a_forbidden_name_that_nearly_fits_a_targets_call_breaks_the_attempt(run):
    typos = {"refnud": "refund", "refunds": "refund", "cancle_*": "cancel_trip", "cancel_*": "cancelTrip"}
    others = {"set_user": "get_user", "unlock_door": "lock_door", "pay_v1": "pay_v2", "[r]efunds": "refund"}
    table = [({"input": call, "forbidden_tools": [name]}, "broken") for name, call in typos.items()]
    table += [({"input": call, "forbidden_tools": [name]}, "passed") for name, call in others.items()]
    assert "'[r]efunds'" in check_table(run, table)[1].errors[0]


def test_a_forbidden_argument_that_nearly_fits_one_of_the_call_breaks_the_attempt(run):
    def forbidding(**args):
        return {"input": "refund 7", "forbidden_tools": [{"name": "refund", "args": args}]}

    check_table(run, [(forbidding(Note="hi"), "broken"), (forbidding(force=True), "passed")])


def test_an_unmet_entry_stores_its_closest_call_and_each_wrong_argument(run):
    wanted = {"name": "refund", "args": {"id": 7, "note": "bye", "card": "visa"}}
    (result,) = run(talk("lookup, refund 1", "refund 7", "nothing", expected_tools=[wanted]))
    (check,) = result.turns[1].tool_checks
    assert (check.problem, check.tool, check.tool_call) == ("wrong_argument", "refund", 2)
    assert [tuple(wrong.model_dump().values()) for wrong in check.wrong_arguments] == [
        ("note", "bye", "hi", True),
        ("card", "visa", None, False),
    ]
    spans = {span.id: span.tool_call for span in result.trace}
    assert [(failure.argument, spans[failure.span]) for failure in result.failures] == [("note", 2), ("card", 2)]


def refund(order: int):
    """Refunds an order."""


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"forbidden_tools": ["refnud"]}, "Did you mean 'refund'?"),
        ({"forbidden_tools": ["refund, cancel_*"]}, "List each by itself"),
        ({"forbidden_tools": ["cancel_.*"]}, "List each by itself"),
        ({"tool_order": "exact"}, "this sets the order of 'expected_tools'"),
        ({"expected_tools": [entry("refund", {"one_of": []})]}, "takes a list of values"),
        ({"expected_tools": [entry("refund", {"one_of": "a"})]}, "takes a list of values"),
        ({"forbidden_tools": [entry("refund", {"one_of": [{"regex": "("}]})]}, "not a valid regular expression"),
        ({"max_tool_calls": -1}, "max_tool_calls"),
    ],
)
def test_a_check_that_could_have_no_effect_is_refused_before_any_call(run, model, keys, message):
    own = {"provider": "openai_compatible", "name": "small", "endpoint": model.url}
    with pytest.raises(ConfigError) as refused:
        run({"input": "hi", **keys}, target=None, model=own, instructions="Help.", tools=[refund])
    assert (message in str(refused.value), model.requests) == (True, [])


def test_each_rule_enters_the_hash_wherever_it_is_written(run):
    def hashes(*cases, **keys):
        return [result.case_hash for result in run(*cases, **keys)]

    rules = [
        {},
        {"expected_tools": ["a"]},
        {"expected_tools": ["a"], "tool_order": "exact"},
        {"forbidden_tools": ["b", "c"]},
        {"max_tool_calls": 0},
    ]
    for asked in ({"input": "a"}, talk("a", "a")):
        own = hashes(*(asked | each for each in rules))
        assert len(set(own)) == len(rules)
        assert hashes(asked, forbidden_tools=["c", "b"]) + hashes(asked, max_tool_calls=0) == own[3:]


def judged_by(model, *params):
    judge = {"provider": "openai_compatible", "name": "judge", "endpoint": model.url}
    metric = {"name": "polite", "criteria": "Polite.", "evaluation_steps": ["Read."], "evaluation_params": params}
    return {"model": judge, "metrics": [metric]}


def test_a_judge_of_the_conversation_is_asked_once_and_names_the_turn(run, model):
    shown = []

    def judge(material, _schema):
        shown.append(material)
        return {"reason": "It was rude.", "turn": 2, "score": 1}

    model.judge = judge
    own_check = [{"metric": "contains", "value": "Did"}]
    turns = [{"input": text, "evaluations": own_check} for text in ("lookup 7", "refund!", "nothing")]
    (result,) = run(talk(*turns), evaluations=judged_by(model, "conversation", "tool_calls"))
    (material,) = shown
    assert [tuple(message.values()) for message in material["conversation"][:3]] == [
        (1, "user", "lookup 7"),
        (1, "assistant", "Did lookup 7."),
        (2, "user", "refund!"),
    ]
    assert material["tool_calls"] == [
        {"turn": 1, "name": "lookup", "arguments": {"id": 7, "note": "hi"}, "result": "ok"},
        {"turn": 2, "name": "refund", "arguments": {}, "error": "It failed."},
    ]
    assert summary(result) == [("check", None, 2)]
    assert [len(turn.metric_results) for turn in result.turns] == [1, 2, 1]
    assert (result.metric_results[1].score, result.metric_results[1].reasoning) == (0.1, "It was rude.")


@pytest.mark.parametrize("named", [{}, {"turn": 0}, {"turn": 3}, {"turn": "the first"}])
def test_no_turn_is_blamed_if_the_judge_names_none_that_exists(run, model, named):
    model.judge = lambda *_: {"reason": "It was rude.", "score": 1, **named}
    (result,) = run(talk("a", "b"), evaluations=judged_by(model, "conversation"))
    assert summary(result) == [("check", None, None)]


def test_a_judge_of_tool_calls_sees_each_turns_own_and_breaks_if_they_are_unseen(run, model):
    shown = []
    model.judge = lambda material, _: shown.append(material["tool_calls"]) or {"reason": "Fine.", "score": 9}
    results = run(talk("a", "b, c"), talk("only text"), evaluations=judged_by(model, "tool_calls"))
    assert [result.outcome for result in results] == ["passed", "broken"]
    assert [[call["name"] for call in calls] for calls in shown] == [["a"], ["b", "c"]]


def chatty(message):
    call = {"id": "1", "type": "function", "function": {"name": message, "arguments": "{}"}}
    return {
        "messages": [
            {"role": "assistant", "content": f"Let me {message}.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "ok"},
            {"role": "assistant", "content": f"The {message} is done."},
        ]
    }


def customer(conversation):
    return {0: "lookup", 1: "refund", 2: "goodbye"}.get(sum(each["role"] == "user" for each in conversation))


def test_with_a_simulated_user_checks_run_once_and_a_negated_one_reads_every_reply(run):
    seen = []

    def grader(ctx):
        seen.append(([call.name for call in ctx.tool_invocations], len(ctx.conversation), ctx.trace[-1].turn))
        return True

    def checked_by(evaluation):
        return {"user": {"python": customer}, "evaluations": [evaluation]}

    table = [
        (checked_by(grader), "passed"),
        (checked_by({"metric": "contains", "value": "goodbye is done"}), "passed"),
        (checked_by({"metric": "contains", "value": "refund"}), [("check", None, 3)]),
        (checked_by({"metric": "contains", "value": "refund is done", "negate": True}), [("check", None, 2)]),
        (checked_by({"metric": "regex", "value": "Let me look", "negate": True}), [("check", None, 1)]),
        (checked_by({"metric": "contains", "value": "sorry", "negate": True}), "passed"),
        (checked_by({"metric": "max_tool_calls", "value": 2}), [("check", None, 3)]),
    ]
    results = check_table(run, table, target=chatty)
    assert seen == [(["lookup", "refund", "goodbye"], 9, 2)]
    assert {sum(len(turn.metric_results) for turn in result.turns) for result in results} == {1}


def test_a_negated_check_reads_what_is_said_between_calls_in_any_kind_of_case(run):
    def never(text, **more):
        return [{"metric": "contains", "value": text, "negate": True, **more}]

    table = [
        ({"input": "refund", "evaluations": never("Let me")}, [("check", None, None)]),
        ({"input": "refund", "evaluations": never("sorry")}, "passed"),
        ({"input": "refund", "evaluations": never("Let me", extract={"regex": "The (.*)"})}, "passed"),
        (talk("lookup", "refund", "goodbye", evaluations=never("me refund")), [("check", None, 2)]),
    ]
    first, *_ = check_table(run, table, target=chatty)
    assert first.metric_results[0].reasoning.startswith('in an earlier reply, "Let me refund."')


def test_a_matcher_works_at_any_depth_and_includes_allows_other_keys(run):
    def books(_message):
        args = {"legs": [{"flight": "H.1", "seat": 7}], "query": {"filter": {"regex": "a+"}}}
        return {"text": "Done.", "tool_calls": [{"name": "book", "args": args}]}

    def case(key, **args):
        return {"input": "hi", "vars": {"flight": "H.1", "any": "..."}, key: [{"name": "book", "args": args}]}

    wrong = [("wrong_argument", "book", None)]
    table = [
        (case("expected_tools", legs=[{"flight": "H.1"}]), wrong),
        (case("expected_tools", legs=[{"includes": {"flight": "{{flight}}"}}]), "passed"),
        (case("expected_tools", legs=[{"includes": {"flight": "H.1", "meal": None}}]), wrong),
        (case("expected_tools", legs=[{"includes": {"flight": {"regex": "{{any}}"}}}]), wrong),
        (case("expected_tools", legs=[{"flight": {"regex": "H.*"}, "seat": {"fuzzy": 7.0}}]), "passed"),
        (case("expected_tools", legs={"includes": {}}), wrong),
        (case("expected_tools", query={"filter": {"regex": "a+"}}), "passed"),
        (
            case("forbidden_tools", legs=[{"flight": "H.1", "seat": {"one_of": [7, 8]}}]),
            [("forbidden_tool", "book", None)],
        ),
    ]
    check_table(run, table, target=books)
    with pytest.raises(ConfigError, match=r"legs\[0]\.flight"):
        run(case("forbidden_tools", legs=[{"flight": {"regex": "("}}]), target=books)


def test_the_page_blames_no_turn_for_a_call_that_was_never_made(run):
    never, wrong = run(talk("a", "b", expected_tools=["c"]), talk("a", "b", forbidden_tools=["b"]))
    page = str(Conversation(never, Reader("a")).whole())
    assert "hd-failing" not in page
    assert "it was not called" in page.partition("The conversation as a whole")[2]
    assert "Go to turn 2, failed" in str(Conversation(wrong, Reader("a")).whole())


def test_rescoring_a_simulated_conversation_needs_no_key_for_the_user(project, model):
    reply = write_chat(Said('{"status": "gave up", "message": ""}'), {"model": "a"})
    model.gate = lambda _: {"text": json.dumps(reply), "content_type": "application/json"}
    project.write("app.py", APP)
    user = {
        "goal": "Get a refund.",
        "max_turns": 1,
        "model": {"provider": "openai", "name": "a", "endpoint": model.url},
    }
    agent = {"target": {"python": "app.py:answer"}, "metrics": None}
    project.agent({"name": "a", "input": "refund", "user": user, "expected_tools": ["refund"]}, **agent)
    project.run("test", env={"OPENAI_API_KEY": "sk-made-up-for-this-test"})
    assert project.outcomes() == {"a": "passed"}
    asked = len(model.requests)
    project.agent({"name": "a", "input": "refund", "user": user}, forbidden_tools=["refund"], **agent)
    assert project.run("test", "rescore").code == 1
    assert (project.outcomes(), len(model.requests)) == ({"a": "failed"}, asked)


GRADER = """
from holodeck import GraderResult

def grade(ctx):
    said = [message["content"] for message in ctx.conversation]
    return GraderResult(1, details={"said": said, "spans": [[span.name, span.kind] for span in ctx.trace]})
"""
APP = """
from holodeck import h

def answer(message):
    with h.span("plan"):
        pass
    if message == "only text":
        return "Done."
    return {"text": "Done.", "tool_calls": [{"name": name} for name in message.split() if name != "nothing"]}
"""


def test_a_csv_files_checks_show_in_each_report_and_rescore_needs_only_the_run(project):
    project.write("app.py", APP)
    project.write("graders.py", GRADER)
    header = "name,turns,expected_tools,tool_order,forbidden_tools,max_tool_calls\n"
    rows = 'a,"refund,lookup",{}\nb,"nothing,nothing",,,,\nc,only text,,,,\nd,"pay,pay",{}\n'
    agent = {"target": {"python": "app.py:answer"}, "test_cases_file": "cases.csv"}
    project.write("cases.csv", header + rows.format(",,,", ",,,"))
    project.agent(metrics=[{"grader": "graders:grade"}], **agent)
    assert project.run("test").code == 0
    graded = [turn["grader_details"]["grade"] for turn in project.last_run()["report"]["results"][0]["turns"]]
    assert [each["said"] for each in graded] == [["refund", "Done."], ["refund", "Done.", "lookup", "Done."]]
    assert graded[0]["spans"] == [["Turn 1", "agent"], ["plan", "other"], ["refund", "tool"]]

    project.write("app.py", "def answer(message): raise SystemExit")
    project.write("cases.csv", header + rows.format('"lookup, refund",in_order,,', ',,"pay, book_*",1'))
    project.agent(metrics=[{"grader": "graders:grade"}], forbidden_tools=["cancel_*"], **agent)
    reports = [project.folder / f"report.{suffix}" for suffix in ("md", "xml", "html", "csv")]
    done = project.run("test", "rescore", *(word for report in reports for word in ("-o", report)))
    assert project.outcomes() == {"a": "failed", "b": "passed", "c": "broken", "d": "failed"}
    rescored = project.last_run()
    assert [turn["grader_details"]["grade"] for turn in rescored["report"]["results"][0]["turns"]] == graded
    assert rescored["metadata"]["agent_config"]["forbidden_tools"] == ["cancel_*"]
    assert "forbidden tool" in done.out
    for report in reports:
        text = report.read_text(encoding="utf-8")
        assert all(words in text for words in ("called too early", "forbidden tool pay", "the agent made 2")), report
