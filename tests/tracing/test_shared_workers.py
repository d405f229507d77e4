"""A worker that serves several attempts cannot make one pass on calls that were unseen, or that were another's."""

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
