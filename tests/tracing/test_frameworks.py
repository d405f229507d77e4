"""An unchanged agent that returns only text gives its whole trace, eight attempts at once."""

import pytest
import yaml

MINI, FULL, HAIKU = 0.00021, 0.0035, 0.0015
"""What 1,000 tokens in and 100 out cost."""


def refund_case(name, amount, order, expected=None):
    expected = {"name": "refund", "args": {"order": order, "amount": expected or amount}}
    return {"name": name, "input": f"{name}. Refund {amount} on {order}", "expected_tools": [expected]}


def run_desk(project, desk, app, *styles, more=(), options=()):
    cases = [refund_case(f"{style} {n}", 20 + n, f"A{n}") for style in styles for n in range(4)]
    cases += [refund_case("too much", 999, "B1", expected=5), refund_case("raises", 13, "B2"), *more]
    agent = {"name": "helper", "target": {"python": f"{app}_app.py:answer"}, "test_cases": cases}
    project.write("agent.yaml", yaml.safe_dump(agent))
    done = project.run("test", "-j", "8", *options, env=desk.env)
    results = project.last_results()
    assert not [path for path in desk.paths if "traces" in path]
    assert "amount" in results["too much"]["errors"][0] and "999" in results["too much"]["errors"][0], done.out
    return results, [results[case["name"]] for case in cases[: 4 * len(styles)]]


def outline(result):
    """Each span but the dull ones, with the names of those that it is within."""
    spans = {span["id"]: span for span in result["trace"]}

    def path(span):
        above = path(spans[span["parent"]]) if span["parent"] else []
        return above if span["kind"] == "other" else [*above, span.get("model") or span["name"]]

    return [" > ".join(path(span)[1:]) for span in spans.values() if span["kind"] in ("model", "tool")]


def check_sub_agent(result):
    assert result["outcome"] == "passed", result["errors"]
    assert "trace_gaps" not in result
    ask, refund = result["tool_invocations"]
    order, amount = refund["args"].values()
    assert (ask["name"], ask["args"]) == ("ask_billing", {"input": f"Refund {amount} on {order}"})
    assert refund["result"] == f"refunded {amount} on {order}"
    assert result["token_usage"]["total_tokens"] == 4 * 1100
    assert result["cost"] == pytest.approx(2 * MINI + 2 * FULL)
    assert 0 < result["model_time_ms"] <= result["answer_time_ms"]


WITH_A_SUB_AGENT = [
    "triage > gpt-4o-mini",
    "triage > ask_billing",
    "triage > ask_billing > billing > gpt-4o",
    "triage > ask_billing > billing > refund",
    "triage > ask_billing > billing > gpt-4o",
    "triage > gpt-4o-mini",
]
REFUSED = {"name": "refused", "input": "Refund x on B3", "expected_tools": ["refund"]}
ONLY_THAT = {"forbidden_tools": ["refund"], "tool_order": "exact", "max_tool_calls": 1}
HELD = refund_case("careful", 5, "B4")


def test_pydantic_ai(project, desk):
    results, right = run_desk(project, desk, "pydantic_ai", "whole", "stream", more=[REFUSED, HELD])
    for result in right:
        check_sub_agent(result)
        assert outline(result) == WITH_A_SUB_AGENT
    crashed = results["raises"]
    assert (crashed["outcome"], crashed["tool_calls"]) == ("broken", ["ask_billing", "refund"])
    assert crashed["tool_invocations"][1]["error"] == "ValueError: the ledger is locked"
    assert crashed["cost"] == pytest.approx(MINI + FULL)
    assert "it was called, but did not run" in results["careful"]["errors"][0]
    assert results["refused"]["errors"] == ["expected refund: it was called, but did not run"]


