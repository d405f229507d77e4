"""A turn's span covers the target's time, and none of HoloDeck's own."""

import time

import holodeck
from holodeck.agent.targets import base


def test_the_time_that_it_takes_to_price_a_trace_is_not_the_turns(tmp_path, monkeypatch):
    skipped = []
    wall_clock, counter = time.time, time.perf_counter
    monkeypatch.setattr(time, "time", lambda: wall_clock() + sum(skipped))
    monkeypatch.setattr(time, "perf_counter", lambda: counter() + sum(skipped))
    monkeypatch.setattr(base, "add_trace", lambda *_: skipped.append(1000))

    def answer(message):
        with holodeck.h.span("look", kind="tool"):
            return message

    run = holodeck.evaluate(name="a", folder=tmp_path, target=answer, cases=[{"name": "a", "input": "q"}]).run
    assert skipped
    assert run.report.results[0].trace[0].duration_ms < 500_000
