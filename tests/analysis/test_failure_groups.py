"""Groups of failures, from runs that `evaluate()` makes of a target that does what each message says."""

import json
import random

import pytest

import holodeck
from holodeck.analysis.diagnosis import Diagnosis
from holodeck.api import why_queries
from holodeck.api.exporting import render_run
from holodeck.api.project import Project
from holodeck.errors import ConfigError
from holodeck.reports.terminal_causes import end_of_run
from holodeck.runs.error_shapes import shape_of
from holodeck.runs.results import Failure
from holodeck.runs.trace import trace_of
from holodeck.server.auth.roles import Visitor
from holodeck.server.reviews import tag_attempt
from tests.support.histories import result, write_run


class OverloadedError(Exception):
    status_code = 529


def target(message):
    """The message is JSON: the answer to `say`, the `calls` to report, or what to `raise`."""
    orders = json.loads(message)
    kind, text = orders.get("raise", (None, None))
    if kind == "key":
        raise KeyError(text)
    if kind == "value":
        raise ValueError(text)
    if kind == "overloaded":
        raise OverloadedError(text)
    calls = [{"name": name, "args": args, "error": args.get("error")} for name, args in orders.get("calls", ())]
    return {"text": orders.get("say", "yes"), "tool_calls": calls}


def case(name, expected=None, **orders):
    return {"name": name, "input": json.dumps(orders), "ground_truth": "yes", "expected_tools": expected}


def raising(name, kind, text):
    return case(name, **{"raise": [kind, text]})


@pytest.fixture
def run(tmp_path):
    def evaluate(*cases, target=target, **keys):
        keys = {"evaluations": [{"metric": "equality"}], "execution": {"retries": 0}, **keys}
        return holodeck.evaluate(name="helper", target=target, cases=list(cases), folder=tmp_path, **keys)

    return evaluate


def rows(made):
    return [(group.kind, group.title, group.cases, group.would_pass) for group in holodeck.why(made).groups]


REFUND = [{"name": "refund", "args": {"id": 7, "card": "visa"}, "succeeded": True}]
MIXED = [
    case("right", REFUND, calls=[["refund", {"id": 7, "card": "visa"}]]),
    case("forgot", REFUND),
    case("forgot too", REFUND),
    case("forgot and rude", REFUND, say="no"),
    case("other order", REFUND, calls=[["refund", {"id": 8, "card": "visa"}]]),
    case("all wrong", REFUND, calls=[["refund", {"id": 9, "card": "amex"}]]),
    case("declined", REFUND, calls=[["refund", {"id": 7, "card": "visa", "error": "declined"}]]),
    case("cancelled", calls=[["cancel", {"id": 1}], ["cancel", {"id": 2}]]),
]


def test_each_cause_is_a_group_that_says_how_many_would_pass_without_it(run):
    assert rows(run(*MIXED, forbidden_tools=["cancel"])) == [
        ("missing_tool", "refund was never called", ["forgot", "forgot too", "forgot and rude"], 2),
        ("wrong_argument", "refund was called with the wrong id", ["other order", "all wrong"], 1),
        ("forbidden_tool", "cancel was called and should not have been", ["cancelled"], 1),
        ("missing_tool", "refund was called, but the call failed", ["declined"], 1),
        ("check", "equality failed", ["forgot and rude"], 0),
        ("wrong_argument", "refund was called with the wrong card", ["all wrong"], 0),
    ]


def test_a_wrong_call_that_took_effect_is_the_cause_and_not_a_refused_try_before_it(run):
    calls = [["refund", {"id": 8, "card": "visa", "error": "no such order"}], ["refund", {"id": 9, "card": "amex"}]]
    made = run(case("a", REFUND, calls=calls), forbidden_tools=[{"name": "refund", "succeeded": True}])
    assert {(group.kind, group.argument) for group in holodeck.why(made).groups} == {
        ("wrong_argument", "id"),
        ("wrong_argument", "card"),
    }


