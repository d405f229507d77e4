"""A trace's sums and outline, and the export's conversation and waterfall."""

import html
import json
import re

import pytest

from holodeck.analysis.span_tree import SpanTree
from holodeck.api.trace_queries import outline_data, spans_data
from holodeck.reports.html.report import attempt_list
from holodeck.reports.span_texts import gap_lines, main_arguments
from holodeck.runs.results import TestResult
from tests.support.traces import Traced


def attempt(traced, **more):
    return TestResult.model_validate_json(json.dumps(traced.result(**more)))


def exported(result):
    return attempt_list([result], False, lambda _: (), with_traces=True)


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def outline(result, within=None, offset=0, minor=False):
    return outline_data(result, within, offset, with_minor=minor)


def test_a_line_sums_the_model_calls_inside_it_and_each_model_has_its_cost():
    result = attempt(Traced("a").turn("Hello.", steps=2))
    data = outline(result)
    assert [(each["model"], each["calls"], each["cost"]) for each in data["models"]] == [
        ("large", 2, 0.0024),
        ("small", 2, 0.00024),
    ]
    lines = {line["name"]: line for line in data["outline"]}
    assert (lines["Turn 1"]["tokens_in"], lines["Turn 1"]["cost"], lines["billing 1"]["cost"]) == (400, 0.00264, 0.0024)
    assert "large 2 200 40 $0.0024 small 2 200 40 $0.00024 All models 4 400 80 $0.0026" in words(exported(result))


def test_a_cost_that_leaves_out_a_model_is_not_given_as_the_whole():
    traced = Traced("a").turn("Hello.")
    del traced.spans[-1]["cost"]
    assert outline(attempt(traced))["outline"][0]["cost"] is None
    assert "All models 3 300 60 ≥ $0.0013" in words(exported(attempt(traced)))


def test_plumbing_is_minor_unless_it_is_slow_or_an_error_began_in_it():
    traced = Traced("a").turn("Hello.")
    data = outline(attempt(traced))
    names = {line["id"]: line["name"] for line in data["outline"]}
    assert [(line["name"], names.get(line["parent"])) for line in data["outline"]][2:6] == [
        ("small", "triage"),
        ("find_order", "triage"),
        ("billing 1", "triage"),
        ("large", "billing 1"),
    ]
    assert (data["minor_omitted"], len(outline(attempt(traced), minor=True)["outline"])) == (10, 18)

    node, sequence, prompt, _, router = traced.spans[2:7]
    prompt["error"], sequence["error"], node["error"] = "no such key", "no such key", "KeyError: no such key"
    router["duration_ms"] = 500
    data = outline(attempt(traced))
    assert [line["name"] for line in data["outline"] if line["kind"] == "other"][-2:] == ["Prompt", "should_continue"]
    assert [error["name"] for error in data["errors"]] == ["Prompt"]


def test_every_span_of_a_large_trace_is_reached_from_its_outline():
    result = attempt(Traced("a").turn("Hello.", agents=3, steps=13, error="It timed out."))
    top = outline(result)["outline"]
    assert [(line["spans_inside"], line["errors_inside"]) for line in top if "spans_inside" in line] == [
        (91, 0),
        (91, 0),
        (91, 1),
    ]
    reached, waiting = set(), [(None, 0)]
    while waiting:
        within, offset = waiting.pop()
        data = outline(result, within, offset, minor=True)
        reached |= {line["id"] for line in data["outline"]}
        waiting += [(line["id"], 0) for line in data["outline"] if "spans_inside" in line]
        if data["next_offset"]:
            waiting.append((within, data["next_offset"]))
    assert reached == {span.id for span in result.trace}


def test_a_trace_may_nest_thousands_deep():
    traced = Traced("a").turn("Hello.")
    parent = traced.spans[0]
    for level in range(1500):
        parent = traced.span("other" if level % 5 else "agent", f"step {level}", parent)
    page = exported(attempt(traced))
    assert "level 1,501 step 1499" in words(page)
    assert SpanTree(attempt(traced)).roots[0].size == len(traced.spans)


@pytest.mark.parametrize("place", ["/conversation/0/content", "/tool_invocations/0/result"])
def test_references_cannot_make_a_page_or_a_reply_much_larger_than_the_file(place):
    traced = Traced("a").turn("long " * 5000)
    traced.calls[0]["result"] = list(range(5000))
    for _ in range(100):
        traced.span("agent", "echo", traced.spans[0], input=[{"$same_as": place}] * 20)
        traced.span("tool", "echo", traced.spans[0], tool_call=0)
    result = attempt(traced)
    assert len(exported(result)) < 1_000_000
    assert len(json.dumps(spans_data(result, [span.id for span in result.trace[-20:]]))) < 200_000


