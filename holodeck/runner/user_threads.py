"""Have the threads and pools of the user's code record for the attempt that uses them, which Python would not do."""

import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from holodeck.raw_spans import started_thread
from holodeck.recording import Recording, current_recording, recording_into
from holodeck.tracing.patches import replaced


@contextmanager
def following_threads() -> Iterator[None]:
    """Within this, a new thread or a pool's job records for its creator's attempt."""
    with (
        replaced(threading.Thread, "start", _recording_start(threading.Thread.start)),
        replaced(ThreadPoolExecutor, "submit", _recording_submit(ThreadPoolExecutor.submit)),
    ):
        yield


def _recording_start(start: Callable[[Any], None]) -> Callable[[Any], None]:
    def start_with_recording(thread: Any) -> None:
        recording = current_recording()
        if recording:
            run = thread.run

            def run_once() -> None:
                vars(thread).pop("run", None)  # Or the thread would hold itself, and so outlive its use.
                started_thread.set(thread)
                _within(recording, run)

            thread.run = run_once
        start(thread)

    return start_with_recording


def _recording_submit(submit: Callable[..., Any]) -> Callable[..., Any]:
    def submit_with_recording(pool: ThreadPoolExecutor, job: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        recording = current_recording()
        with recording_into(None):  # A worker that starts now goes on to serve other attempts.
            return submit(pool, _within, recording, functools.partial(job, *args, **named))

    return submit_with_recording


def _within(recording: Recording | None, job: Callable[[], Any]) -> Any:
    with recording_into(recording):
        return job()
