import random
import re

import pytest

from holodeck.analysis.call_pairing import is_lookup, pair_calls
from holodeck.analysis.departures import departures
from holodeck.analysis.divergence import closest_divergence, diverge
from holodeck.analysis.value_differences import value_differences
from holodeck.reports.html.marked_values import marked_values
from holodeck.reports.html.side_by_side import case_side_by_side
from holodeck.reports.html.tags import join
from holodeck.runs.results import TestResult, ToolCheck, ToolInvocation, TraceGap, WrongArgument


def call(name, result="ok", error=None, **args):
    return ToolInvocation(name=name, args=args, result=result, error=error)


def attempt(calls, passed=False, **more):
    fields = {"test_input": "q", "passed": passed, "outcome": "passed" if passed else "failed"}
    return TestResult(tool_invocations=calls, **fields | more)


def first(passing, failing, **more):
    step = diverge(attempt(passing, passed=True), attempt(failing, **more)).first
    return step and (step.kind, *step.tools)


def marks(fragments):
    return [text.replace("&quot;", '"') for text in re.findall("<mark>(.*?)</mark>", join(fragments))]


GET = call("get_order", {"days": 9}, id="A1")
REFUND = call("refund", id="A1", amount=5)
MORE = call("refund", id="A1", amount=50)
THINK = call("think", thought="The order is new enough to be refunded")
RETHINK = call("think", thought="I believe that this order can be refunded")
DENIED = call("refund", None, "denied", id="A1", amount=500)


@pytest.mark.parametrize(
    ("passing", "failing", "expected"),
    [
        ([GET, REFUND], [GET, REFUND], None),
        ([GET, REFUND], [GET, call("cancel", id="A1")], ("tool", "refund", "cancel")),
        ([GET, THINK, REFUND], [call("search_faq"), RETHINK, GET, GET, MORE], ("arguments", "refund")),
        ([GET, REFUND], [call("get_order", {"days": 90}, id="A1")], ("result", "get_order")),
        ([GET, REFUND], [call("get_order", None, "down", id="A1")], ("error", "get_order")),
        ([GET, REFUND], [], ("missing", "refund")),
        ([GET, REFUND], [GET, REFUND, REFUND], ("extra", "refund")),
        ([REFUND, call("notify")], [DENIED, REFUND], ("missing", "notify")),
        ([DENIED, REFUND], [MORE], ("arguments", "refund")),
        ([REFUND, call("notify")], [call("notify"), REFUND], ("order", "notify")),
        ([GET, REFUND], [call("get_order", id="A2"), call("refund", id="A2", amount=5)], ("arguments", "get_order")),
        ([GET, REFUND], [call("get_order", id="A2"), MORE], ("arguments", "refund")),
        ([THINK, GET], [RETHINK, call("search_faq")], ("tool", "get_order", "search_faq")),
        ([call("meet", at="2027-01-04T10:00")], [call("meet", at="2027-01-04T11:00")], ("arguments", "meet")),
    ],
)
def test_the_first_step_that_differs_in_substance_is_found(passing, failing, expected):
    assert first(passing, failing) == expected


@pytest.mark.parametrize(
    "result",
    [
        lambda id, time: {"id": id, "created": time},
        lambda id, time: f'{{"booking": {{"bookingId": "{id}", "when": "{time}"}}}}',
        lambda id, time: str({"id": id, "ok": True, "updated_at": time}),
        lambda id, time: f"Booked {id} at {time}.",
    ],
)
def test_new_ids_and_times_are_no_difference_even_when_they_are_passed_on(result):
    def calls(id, time, amount):
        return [call("book", result(id, time)), call("confirm", booking=id), call("pay", booking=id, amount=amount)]

    passing = calls("BK-1041", "2027-01-04T10:00:01Z", 5)
    assert first(passing, calls("BK-2207", "2027-01-05T11:30:00.5Z", 5)) is None
    failing = attempt(calls("BK-2207", "2027-01-05T11:30:00.5Z", 6))
    assert [each.path for each in diverge(attempt(passing), failing).first.differences] == [("amount",)]