def test_groups_match_a_count_made_from_what_the_target_was_told(run):
    chance = random.Random(0)
    cases, expected = [], {}
    for number in range(150):
        order, card, say = chance.choice([7, 7, 8, None]), chance.choice(["visa", "amex"]), chance.choice(["yes", "no"])
        calls = [["refund", {"id": order, "card": card}]] if order else []
        cases.append(case(str(number), REFUND, calls=calls, say=say))
        faults = {
            ("missing_tool", None): not order,
            ("wrong_argument", "id"): order == 8,
            ("wrong_argument", "card"): bool(order) and card != "visa",
            ("check", None): say == "no",
        }
        for fault in filter(faults.get, faults):
            attempts, alone = expected.get(fault, (0, 0))
            expected[fault] = attempts + 2, alone + 2 * (sum(faults.values()) == 1)
    groups = holodeck.why(run(*cases, repeat=2)).groups
    assert {(each.kind, each.argument): (len(each.attempts), each.would_pass) for each in groups} == expected


def test_crashes_are_grouped_by_their_place_and_outages_by_their_status(run):
    made = run(
        raising("a", "key", "sku"),
        raising("b", "key", "A17"),
        raising("c", "key", "price"),
        raising("d", "value", "no order A17 for ann@example.com"),
        raising("e", "value", "no order 99 for bo@example.com"),
        raising("f", "value", "the database is locked"),
        raising("g", "overloaded", "req_1"),
    )
    key, *_, value, _, _, _ = (each.failures[0] for each in made.run.report.results)
    assert (key.error_type, key.broken) == ("KeyError", True) and key.place != value.place
    assert rows(made) == [
        ("crash", f"KeyError at {key.place}"[:160], ["a", "b", "c"], None),
        ("crash", f"ValueError at {value.place}: no order … for …"[:160], ["d", "e"], None),
        ("provider", "The provider answered 529", ["g"], None),
        ("crash", f"ValueError at {value.place}: the database is locked"[:160], ["f"], None),
    ]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("order 17 took 3.5 s", "order 2048 took 12 s", True),
        ("no run 0b9c1e2a-77aa-4c0e-9d1f-aabbccddeeff", "no run 11111111-2222-4333-8444-555555555555", True),
        ("see req_AbCdEf", "see req_9zYx", True),
        ("no user_id=ann", "no user_id=bo", True),
        ("no customer 'ann'", "no customer 'bo'", True),
        ("ids [1, 2, 3] are gone", "ids [4] are gone", True),
        ("balance is -5", "balance is $1,200.50", True),
        ("no order 17", "no user 17", False),
        ("HTTP 400: bad", "HTTP 404: bad", False),
        ("{'type': 'too_long'}", "{'type': 'filtered'}", False),
    ],
)
def test_errors_that_differ_only_in_ids_and_numbers_have_one_shape(one, other, is_same):
    shapes = {shape_of(Failure(kind="crash", message=message)) for message in (one, other)}
    assert (len(shapes) == 1) == is_same


def test_a_run_file_without_failures_gives_the_same_groups(run):
    made = run(*MIXED[:5], raising("a", "key", "sku"), raising("g", "overloaded", "Error code: 529"))
    before = [(group.key, group.title, group.attempts) for group in holodeck.why(made).groups]
    document = json.loads(made.path.read_bytes())
    for attempt in document["report"]["results"]:
        attempt.pop("failures", None)
        attempt["tool_checks"] = [{"expected": each["expected"], "met": each["met"]} for each in attempt["tool_checks"]]
    made.path.write_text(json.dumps(document))
    assert [(group.key, group.title, group.attempts) for group in holodeck.why(made.path).groups] == before
    assert holodeck.load_runs(made.path.parent)[0].report.results[1].failures[0].kind == "missing_tool"


