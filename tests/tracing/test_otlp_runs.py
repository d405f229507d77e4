"""A run waits for a service's spans, without holding up its other cases, and says when some are missing."""

import asyncio
import json
import math
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import yaml

import holodeck
from holodeck.errors import ConfigError
from holodeck.runner import late_spans
from holodeck.tracing.conventions import TRACES_EVERY_TOOL
from holodeck.tracing.otlp.remote_trace import RemoteTrace
from holodeck.tracing.slots import Slot, Slots, lending_the_slot
from tests.support.otlp import attributes, batch, post, refund_spans, reporting_service, span
from tests.support.project import wait_until

PATIENT = {"trace_timeout": 100}


@pytest.fixture
def service(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setattr(late_spans, "time", SimpleNamespace(time=lambda: math.inf))  # No run listens on at its end.
    with reporting_service() as service:
        yield service


def cases(*names, expected=("refund",)):
    return [{"name": str(name), "input": str(name), "expected_tools": list(expected)} for name in names]


def evaluate(target, test_cases, execution=PATIENT, **options):
    result = holodeck.evaluate(name="helper", target=target, test_cases=test_cases, execution=execution, **options)
    run = json.loads(result.path.read_bytes())
    return run, {result["case_id"]: result for result in run["report"]["results"]}


def export_when_asked(service, count):
    """One batch for all, as from an exporter with a long delay."""
    wait_until(lambda: len(service.asked) == count)
    service.export([each for _, parent in service.asked for each in refund_spans(parent)])


@pytest.mark.parametrize("concurrency", [1, 3])
def test_cases_go_on_while_others_wait_for_their_spans(service, concurrency):
    room = threading.Semaphore(concurrency)

    def handle(text, parent):
        if not room.acquire(blocking=False):
            return 400
        time.sleep(0.002)
        room.release()
        return 200

    service.handle = handle
    with ThreadPoolExecutor() as pool:
        pool.submit(export_when_asked, service, 40)
        _, results = evaluate(service.target, cases(*range(40)), concurrency=concurrency)
    assert [result["outcome"] for result in results.values()] == ["passed"] * 40


def test_one_at_a_time_a_grader_runs_before_the_next_case_is_asked(service):
    seen = []

    def grade(context):
        seen.append(len(service.asked))
        return True

    service.handle = lambda _, parent: threading.Timer(0.05, service.export, [refund_spans(parent)]).start()
    evaluate(service.target, cases(*range(3)), evaluations=[grade], concurrency=1)
    assert seen == [1, 2, 3]


def test_a_limit_on_cost_is_not_overrun_by_waiting_attempts(service):
    def handle(text, parent):
        spans = refund_spans(parent)
        usage = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": {"intValue": 400_000}}
        spans.append(span(spans[1], "chat", "chat", usage))
        threading.Timer(0.05, service.export, [spans]).start()

    service.handle = handle
    assert len(evaluate(service.target, cases(*range(9)), max_cost=2.5)[1]) == 2


def test_missing_spans_break_a_check_and_the_wait_is_in_no_time(service):
    def handle(text, parent):
        tool, agent = refund_spans(parent)
        server = span(parent, "POST /")
        sent = json.dumps([{"role": "tool", "parts": [{"type": "tool_call_response", "id": "1", "response": "done"}]}])
        said = json.dumps([{"role": "assistant", "parts": "Done."}])
        last = span(server, "chat", "chat", {"gen_ai.input.messages": sent, "gen_ai.output.messages": said})
        call = {"role": "assistant", "parts": [{"type": "tool_call", "id": text, "name": "notify"}]}
        result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": text, "response": "sent"}]}
        later = {"gen_ai.input.messages": json.dumps([call, result]), "gen_ai.output.messages": said}
        asking = {"gen_ai.input.messages": said, "gen_ai.output.messages": json.dumps([call])}
        asking[TRACES_EVERY_TOOL] = "yes"
        counted = {"gen_ai.aggregated_usage.input_tokens": {"intValue": 1000}}
        one_of_two = span(parent, "chat", "chat", {"gen_ai.usage.input_tokens": {"intValue": 1000}})
        spans = {
            "dropped": [last, server],
            "dropped under an agent": [span(agent, "chat", "chat", later), agent],
            "dropped tokens": [*(span(parent, name, "invoke_agent", counted) for name in "ab"), one_of_two],
            "dropped tool": [span(agent, "chat", "chat", asking), span(agent, "chat", "chat", later), agent],
            "no root": [tool],
            "no middle": [agent, span(tool, "step")],
            "only the server": [server],
            "lost attributes": [agent | {"droppedAttributesCount": 3}],
            "silent": [],
        }
        service.export(spans[text])

    service.handle = handle
    advice = {
        "dropped": "OTEL_BSP_MAX_QUEUE_SIZE",
        "dropped under an agent": "OTEL_BSP_MAX_QUEUE_SIZE",
        "dropped tokens": "OTEL_BSP_MAX_QUEUE_SIZE",
        "dropped tool": "the exporter may have dropped",
        "no root": "OTEL_BSP_SCHEDULE_DELAY",
        "no middle": "OTEL_BSP_SCHEDULE_DELAY",
        "only the server": "its framework's OpenTelemetry tracing",
        "lost attributes": "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT",
        "silent": f"export OTLP over HTTP to http://127.0.0.1:{service.otlp_port}",
    }
    run, results = evaluate(service.target, cases(*advice, expected=["notify"]), {"trace_timeout": 0.3})
    for name, result in results.items():
        assert result["outcome"] == "broken" and advice[name] in result["errors"][0]
    assert results["no root"]["tool_calls"] == ["refund"]
    silent = results["silent"]
    longest = max(silent["execution_time_ms"], silent["answer_time_ms"], silent["trace"][0]["duration_ms"])
    assert longest <= run["metadata"]["wall_time_ms"] - 295


def test_a_service_that_never_reports_is_not_waited_for_at_every_turn(service, monkeypatch):
    waited_for = set()
    changed = RemoteTrace.changed

    async def note_and_wait(trace, seconds):
        waited_for.add(trace)
        await changed(trace, seconds)

    monkeypatch.setattr(RemoteTrace, "changed", note_and_wait)
    options = {"evaluations": [lambda context: True], "concurrency": 1}
    _, results = evaluate(service.target, cases(*range(6)), {"trace_timeout": 0.05}, **options)
    assert len(waited_for) <= 3
    assert all("no span came" in result["errors"][0] for result in results.values())


def test_a_call_that_langgraph_holds_for_approval_did_not_run(service):
    def handle(text, parent):
        tool, agent = refund_spans(parent)
        held = {"name": "exception", "attributes": attributes({"exception.type": "langgraph.errors.GraphInterrupt"})}
        service.export([tool | {"events": [held]}, agent])

    service.handle = handle
    assert "did not run" in evaluate(service.target, cases("a"))[1]["a"]["errors"][0]


def test_a_service_behind_the_target_is_waited_for_and_each_clock_is_set_right(service):
    def handle(text, parent):
        front = time.time() - 3600
        agent = span(parent, "front", "invoke_agent", start=front)
        request = span(agent, "POST", values={"http.request.method": "POST"}, start=front + 0.002, kind=3)
        lookup = span(agent, "lookup", "execute_tool", start=front + 0.001)
        service.export([lookup, request, agent], "front")
        threading.Timer(0.1, service.export, [refund_spans(request, start=time.time() + 86400), "back"]).start()

    service.handle = handle
    run, results = evaluate(service.target, cases("a"))
    assert (results["a"]["outcome"], results["a"]["tool_calls"]) == ("passed", ["lookup", "refund"])
    assert all(span["start_ms"] <= run["metadata"]["wall_time_ms"] for span in results["a"]["trace"])


def test_calls_that_are_reported_after_their_turn_was_checked_break_its_attempt(service, monkeypatch):
    late = []
    usage = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": {"intValue": 1000}}

    def handle(text, parent):
        agent = span(parent, "front", "invoke_agent", seconds=1)
        chat = span(agent, "chat", "chat", usage)
        service.export([chat, agent])
        more = {
            "refund": span(agent, "refund", "execute_tool"),
            "model": span(agent, "chat", "chat", usage),
            "title": span(agent, "chat", "chat", usage, start=time.time() + 60),
            "database": span(agent, "SELECT"),
            "sent again": chat,
        }
        late.append(more[text])

    def as_the_run_listens_on():
        post(service.otlp_port, batch(late))
        return math.inf

    service.handle = handle
    monkeypatch.setattr(late_spans, "time", SimpleNamespace(time=as_the_run_listens_on))
    talk = {"name": "talk", "turns": [{"input": text, "expected_tools": []} for text in ("database", "refund")]}
    run, results = evaluate(service.target, [*cases("refund", "model", "title", "sent again", expected=()), talk])
    assert [result["outcome"] for result in results.values()] == ["broken", "broken", "passed", "passed", "broken"]
    assert run["report"]["summary"]["passed"] == 2
    assert "reported after the turn" in results["refund"]["errors"][0]
    assert results["model"]["cost"] is None and results["title"]["cost"]
    assert [turn["passed"] for turn in results["talk"]["turns"]] == [True, False]


def test_a_run_that_is_interrupted_while_it_listens_on_says_so(service, monkeypatch):
    def interrupt():
        asyncio.current_task().cancel()
        return 0

    service.handle = lambda _, parent: service.export(refund_spans(parent))
    monkeypatch.setattr(late_spans, "time", SimpleNamespace(time=interrupt))
    assert "late spans" in evaluate(service.target, cases("a"))[0]["metadata"]["notes"][-1]


def test_once_a_call_has_come_late_the_turns_that_follow_wait_for_theirs(service, monkeypatch):
    late = []

    def handle(text, parent):
        tool, agent = refund_spans(parent)
        post(service.otlp_port, batch([*late, agent]))
        late.append(tool)

    async def report_and_end_the_wait(trace, seconds):
        service.export(late[-1:])
        trace.ended = 0

    service.handle = handle
    monkeypatch.setattr(RemoteTrace, "changed", report_and_end_the_wait)
    options = {"evaluations": [lambda context: True], "concurrency": 1}
    _, results = evaluate(service.target, cases("first", "second"), **options)
    assert [result["outcome"] for result in results.values()] == ["broken", "passed"]


def test_a_try_whose_late_spans_show_a_tool_call_is_not_made_again(service):
    def handle(text, parent):
        is_first = [asked for asked, _ in service.asked].count(text) == 1
        spans = refund_spans(parent)
        if text == "harmless" and is_first:
            del spans[0]
        threading.Timer(0.05, service.export, [spans]).start()
        return 503 if is_first else 200

    service.handle = handle
    _, results = evaluate(service.target, cases("refunded", "harmless"))
    assert len({parent["traceId"] for _, parent in service.asked}) == len(service.asked) == 3
    assert (results["refunded"]["outcome"], results["refunded"]["tool_calls"]) == ("broken", ["refund"])
    assert results["harmless"]["outcome"] == "passed"
    assert [span["name"] for span in results["harmless"]["trace"]].count("desk") == 2


def test_calls_at_once_share_the_port_and_a_port_in_use_is_an_error(service):
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(evaluate, service.target, cases(name)) for name in "ab"]
        export_when_asked(service, 2)
    assert [run.result()[1][name]["outcome"] for run, name in zip(runs, "ab", strict=True)] == ["passed"] * 2
    with socket.create_server(("127.0.0.1", service.otlp_port)), pytest.raises(ConfigError, match="is in use"):
        evaluate(service.target, cases("a"))
    assert len(service.asked) == 2


