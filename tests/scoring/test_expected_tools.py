import pytest

from holodeck.config.schema.cases import ExpectedTool
from holodeck.runs.results import ToolInvocation
from holodeck.scoring.expected_tools import Matching
from tests.support.project import case


def met(expected, *calls, offered=()):
    invocations = [ToolInvocation(name=name, args=args) for name, args in calls]
    return not Matching(expected, dict(enumerate(invocations)), dict.fromkeys(offered, ())).verdict().errors


@pytest.mark.parametrize(
    ("matcher", "value", "matches"),
    [
        (2, 2.0, True),
        (2, "2", False),
        (True, 1, False),
        ([1, {"a": True}], [1.0, {"a": True}], True),
        ([1, 2], [2, 1], False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        (None, None, True),
        ({"fuzzy": " Runner  Bean"}, "runner bean", True),
        ({"fuzzy": "1,250.0"}, 1250, True),
        ({"fuzzy": "40%"}, 0.4, True),
        ({"fuzzy": "12345678901234567"}, 12345678901234568, False),
        ({"fuzzy": "12345678901234567"}, "12345678901234567", True),
        ({"fuzzy": "350"}, "3,50", False),
        ({"fuzzy": "12"}, "1 2", False),
        ({"fuzzy": "7"}, "007", False),
        ({"fuzzy": "0"}, 1e-10, False),
        ({"fuzzy": "0.3"}, 0.1 + 0.2, True),
        ({"fuzzy": "seats 1,2"}, "seats 12", False),
        ({"fuzzy": "O'Hare"}, "O’Hare", True),
        ({"regex": "true"}, True, True),
        ({"fuzzy": "bean"}, "beans", False),
        ({"regex": r"\d+"}, 12, True),
        ({"regex": r"\d+"}, "12a", False),
    ],
)
def test_an_argument_matches_exactly_roughly_or_by_pattern(matcher, value, matches):
    assert met([ExpectedTool(name="f", args={"x": matcher})], ("f", {"x": value, "other": 1})) is matches


def test_a_listed_argument_must_be_passed():
    assert not met([ExpectedTool(name="f", args={"x": None})], ("f", {}))


def test_an_empty_list_forbids_any_call():
    assert met([])
    assert not met([], ("f", {}))


@pytest.mark.parametrize(
    ("expected", "called", "offered", "is_met"),
    [
        ("lock_door", "unlock_door", [], False),
        ("refund", "check_refund_policy", [], False),
        ("refund", "issue_refund", [], False),
        ("Refund", "refund", [], False),
        ("*_refund", "issue_refund", [], True),
        ("get_*", "forget_it", [], False),
        ("lock_door", "unlock_door", ["unlock_door"], False),
        ("search", "search_archive", ["search_archive"], True),
        ("weather", "getWeather", ["getWeather", "roll"], True),
        ("search", "search_archive", ["search", "search_archive"], False),
    ],
)
def test_a_name_matches_exactly_by_glob_or_as_the_short_name_of_one_known_tool(expected, called, offered, is_met):
    assert met([expected], (called, {}), offered=offered) is is_met


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        (["issue_refund", "check_refund_policy"], "'refund' matches several tools: issue_refund, check_refund_policy"),
        (["check_refund_policy"], "no tool is named 'refund'. If you mean 'check_refund_policy'"),
    ],
)
def test_a_short_name_that_is_not_plainly_one_tools_is_refused_at_load(project, model, tools, message):
    declared = [project.function_tool(name, f"def {name}(): pass") for name in tools]
    project.agent(case("a", "hi", expected_tools=["refund"]), metrics=None, tools=declared)
    for command in ("validate", "test"):
        done = project.run(command)
        assert (done.code, message in done.err, model.requests) == (2, True, [])


def test_each_entry_needs_calls_of_its_own_however_they_are_ordered():
    twice = ExpectedTool(name="f", args={"x": 1}, count=2)
    assert not met(["roll", "roll"], ("roll", {}))
    assert met(["roll", "roll"], ("roll", {}), ("roll", {}))
    assert not met([twice], ("f", {"x": 1}), ("f", {"x": 2}))
    assert not met([twice, "f"], ("f", {"x": 1}), ("f", {"x": 1}))
    assert met(["*", "f", twice], ("f", {"x": 1}), ("f", {"x": 1}), ("f", {"x": 2}), ("g", {}))


def test_a_call_that_never_ran_meets_nothing_and_succeeded_demands_no_error(project):
    tool = project.function_tool("pay", "def pay(amount: int): return 1 / amount")
    calls = {
        "ran": 'CALL pay {"amount": 1}',
        "raised": 'CALL pay {"amount": 0}',
        "bad arguments": 'CALL pay {"amount": "much"}',
        "no object": "CALL pay [1]",
    }
    cases = [case(name, text, expected_tools=["pay"]) for name, text in calls.items()]
    cases += [case(f"{name}!", calls[name], expected_tools=[{"name": "pay", "succeeded": True}]) for name in calls]
    cases.append(case("no such tool", "CALL refund {}", expected_tools=["refund"]))
    project.agent(*cases, metrics=None, tools=[tool])
    for command in (["test"], ["test", "rescore"]):
        project.run(*command)
        assert [name for name, outcome in project.outcomes().items() if outcome == "passed"] == [
            "ran",
            "raised",
            "ran!",
        ]