def test_the_errors_of_0_7_1_are_typed(tmp_path):
    wrong = "expected stock(part=tube): arg 'part' mismatch: expected 'tube', got 'pad'"
    cases = [
        result("wrong", "failed", {}, errors=[wrong]),
        result("silent", "failed", {}, expected_tools=["stock"], tools_matched=False),
        result("down", "broken", errors=["Agent invocation error: HTTP 529: busy"]),
        result("no judge", "broken", {"Tone": None}),
        result("low", "failed", {"bleu": 0.2}),
    ]
    groups = holodeck.why(write_run(tmp_path / "results" / "helper", cases)).groups
    assert {group.cases[0]: (group.kind, group.title) for group in groups} == {
        "wrong": ("wrong_argument", "stock was called with the wrong part"),
        "silent": ("missing_tool", "stock was never called"),
        "down": ("provider", "The provider answered 529"),
        "no judge": ("provider", "Tone broke: the judge is down"),
        "low": ("check", "bleu was below 0.5"),
    }


def test_changes_cover_only_the_cases_that_both_runs_have_in_one_form(run):
    replies = {}

    def steered(message):
        return target(json.dumps(replies.get(message, {})))

    def made(*names, **keys):
        cases = [{"name": name, "input": name, "ground_truth": "yes"} for name in names]
        cases[-1]["expected_tools"] = keys.pop("last_expects", None)
        return run(*cases, target=steered, forbidden_tools=["cancel", "wipe"], **keys)

    replies |= {"a": {"say": "no"}, "b": {"calls": [["cancel", {}]]}}
    first = made(*"abcdef")
    replies |= {"b": {"say": "no"}, "c": {"raise": ["overloaded", ""]}, "d": {"calls": [["wipe", {}]]}}
    replies["added"] = {"say": "no"}
    found = holodeck.why(made(*"abcde", "added", "f", last_expects=["refund"], repeat=2))
    assert {change.title: (change.trend, change.new_cases) for change in found.changes.values()} == {
        "equality failed": ("grew", ["b"]),
        "The provider answered 529": ("new", ["c"]),
        "wipe was called and should not have been": ("new", ["d"]),
        "cancel was called and should not have been": ("gone", []),
    }
    assert "equality failed  (grew from 1 of 4 to 4 of 8)" in str(found)
    assert holodeck.why(first).groups[1].key == found.groups[0].key

    third = holodeck.why(made(*"abcde"))
    assert {change.trend for change in third.changes.values()} == {"same"}


def test_a_crash_that_only_moved_to_another_line_is_not_new(tmp_path):
    for hour, line in enumerate((41, 44)):
        error = f"Agent invocation error: the target raised KeyError: 'sku' (app.py:{line})"
        cases = [result("fine"), result("crashes", "broken", errors=[error])]
        path = write_run(tmp_path / "results" / "helper", cases, hour=hour)
    (change,) = holodeck.why(path).changes.values()
    assert (change.title, change.trend) == ("KeyError at app.py:44", "same")


def test_the_default_is_the_run_made_last_even_with_only_some_cases(run, tmp_path):
    run(*MIXED[:4])
    some = run(*MIXED[:4], limit=2)
    assert holodeck.why(agent=tmp_path).to_dict()["run"] == some.id
    assert [len(holodeck.why(name, agent=tmp_path).groups[0].attempts) for name in (None, "latest")] == [1, 3]


def test_the_example_of_a_long_argument_shows_where_it_differs(run):
    legs = [{"date": "2027-05-20", "flight": f"HAT{n}"} for n in range(30)]
    booked = {"flights": [*legs[:20], legs[0], *legs[21:]]}
    made = run(case("a", [{"name": "book", "args": {"flights": legs}}], calls=[["book", booked]]))
    example = holodeck.why(made).groups[0].example
    assert '"HAT20"' in example.expected[:70] and '"HAT0"' in example.actual[:70]


