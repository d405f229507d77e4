"""`h.span`, and what a trace keeps."""

import asyncio
import base64
import dataclasses
import functools
import json
import math
import signal
import sys
import time
from collections.abc import Iterable

import pydantic
import pytest
from opentelemetry import trace

import holodeck
from holodeck import h
from holodeck.raw_spans import MAX_SPANS
from holodeck.runs.trace import trace_of
from tests.support.project import case, wait_until


def attempt(folder, target, case=None, **options):
    cases = [case or {"input": "Refund A1"}]
    return holodeck.evaluate(name="desk", folder=folder, target=target, cases=cases, **options).run.report.results[0]


@h.span(kind="tool")
def refund(order, amount=5, **more):
    return {"refunded": amount}


@h.span("search", kind="retrieval")
async def search(query):
    return ["Refunds take 5 days.", {"content": "Keep the receipt."}]


def ask_model(name, messages, reply="Done."):
    with h.span("chat", kind="model", input=messages) as span:
        span.model, span.input_tokens, span.output_tokens = name, 1000, 100
        span.output = [{"role": "assistant", "content": reply}]
    return span.output[0]


def test_hand_written_code_gives_calls_context_and_a_cost_for_each_model(tmp_path):
    @h.span
    async def answer(message):
        await search(message)
        with h.span("billing", kind="agent"):
            ask_model("gpt-4o", [])
            await asyncio.to_thread(refund, "A1", note="late")
        return ask_model("gpt-4o-mini", [])["content"]

    expected = [{"name": "refund", "args": {"order": "A1", "note": "late"}}]
    result = attempt(tmp_path, answer, {"input": "Refund A1", "expected_tools": expected})
    assert result.outcome == "passed"
    assert [(span.parent, span.kind, span.name) for span in result.trace] == [
        (None, "agent", "Turn 1"),
        ("1", "other", "answer"),
        ("2", "retrieval", "search"),
        ("2", "agent", "billing"),
        ("4", "model", "chat"),
        ("4", "tool", "refund"),
        ("2", "model", "chat"),
    ]
    assert result.retrieval_context == ["Refunds take 5 days.", "Keep the receipt."]
    assert result.tool_invocations[0].result == {"refunded": 5}
    assert [span.cost for span in result.trace if span.model] == pytest.approx([0.0035, 0.00021])
    assert result.cost == pytest.approx(0.00371)


def test_outside_a_run_a_span_does_nothing():
    with h.span("x", kind="no such kind") as span:
        span.output = refund("A1")
    assert span.output == {"refunded": 5}


def test_what_the_target_returns_wins(tmp_path):
    def answer(message):
        ask_model("gpt-4o", [])
        refund("A1")
        return {"text": "Done.", "tool_calls": ["notify"], "cost": 1.5}

    result = attempt(tmp_path, answer)
    assert (result.tool_calls, result.cost, result.token_usage.total_tokens) == (["notify"], 1.5, 1100)
    assert (result.trace[2].name, result.trace[2].input) == ("refund", {"order": "A1"})


@pytest.mark.parametrize(
    ("returned", "rules", "outcome"),
    [
        ([], {"forbidden_tools": ["refund"]}, "failed"),
        (["shop.refund"], {"forbidden_tools": ["refund"], "expected_tools": ["shop.refund"]}, "passed"),
    ],
)
def test_a_traced_call_that_a_check_names_counts_once_whatever_the_target_returns(tmp_path, returned, rules, outcome):
    def answer(message):
        refund("A1")
        return {"text": "Done.", "tool_calls": returned}

    result = attempt(tmp_path, answer, {"input": "Refund A1", **rules})
    assert (result.outcome, [span.tool_call for span in result.trace]) == (outcome, [None, 0])


@pytest.mark.parametrize("trouble", ["lost connection", "timeout"])
def test_an_agent_that_refunded_and_then_broke_keeps_its_trace_and_is_not_run_again(tmp_path, trouble):
    runs = []

    async def answer(message):
        runs.append(refund("A1"))
        with h.span("notify"):
            if trouble == "timeout":
                await asyncio.sleep(60)
            raise ConnectionError("lost")

    result = attempt(tmp_path, answer, timeout=0.3 if trouble == "timeout" else 60)
    assert (len(runs), result.outcome, result.tool_calls) == (1, "broken", ["refund"])
    assert [bool(span.error) for span in result.trace] == [True, False, True]


def test_a_history_that_is_sent_again_at_each_call_is_stored_once(tmp_path):
    def looping(calls):
        def answer(message):
            history = []
            for number in range(calls):
                history.append({"role": "user", "content": f"{number} " + "word " * 50})
                history.append(ask_model("gpt-4o", [{"role": "system", "content": f"It is {time.time()}"}, *history]))
            return "Done."

        return attempt(tmp_path, answer)

    short, long = looping(40), looping(160)
    assert len(long.model_dump_json()) < 4.3 * len(short.model_dump_json())
    assert long.trace[-1].input[-2:] == [{"$repeated": 317}, {"role": "user", "content": "159 " + "word " * 50}]