def test_a_lookup_that_a_failed_check_is_about_differs_in_substance():
    passing, failing = [GET, REFUND], [call("get_order", id="a1"), MORE]
    wrong = WrongArgument(argument="id", expected="A1", actual="a1")
    check = ToolCheck(expected="get_order", met=False, tool="get_order", tool_call=0, wrong_arguments=[wrong])
    assert first(passing, failing, tool_checks=[check]) == ("arguments", "get_order")


def test_a_crash_comes_before_the_calls_that_it_prevented():
    assert first([GET, REFUND], [GET], outcome="broken", broken_by="agent") == ("stopped",)


def test_calls_that_could_not_be_seen_are_not_called_missing():
    assert diverge(attempt([GET]), attempt([], trace_gaps=[TraceGap(message="lost", hides_calls=True)])) is None
    assert diverge(attempt([]), attempt([])) is None


def test_the_most_alike_passing_attempt_is_chosen():
    far, near = attempt([call("escalate"), call("notify")]), attempt([GET, REFUND])
    assert closest_divergence([far, near], attempt([GET, MORE])).passing is near


@pytest.mark.parametrize(
    ("name", "expected"),
    [("getOrder", True), ("crm.search_users", True), ("check_in", False), ("get_or_create", False), ("pay", False)],
)
def test_a_tool_is_a_lookup_only_if_its_name_says_so(name, expected):
    assert is_lookup(name) is expected


def test_every_call_is_in_exactly_one_pair_and_the_right_side_keeps_its_order():
    dice = random.Random(1)
    calls = [GET, REFUND, MORE, THINK, RETHINK, DENIED, call("notify"), call("cancel"), call("search")]
    for _ in range(300):
        left, right = (dice.choices(calls, k=dice.randrange(8)) for _ in "lr")
        pairs = pair_calls(left, right)
        assert sorted(at for at, _ in pairs if at is not None) == list(range(len(left)))
        assert [at for _, at in pairs if at is not None] == list(range(len(right)))
        assert join(case_side_by_side(("a", attempt(left)), ("b", attempt(right, passed=True))))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ({"legs": [{"no": 1, "day": 2}, {"no": 3}]}, {"legs": [{"no": 1, "day": 4}, {"no": 3}]}, ["2", "4"]),
        ({"seats": ["a", "b", "c"]}, {"seats": ["x", "a", "b", "c"]}, ['"x"']),
        ({"n": 7, "on": 1, "same": 1}, {"n": "7", "on": True, "same": 1.0}, ["7", '"7"', "1", "true"]),
        ({"note": None}, {}, ["null"]),
        ({"note": "word " * 900 + "yes"}, {"note": "word " * 900 + "<no>"}, ["yes", "&lt;no&gt;"]),
    ],
)
def test_only_the_values_that_differ_are_marked(left, right, expected):
    assert marks(marked_values(left, right, value_differences(left, right))) == expected


def test_failed_repeats_are_grouped_by_their_first_difference_from_a_passing_one():
    results = [attempt([GET, REFUND], passed=True, case_id=case) for case in "ab"]
    failing = [("a", [GET, MORE]), ("a", [GET]), ("a", [REFUND]), ("b", [THINK, MORE]), ("never passed", [MORE])]
    results += [attempt(calls, case_id=case, repeat=repeat) for repeat, (case, calls) in enumerate(failing, 2)]
    assert [(each.title, each.attempts) for each in departures(results)] == [
        ("refund was called with a different amount", [("a", 2), ("b", 5)]),
        ("A call of refund is missing", [("a", 3)]),
    ]


def test_a_fixed_case_keeps_the_base_on_the_left():
    sides = ("Base", attempt([GET, MORE])), ("New", attempt([GET, REFUND], passed=True))
    assert marks(case_side_by_side(*sides)) == ["50", "5"]