@pytest.mark.parametrize(
    "odd",
    [
        {"output": [{"role": None, "content": [1], "tool_calls": [None, {"name": {}}], "thinking": 2}]},
        {"input": [{"$repeated": "x"}, {"$repeated": 1, "role": 3}], "output": [{"$repeated": 2}]},
        {"start_ms": -1e100, "duration_ms": 1e100, "tool_call": -1, "turn": 99, "parent": "gone"},
        {"id": '"><img src=x>', "name": "<img src=x>", "model": "<img src=x>", "error": "<img src=x>"},
    ],
)
def test_an_odd_span_is_shown_as_text(odd):
    traced = Traced("a").turn("Hello.")
    traced.spans[-1] |= odd
    assert "<img" not in exported(attempt(traced))
    assert outline(attempt(traced))["span_count"] == len(traced.spans)


def test_the_export_leaves_out_a_trace_that_only_repeats_the_chat():
    def shows_trace(sent):
        result = attempt(Traced("a").turn("Hello."))
        turn, call = result.trace[0], next(span for span in result.trace if span.kind == "model")
        turn.input, turn.output, call.parent = "Hello.", "Hi.", turn.id
        call.input, call.output = [{"role": "user", "content": sent}], [{"role": "assistant", "content": "Hi."}]
        result.trace = [turn, call]
        return "hd-whole-trace" in exported(result)

    assert (shows_trace("Hello."), shows_trace("Retrieved: nothing. Hello.")) == (False, True)


def test_a_long_traceback_or_expectation_is_folded_so_that_the_reason_is_in_view():
    def shown(size):
        check = {"expected": f"refund(note={'x' * size})", "met": False, "reason": "amount was 9"}
        return exported(attempt(Traced("a").turn("Hello."), traceback="frame " * size, tool_checks=[check]))

    short, long = shown(10), shown(500)
    assert [bool(re.search("open[^>]*><summary>Traceback", page)) for page in (short, long)] == [True, False]
    assert "missed refund(note=xxxxxxxxxx) amount was 9" in words(short)
    assert "missed amount was 9 refund(note=" in words(long)


def test_the_export_has_each_long_text_once_and_every_link_leads_somewhere():
    page = exported(attempt(Traced("a").turn("One.").turn("Two.", error="It timed out.")))
    assert page.count("The end of the prompt.") == 1
    assert "(the same as above: You are a help desk" in page
    ids = re.findall(' id="([^"]*)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall('href="#([^"]*)"', page)) <= set(ids)
    assert re.search(r"\(\d+ messages that earlier spans show\)", page)


def test_a_run_from_before_traces_shows_its_calls_with_no_timings():
    page = words(exported(attempt(Traced("a").turn("Hello."), trace=[])))
    assert "Trace (3 spans) This run has no timings." in page


def test_a_gap_is_said_once_with_its_turns():
    gaps = [{"turn": turn, "message": "spans came late."} for turn in (0, 1)]
    result = attempt(Traced("a").turn("One.").turn("Two."), trace_gaps=gaps)
    assert gap_lines(result) == ["The trace of turns 1, 2 may be incomplete: spans came late."]
    assert gap_lines(result)[0] in words(exported(result))


def test_a_model_call_goes_by_its_model():
    traced = Traced("a").turn("Hello.")
    traced.spans[-1]["name"] = "ChatOpenAI"
    assert outline(attempt(traced))["outline"][-1]["name"] == "small"
    assert "model small answer to Hello." in words(exported(attempt(traced)))


def test_bars_start_within_their_turn_and_share_one_scale():
    times = [(None, 0, 100), ("1", 50, 50), (None, 500, 200), ("3", 550, 900)]
    trace = [
        {"id": str(number), "parent": parent, "kind": "agent", "name": "a", "start_ms": start, "duration_ms": took}
        for number, (parent, start, took) in enumerate(times, 1)
    ]
    bars = re.findall(r"left:(\d+).00%;width:(\d+)", exported(attempt(Traced("a").turn("Hello."), trace=trace)))
    assert bars == [("0", "50"), ("25", "25"), ("0", "100"), ("25", "75")]


def test_plain_arguments_come_before_lists():
    assert main_arguments({"seats": [1, {"row": None}], "id": "Z7", "paid": True}) == (
        'id=Z7, paid=true, seats=[1, {"row": null}]'
    )