def test_without_otlp_a_service_gets_a_traceparent_and_is_the_same_setup(service):
    unchecked = [{"input": "a", "ground_truth": "settled", "evaluations": [{"metric": "equality"}]}]
    plain, _ = evaluate({"http": service.target["http"]}, unchecked)
    service.handle = lambda _, parent: service.export(refund_spans(parent))
    traced, _ = evaluate(service.target, unchecked)
    assert len(service.asked) == 2 and plain["report"]["summary"]["passed"] == 1
    assert plain["metadata"]["setup_hash"] == traced["metadata"]["setup_hash"]


def test_a_program_keeps_the_endpoint_that_the_user_set(service):
    script = "import os; print(os.environ['OTEL_EXPORTER_OTLP_ENDPOINT'] == 'own', 'TRACEPARENT' in os.environ)"
    command = {"args": [sys.executable, "-c", script], "env": {"OTEL_EXPORTER_OTLP_ENDPOINT": "own"}}
    result = evaluate({"command": command}, cases("a"))[1]["a"]
    assert (result["agent_response"], result["outcome"]) == ("True True", "broken")
    assert "where OTEL_EXPORTER_OTLP_ENDPOINT says" in result["errors"][0]
    result = evaluate({"command": "cat"}, cases("a", expected=()))[1]["a"]
    assert result["outcome"] == "broken" and "the program sent no span" in result["errors"][0]


