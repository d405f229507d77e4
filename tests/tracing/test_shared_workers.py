"""A worker that serves several attempts cannot make one pass on calls that were unseen, or that were another's."""

import asyncio
import contextvars
import functools
import json
import queue
import threading

import pytest
from opentelemetry import trace

import holodeck
from holodeck import h


class Worker:
    def __init__(self):
        self._jobs = queue.Queue()
        self.thread = threading.Thread(target=self._work, daemon=True)

    def _work(self):
        for job, done in iter(self._jobs.get, None):
            job()
            done.set()

    def do(self, job):
        done = threading.Event()
        self._jobs.put((job, done))
        assert done.wait(60)

    def stop(self):
        self._jobs.put(None)


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.stop()


def serve(message):
    asked = json.dumps([{"role": "user", "parts": message}])
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": asked}
    trace.get_tracer("a library").start_span("chat", attributes=attributes).end()
    if "Refund" in message:
        with h.span("refund", kind="tool"):
            pass


def results_of(folder, answer, cases, concurrency=1):
    done = holodeck.evaluate(name="desk", folder=folder, target=answer, cases=cases, concurrency=concurrency)
    return done.run.report.results


@pytest.mark.parametrize("started_by", ["an import", "an earlier attempt"])
def test_calls_that_reach_no_attempt_are_not_taken_for_no_calls(tmp_path, worker, started_by):
    @h.span(kind="agent")
    def answer(message):
        job = functools.partial(serve, message)
        if not worker.thread.is_alive():
            worker.thread.start()
        if "with context" in message:
            job = functools.partial(contextvars.copy_context().run, job)
        worker.do(job)
        return "Done."

    if started_by == "an import":
        worker.thread.start()
    cases = [{"input": text, "expected_tools": []} for text in ("Hello", "Refund A1", "Refund A2 with context")]
    _, unseen, seen = results_of(tmp_path, answer, cases)
    assert (unseen.outcome, seen.outcome) == ("broken", "failed")
    assert "copy_context" in unseen.errors[0]


def test_another_attempts_call_meets_no_expectation(tmp_path, worker):
    started, served = threading.Event(), threading.Event()

    def answer(message):
        if message == "Hello":
            worker.thread.start()
            started.set()
            assert served.wait(60)
        else:
            assert started.wait(60)
            worker.do(lambda: serve(message))
            served.set()
        return "Done."

    cases = [{"input": "Hello", "expected_tools": ["refund"]}, {"input": "Refund A1"}]
    first, _ = results_of(tmp_path, answer, cases, concurrency=2)
    assert first.outcome == "broken"
    assert "another attempt's calls" in first.errors[0]


@pytest.mark.parametrize("sends_context", [False, True])
@pytest.mark.parametrize("first_to_end", [0, 1])
def test_repeats_of_one_question_are_not_mixed_up_unnoticed(tmp_path, worker, first_to_end, sends_context):
    numbers = iter(range(2))
    started, served, ended = threading.Event(), threading.Event(), threading.Event()

    @h.span(kind="agent")
    def answer(message):
        number = next(numbers)
        if number == 0:
            worker.thread.start()
            started.set()
        else:
            assert started.wait(60)
            job = functools.partial(serve, message)
            worker.do(functools.partial(contextvars.copy_context().run, job) if sends_context else job)
            served.set()
        assert (served if number == first_to_end else ended).wait(60)
        return str(number)

    def grade(context):
        ended.set()
        return True

    cases = [{"name": name, "input": "Refund A1", "expected_tools": []} for name in "ab"]
    done = holodeck.evaluate(
        name="desk", folder=tmp_path, target=answer, cases=cases, evaluations=[grade], concurrency=2
    )
    outcomes = {result.answer: result.outcome for result in done.run.report.results}
    assert outcomes == ({"0": "passed", "1": "failed"} if sends_context else {"0": "broken", "1": "broken"})


def test_a_task_that_serves_the_repeats_makes_none_pass_on_anothers_call(tmp_path):
    shared = {}

    async def work():
        await shared["queued"].wait()
        serve("Refund A1")
        shared["served"].set()
        await asyncio.Event().wait()

    async def answer(message):
        if shared:
            shared["queued"].set()
        else:
            shared.update(queued=asyncio.Event(), served=asyncio.Event())
            shared["worker"] = asyncio.create_task(work())
        await shared["served"].wait()
        return "Done."

    cases = [{"input": "Refund A1", "expected_tools": ["refund"]}]
    done = holodeck.evaluate(name="desk", folder=tmp_path, target=answer, cases=cases, repeat=2, concurrency=2)
    assert "passed" not in [result.outcome for result in done.run.report.results]


@pytest.mark.parametrize("sends_context", [False, True])
@pytest.mark.parametrize("kind", ["thread", "task"])
def test_a_shared_worker_is_noticed_although_every_turn_has_calls_of_its_own(tmp_path, worker, kind, sends_context):
    started, served = threading.Event(), threading.Event()
    jobs = asyncio.Queue()
    tasks = []

    async def work():
        (await asyncio.wait_for(jobs.get(), 60))()

    async def answer(message):
        with h.span("lookup", kind="tool"):
            pass
        if message == "Hello":
            tasks.append(asyncio.create_task(work())) if kind == "task" else worker.thread.start()
            started.set()
            await asyncio.to_thread(served.wait, 60)
            return "Done."
        await asyncio.to_thread(started.wait, 60)
        job = h.span("refund", kind="tool")(lambda: None)
        if sends_context:
            job = functools.partial(contextvars.copy_context().run, job)
        if kind == "task":
            await jobs.put(job)
            await tasks[0]
        else:
            worker.do(job)
        served.set()
        return "Done."

    cases = [{"input": "Hello", "expected_tools": ["refund"]}, {"input": "Refund A1", "expected_tools": ["refund"]}]
    outcomes = [result.outcome for result in results_of(tmp_path, answer, cases, concurrency=2)]
    assert outcomes == (["failed", "passed"] if sends_context else ["broken", "broken"])


def test_a_queue_that_is_a_pool_of_clients_is_no_shared_worker(tmp_path):
    clients = queue.Queue()
    clients.put("the one client")
    together = threading.Barrier(2, timeout=60)

    def answer(message):
        together.wait()
        client = clients.get()
        serve(message)
        clients.put(client)
        together.wait()
        return "Done."

    cases = [{"input": f"Refund {order}", "expected_tools": ["refund"]} for order in "AB"]
    assert [result.outcome for result in results_of(tmp_path, answer, cases, concurrency=2)] == ["passed"] * 2
