import pytest

from holodeck.config.schema.cases import ExpectedTool
from holodeck.runs.results import ToolInvocation
from holodeck.scoring.expected_tools import check_tools


def met(expected, *calls, offered=()):
    invocations = [ToolInvocation(name=name, args=args) for name, args in calls]
    return not check_tools(expected, invocations, dict.fromkeys(offered, "")).errors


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


def test_a_tools_own_name_matches_only_that_tool():
    assert met(["search"], ("search_archive", {}), offered=["search_archive"])
    assert not met(["search"], ("search_archive", {}), offered=["search", "search_archive"])


def test_count_needs_that_many_matching_calls_and_one_call_may_serve_two_entries():
    twice = ExpectedTool(name="f", args={"x": 1}, count=2)
    assert not met([twice], ("f", {"x": 1}), ("f", {"x": 2}))
    assert met([twice, "f"], ("g", {}), ("f", {"x": 1}), ("f", {"x": 1}))