def test_the_end_of_a_run_shows_what_broke_however_many_groups_are_larger(run):
    missing = [case(f"{tool} {n}", [tool]) for tool in "abcdefg" for n in range(2)]
    made = run(*missing, raising("crash", "key", "sku"))
    said = "\n".join(end_of_run(Diagnosis(made.entry), made.run.report.results, everything=False))
    assert said.count("was never called") == 5 and "KeyError: 'sku'" in said
    assert "2 more groups" in said


def test_the_end_of_a_run_shows_a_new_cause_however_many_old_ones_are_larger(run, tmp_path):
    replies = {"calls": [["refund", {}]]}

    def steered(_message):
        return target(json.dumps(replies))

    cases = [*(case(f"{tool} {n}", [tool]) for tool in "abcdefg" for n in range(2)), case("refunds", ["refund"])]
    run(*cases, target=steered)
    replies.clear()
    made = run(*cases, target=steered)
    results = made.run.report.results
    said = "\n".join(end_of_run(Project.open(tmp_path).why_of(made.entry, results), results, everything=False))
    assert "refund was never called" in said and "(new)" in said and "2 more groups" in said


def test_reviewers_causes_form_groups_and_are_no_scores(run, tmp_path):
    run(*MIXED[:4])
    project = Project.open(tmp_path)
    entry = project.side("latest").last

    def tag(who, name, *causes):
        tag_attempt(project, Visitor("user", who), entry, (name, 1), causes, who)

    tag("Ann", "forgot", "Ignored  the policy", " ")
    tag("Bo", "forgot", "ignored the policy", "too slow")
    tag("Bo", "forgot and rude", "IGNORED THE POLICY")
    tag("Bo", "forgot", "ignored the policy")
    diagnosis = project.why(entry)
    (group,) = (group for group in diagnosis.groups if group.kind == "tag")
    assert (group.title, group.attempts) == ("Ignored the policy", [("forgot", 1), ("forgot and rude", 1)])
    assert diagnosis.find(group.key) is group
    assert diagnosis.words_for(("forgot", 1)) == "Ignored the policy, and 1 more"
    assert [diagnosis.words_for((name, 1)) for name in ("forgot too", "right")] == ["refund was never called", ""]
    reviews = project.state().reviews
    assert (reviews.causes_used, reviews.of(entry)) == (["Ignored the policy"], {})


def test_reports_have_the_groups_as_text_with_their_marks_and_tags(run, tmp_path):
    replies = {"calls": [["<b>|x", {}]]}

    def steered(_message):
        return target(json.dumps(replies))

    cases = case("a", ["<b>|x"]), case("b", ["<b>|x"])
    run(*cases, target=steered)
    replies.clear()
    made = run(*cases, target=steered, output=[tmp_path / "report.md"])
    row = r"| \<b\>\|x was never called (new) | 2 | a, b | 2 | a: expected"
    assert row in (tmp_path / "report.md").read_text(encoding="utf-8")

    project = Project.open(tmp_path)
    tag_attempt(project, Visitor("user", "Ann"), project.run(made.id), ("a", 1), ["gave up"], "Ann")
    markdown, page = (render_run(str(made.path), tmp_path, form) for form in ("markdown", "html"))
    assert row in markdown and "| gave up | 1 | a |" in markdown and "Changes are since" in markdown
    assert "▲ new" in page and "gave up" in page and "Changes are since" in page


def test_a_gated_run_is_explained_against_its_gates_baseline_ever_after(run, tmp_path):
    replies = {}

    def steered(_message):
        return target(json.dumps(replies))

    good = run(case("a"), target=steered)
    replies["say"] = "no"
    run(case("a"), target=steered)
    gated = run(case("a"), target=steered, baseline=good.id, confirm=False)
    for found in (holodeck.why(gated), holodeck.why(gated.run, agent=tmp_path), holodeck.why(agent=tmp_path)):
        assert found.to_dict()["baseline"] == good.id and "equality failed  (new)" in str(found)
        assert found.to_dict()["regressed"] == ["a"]
    ungated = run(case("a"), target=steered)
    assert holodeck.why(ungated).to_dict()["baseline"] == gated.id