def test_ctrl_c_does_not_wait_and_keeps_the_spans_so_far(project, service):
    exported = []
    service.handle = lambda _, parent: exported.append(service.export(refund_spans(parent)[:1]))
    agent = {"name": "helper", "target": service.target, "test_cases": cases("a"), "execution": {"trace_timeout": 900}}
    project.write("agent.yaml", yaml.safe_dump(agent))
    process = project.start("test")
    wait_until(lambda: exported)
    process.send_signal(signal.SIGINT)
    project.finish(process)
    (interrupted,) = project.last_run()["report"]["interrupted"]
    assert interrupted["tool_calls"] == ["refund"]
    assert "interrupted" in interrupted["trace_gaps"][0]["message"]


def test_an_interruption_that_comes_together_with_spans_is_not_lost():
    async def is_cancelled(steps_later):
        trace = RemoteTrace("id")
        waiting = asyncio.create_task(trace.changed(900))
        await asyncio.sleep(0)
        trace.add([], 0)
        for _ in range(steps_later):
            await asyncio.sleep(0)
        was_waiting = waiting.cancel()
        await asyncio.wait([waiting])
        return waiting.cancelled() or not was_waiting

    assert all(asyncio.run(is_cancelled(steps)) for steps in range(5))


def test_an_attempt_that_comes_back_is_not_kept_behind_all_the_new_ones():
    order = []

    async def attempt(slots, number):
        async with Slot(slots, may_be_lent=not number):
            async with lending_the_slot():
                await asyncio.sleep(0)
            order.append(number)

    async def attempts():
        slots = Slots(1)
        await asyncio.gather(*(attempt(slots, number) for number in range(10)))

    asyncio.run(attempts())
    assert order.index(0) <= 2


def test_otlp_is_a_switch_or_a_port_of_a_service_or_program(service):
    for wrong in ("grpc", 70_000):
        with pytest.raises(ConfigError, match="true, false or a port"):
            evaluate(service.target | {"otlp": wrong}, cases("a"))
    with pytest.raises(ConfigError, match="Remove 'otlp'"):
        evaluate({"python": "app:answer", "otlp": True}, cases("a"))
    with pytest.raises(ConfigError, match="expected_tools needs the tool calls"):
        evaluate({"command": "cat", "otlp": False}, cases("a"))


def test_retests_go_on_while_others_wait_for_their_spans(service):
    service.handle = lambda _, parent: service.export(refund_spans(parent))
    evaluate(service.target, cases(*range(4)))
    held = []

    def handle(text, parent):
        held.append(span(parent, "desk", "invoke_agent"))
        if len(service.asked) != 9:  # The first retest's span is sent only with that of the second.
            service.export(held)
            held.clear()

    service.handle = handle
    run, _ = evaluate(service.target, cases(*range(4)), concurrency=1, baseline="previous")
    assert {retest["result"]["outcome"] for retest in run["report"]["retests"]} == {"failed"}