def test_a_state_keeps_no_picture_and_its_history_once_under_any_name(tmp_path):
    picture = base64.b64encode(bytes(range(256)) * 4).decode()
    gene = "ACGT" * 200

    def answer(message):
        state = {"screen": f"data:image/png;base64,{picture[:80]}", "file": picture, "gene": gene, "steps": []}
        for number in range(50):
            state["steps"].append({"note": f"step {number}, " * 20})
            with h.span("node", input=state):
                pass
        return "Done."

    stored = attempt(tmp_path, answer).model_dump_json()
    assert picture[:80] not in stored and gene in stored
    assert stored.count("step 10, " * 20) <= 2


@pytest.mark.parametrize("grows", ["{notes} {note}", "{note}\n{notes}"])
def test_a_state_that_is_one_growing_text_is_stored_once(tmp_path, grows):
    def looping(steps):
        def answer(message):
            notes = ""
            for number in range(steps):
                with h.span("node", input={"notes": notes}) as span:
                    ask_model("gpt-4o", [{"role": "user", "content": f"Step {number}. Notes: {notes} What next?"}])
                    notes = grows.format(notes=notes, note=f"finding {number}, " * 20)
                    span.output = {"notes": notes}
            return "Done."

        return attempt(tmp_path, answer).model_dump_json()

    short, long = looping(40), looping(160)
    assert len(long) < 4.3 * len(short)
    assert all(f"finding {number}, " * 20 in long for number in range(160))


def test_a_span_uses_up_no_iterator_and_takes_any_value(tmp_path):
    @dataclasses.dataclass
    class Page:
        rows: Iterable[int]
        key: str = dataclasses.field(default="kept to itself", repr=False)

    class Table(pydantic.BaseModel):
        rows: Iterable[int]

    def answer(message):
        odd = {(1, 2): 10**5000, "text": "\ud800", "number": math.nan}
        odd["itself"] = odd
        echo = h.span(kind="tool")(functools.partial(lambda *values: values))
        page, table, _ = echo(Page(iter([1, 2])), Table(rows=iter([3])), odd)
        return str([*page.rows, *table.rows])

    result = attempt(tmp_path, answer)
    assert (result.outcome, result.agent_response) == ("passed", "[1, 2, 3]")
    page, _, odd = result.tool_invocations[0].result
    assert (page, odd["itself"]) == ({"rows": "<list_iterator>"}, "<dict>")


def test_a_stream_that_is_left_open_leaves_the_calls_and_the_cost_unknown(tmp_path):
    def answer(message):
        ask_model("gpt-4o", [])
        trace.get_tracer("a library").start_span("chat", attributes={"gen_ai.operation.name": "chat"})
        return "Done."

    result = attempt(tmp_path, answer, {"input": "Refund A1", "expected_tools": []})
    assert (result.outcome, result.cost) == ("broken", None)


def test_a_long_text_is_stored_once_and_read_back_in_each_place(tmp_path):
    page = "policy " * 1000

    def answer(message):
        found = h.span("read", kind="tool")(lambda: page)()
        return ask_model("gpt-4o", [{"role": "tool", "content": found}])["content"]

    result = attempt(tmp_path, answer)
    assert result.model_dump_json().count(page) == 1
    _, tool, model = trace_of(result)
    assert tool.output == model.input[0]["content"] == page


def test_secrets_and_attached_files_stay_out_of_a_trace(tmp_path, monkeypatch):
    monkeypatch.setenv("BILLING_API_KEY", "Zq81xKp04LmN7tRw")
    (tmp_path / "letter.txt").write_text("A confidential letter.")

    def answer(message):
        with h.span("sign in", input={"password": "from-a-vault-81", "header": "Zq81xKp04LmN7tRw"}):
            return ask_model("gpt-4o", [{"role": "user", "content": message}])["content"]

    plain = attempt(tmp_path, answer)
    assert plain.trace[1].input == {"password": "***", "header": "***"}
    with_file = attempt(tmp_path, answer, {"input": "Read it", "files": [{"path": "letter.txt", "type": "text"}]})
    assert with_file.outcome == "passed" and "confidential" not in with_file.model_dump_json()


def test_past_the_limit_of_spans_the_trace_says_so_and_an_unseen_call_is_no_failure(tmp_path):
    def answer(message):
        ask_model("gpt-4o", [])
        for _ in range(MAX_SPANS):
            with h.span("step"):
                pass
        return json.dumps(refund("A1"))

    result = attempt(tmp_path, answer, {"input": "Refund A1", "expected_tools": ["refund"]})
    assert (result.outcome, result.cost, len(result.trace)) == ("broken", None, MAX_SPANS + 1)
    assert "more than 10,000 spans" in result.trace_gaps[0].message