def test_an_id_of_capital_letters_is_known_by_being_in_the_input(run):
    def lookup(message):
        raise LookupError({"reset": "got ECONNRESET", "refused": "got ECONNREFUSED"}.get(message, f"{message} is gone"))

    cases = [{"name": name, "input": name, "ground_truth": "yes"} for name in ("ZFAXYQ", "M05KNL", "reset", "refused")]
    groups = holodeck.why(run(*cases, target=lookup)).groups
    assert sorted(group.cases for group in groups) == [["ZFAXYQ", "M05KNL"], ["refused"], ["reset"]]


class Mismatch(Exception):
    pass


def test_a_graders_crash_is_typed_whatever_its_message_says(run):
    def strict(ctx):
        raise Mismatch(f"wanted HTTP 503 for {len(ctx.agent_response)}")

    made = run(case("a"), evaluations=[strict])
    (failure,) = made.run.report.results[0].failures
    assert (failure.kind, failure.error_type, failure.status) == ("crash", "Mismatch", None)
    assert "test_failure_groups.py:" in failure.place


def logged(name, passed, amount):
    call = {"id": "1", "function": {"name": "refund", "arguments": json.dumps({"amount": amount})}}
    messages = [{"role": "user", "content": "Refund me."}, {"role": "assistant", "tool_calls": [call]}]
    messages += [{"role": "tool", "tool_call_id": "1", "content": "ok"}, {"role": "assistant", "content": "Done."}]
    return json.dumps({"name": name, "passed": passed, "messages": messages})


def test_every_interface_says_where_imported_failures_differ_and_what_to_do_next(project):
    folder = project.folder
    lines = [logged("a", True, 5), logged("a", False, 50), logged("a", False, 7)]
    lines += [logged("b", True, 1), logged("b", False, 2), logged("never", False, 3)]
    (folder / "log.jsonl").write_text("\n".join(lines))
    (made,) = holodeck.import_runs(folder / "log.jsonl", project=folder)
    title = "refund was called with a different amount"

    found = holodeck.why(made.path)
    assert [(each.title, each.attempts) for each in found.differences] == [(title, [("a", 2), ("a", 3), ("b", 2)])]
    assert "passing   5\n    failing   50" in str(found)
    for said in (str(found), *(render_run("latest", folder, form) for form in ("markdown", "html"))):
        assert "with a different" in said and "holodeck test rescore" in said
        assert "3 of 4 failed attempts. 1 case never passed: never" in said

    opened = Project.open(folder)
    (written,) = why_queries.why_data(opened, None, None)["differences"]
    assert why_queries.group_data(opened, None, written["key"], 0)["total"] == written["attempts"] == 3
    results = opened.cached_run(opened.run(made.run_id)).report.results
    assert next(span.name for span in trace_of(results[1]) if span.id == written["example"]["span"]) == "refund"

    diagnosis = opened.why(opened.run(made.run_id))
    assert [diagnosis.words_for(key) for key in (("a", 2), ("never", 1))] == [title, "imported verdict failed"]
    grouped = diagnosis.grouped([(result.case_id, result.repeat) for result in results])
    cases_shown = ["".join(case[0] for case, _ in members) for _, members in grouped]
    assert cases_shown == ["abna", "aba"]

    checks = "name: imported\nimported_cases: [{name: never, expected_tools: [notify]}]\n"
    (folder / "agent.yaml").write_text(checks)
    with pytest.raises(ConfigError, match="If you have only logs") as refused:
        Project.open(folder)
    (folder / "agent.yaml").write_text(checks + str(refused.value).split("`")[1])
    assert project.run("test", "rescore", "latest").code == 1
    rescored = holodeck.why(agent=folder)
    assert "notify was never called" in str(rescored) and rescored.differences[0].title == title