def test_langgraph(project, desk):
    stopped = [refund_case(name, 5, "B4") for name in ("rejected", "paused", "missing")]
    structured = refund_case("structured", 5, "B5") | {"expected_tools": []}
    direct = {
        "name": "direct",
        "input": "direct",
        "expected_tools": [{"name": "call_an_agent", "args": {"order": "A1"}}],
    }
    more = [REFUSED, *stopped, structured, direct, refund_case("cached", 5, "B6")]
    results, right = run_desk(project, desk, "langgraph", "whole", "stream", "async", "messages", more=more)
    for case in stopped:
        assert "it was called, but did not run" in str(results[case["name"]]["errors"]), case
    assert results["structured"]["outcome"] == results["direct"]["outcome"] == "passed"
    assert results["cached"]["cost"] == pytest.approx(FULL)
    for result in right:
        check_sub_agent(result)
        assert outline(result) == WITH_A_SUB_AGENT
    assert results["raises"]["tool_invocations"][1]["error"] == "ValueError: the ledger is locked"
    assert results["refused"]["errors"] == ["expected refund: it was called, but did not run"]


def test_the_agents_sdk_with_agents_as_tools_and_handoffs(project, desk):
    stopped = [REFUSED, HELD, refund_case("guarded", 5, "VIP"), refund_case("untraced", 5, "VIP")]
    more = [*stopped, refund_case("approved", 5, "B5") | ONLY_THAT]
    results, right = run_desk(project, desk, "agents_sdk", "whole", "stream", "handoff", more=more)
    assert (results["approved"]["outcome"], results["approved"]["tool_calls"]) == ("passed", ["refund"])
    assert [call.get("ran", True) for call in results["approved"]["tool_invocations"]] == [False, True]
    for result in right[:8]:
        check_sub_agent(result)
        assert [line.replace("Agent workflow > ", "") for line in outline(result)] == WITH_A_SUB_AGENT
    for result in right[8:]:
        assert (result["outcome"], result["tool_calls"]) == ("passed", ["transfer_to_billing", "refund"])
        assert [call["error"] for call in result["tool_invocations"]] == [None, None]
        assert result["cost"] == pytest.approx(MINI + 2 * FULL)
    assert "An error occurred" in results["raises"]["tool_invocations"][1]["error"]
    assert results["raises"]["outcome"] == "passed"
    for case in stopped:
        assert "it was called, but did not run" in str(results[case["name"]]["errors"]), case


@pytest.mark.parametrize(
    ("app", "name", "price"), [("openai", "gpt-4o", FULL), ("anthropic", "claude-haiku-4-5", HAIKU)]
)
def test_a_plain_loop_has_its_calls_read_from_its_messages(project, desk, app, name, price):
    results, right = run_desk(project, desk, app, "whole", "stream", "async", options=["--max-cost", "1"])
    for result in right:
        assert result["outcome"] == "passed", result["errors"]
        assert outline(result) == [name, "refund", name]
        assert result["tool_invocations"][0]["result"].startswith("refunded 2")
        assert result["cost"] == pytest.approx(2 * price)
    crashed = results["raises"]
    assert (crashed["outcome"], crashed["tool_calls"]) == ("broken", ["refund"])
    assert crashed["tool_invocations"][0]["result_unknown"]


def test_a_plain_loop_that_asks_the_user_first_or_sends_the_model_no_result(project, desk):
    def conversation(name, reply, of_reply=(), **rules):
        return {"name": name, "turns": [{"input": "Refund 5 on A1"}, {"input": reply, **dict(of_reply)}], **rules}

    took_effect = {"forbidden_tools": [{"name": "refund", "succeeded": True}]}
    cases = [
        conversation("once", "yes", expected_tools=["refund"], **ONLY_THAT),
        conversation("in its turn", "yes", {"forbidden_tools": ["refund"]}),
        conversation("declined", "no", **took_effect),
        refund_case("at once", 5, "A1") | ONLY_THAT,
        {"name": "by its own code", "input": "by its own code", "forbidden_tools": ["refund"]},
        {"name": "unknown outcome", "input": "at once. Refund 5 on A1", **took_effect},
    ]
    agent = {"name": "helper", "target": {"python": "openai_app.py:confirming"}, "test_cases": cases}
    project.write("agent.yaml", yaml.safe_dump(agent))
    project.run("test", env=desk.env)
    outcomes = [result["outcome"] for result in project.last_results().values()]
    assert outcomes == ["passed", "failed", "passed", "passed", "broken", "broken"]