def test_a_run_leaves_the_libraries_as_they_were(tmp_path):
    import openai
    from opentelemetry import trace
    from opentelemetry.sdk.trace import Span

    def state():
        return (
            list(sys.meta_path),
            vars(Span)["start"],
            vars(trace.ProxyTracer)["_tracer"],
            type(trace.get_tracer_provider()),
        )

    def answer(message):
        with trace.get_tracer("mine").start_as_current_span(
            "lookup", attributes={"gen_ai.operation.name": "execute_tool"}
        ):
            return type(vars(openai.OpenAI).get("request")).__name__

    before = state()
    result = attempt(tmp_path, answer)
    assert (result.agent_response, result.tool_calls) == ("FunctionWrapper", ["lookup"])
    assert state() == before and "Wrapper" not in type(vars(openai.OpenAI).get("request")).__name__


def test_our_own_loop_has_the_same_trace_with_a_tools_spans_within_its_call(tmp_path, model):
    def track(parcel: str) -> str:
        """Where a parcel is."""
        with h.span("database"):
            return "Leeds"

    served = {"provider": "openai_compatible", "name": "small", "endpoint": model.url}
    options = {"model": served, "instructions": {"inline": "Help."}, "tools": [track], "folder": tmp_path}
    run = holodeck.evaluate(name="desk", cases=[{"input": 'CALL track {"parcel": "A1"}'}], **options).run
    _, first, tool, inner, second = run.report.results[0].trace
    assert (first.kind, first.token_usage.total_tokens, first.output[0]["tool_calls"][0]["name"]) == (
        "model",
        30,
        "track",
    )
    assert (tool.input, tool.output, inner.name, inner.parent) == ({"parcel": "A1"}, "Leeds", "database", tool.id)
    assert second.input == [{"$repeated": 2}, {"role": "tool", "content": "Leeds", "tool_call_id": "call_1"}]


def test_an_interrupted_attempt_keeps_its_trace_apart_from_the_results(project):
    source = """
        import os, pathlib, time
        from holodeck import h

        def answer(message):
            h.span("refund", kind="tool")(lambda key: "done")(os.environ["BILLING_API_KEY"])
            if not pathlib.Path(".refunded").exists():
                pathlib.Path(".refunded").touch()
                while True:
                    time.sleep(0.01)
            return message
    """
    project.write("app.py", source)
    project.agent(case("a", "yes", "yes"), target={"python": "app.py:answer"})
    env = {"BILLING_API_KEY": "Zq81xKp04LmN7tRw"}
    process = project.start("test", "-o", "report.html", env=env)
    wait_until((project.folder / ".refunded").exists)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    assert project.last_run()["report"]["results"] == []
    assert project.run("test", "list").code == 0
    assert project.run("test", "--resume", env=env).code == 0
    report = project.last_run()["report"]
    assert (report["summary"]["total_tests"], report["summary"]["passed"]) == (1, 1)
    [interrupted] = report["interrupted"]
    assert (interrupted["trace"][1]["name"], interrupted["trace"][1]["input"]) == ("refund", {"key": "***"})


@pytest.mark.parametrize(
    ("content", "request_text", "outcome"),
    [
        ("Refunded.", "{}", "passed"),
        ("Error: the ledger is locked", "{}", "failed"),
        (
            "The ledger is locked.",
            json.dumps({"messages": [{"content": [{"tool_use_id": "c", "is_error": True}]}]}),
            "failed",
        ),
        (
            "The ledger is locked.",
            json.dumps({"messages": [[{"kwargs": {"tool_call_id": "c", "status": "error"}}]]}),
            "failed",
        ),
    ],
)
def test_a_plain_loops_call_has_not_succeeded_if_its_result_is_an_error(tmp_path, content, request_text, outcome):
    from opentelemetry import trace

    call = "llm.output_messages.0.message.tool_calls.0.tool_call"
    asks = {"llm.input_messages.0.message.content": "Refund A1", f"{call}.id": "c", f"{call}.function.name": "refund"}
    result = {"role": "tool", "tool_call_id": "c", "content": content}
    answers = {f"llm.input_messages.0.message.{key}": value for key, value in result.items()}
    answers |= {"llm.output_messages.0.message.content": "Done.", "input.value": request_text}

    def answer(message):
        for attributes in (asks, answers):
            trace.get_tracer("loop").start_span(
                "chat", attributes={"openinference.span.kind": "LLM", **attributes}
            ).end()
        return "Done."

    expected = [{"name": "refund", "succeeded": True}]
    assert attempt(tmp_path, answer, {"input": "Refund A1", "expected_tools": expected}).outcome == outcome
