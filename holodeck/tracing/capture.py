"""Where a target's spans come from: this process, or another one."""

import secrets
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from holodeck.config.extras import install_command
from holodeck.errors import describe
from holodeck.raw_spans import SpanLog
from holodeck.recording import current_recording
from holodeck.tracing import frameworks, strays
from holodeck.tracing.used_framework import OTHERS, SWITCHED_ON, framework_of


class TraceContext(NamedTuple):
    """What tells another process where its spans belong."""

    traceparent: str = ""
    variables: Mapping[str, str] = {}
    """For a program."""


class Capture:
    """Brings the spans of a target's turn into its log. This one brings none."""

    def begin_try(self, _log: SpanLog, /) -> TraceContext:
        """Called as the target is about to be asked. Returns what to send along."""
        return TraceContext()

    def end_try(self, log: SpanLog, *, was_taken_up: bool) -> None:
        """Called once it has answered or failed. A request that never reached the agent was not taken up."""

    async def collect(self, log: SpanLog) -> None:
        """Wait for the spans of the tries so far."""

    async def end_turn(self, log: SpanLog) -> None:
        """Wait for spans that are still on their way, and add to the log's gaps if some did not come."""

    def why_unseen(self, _log: SpanLog, /) -> str | None:
        """Return what to do about a turn with no span of the agent, or None if it is not expected to make any."""
        return None


class TraceparentOnly(Capture):
    """For a target whose spans, if it makes any, go elsewhere."""

    def __init__(self, why_unseen: str | None = None) -> None:
        self._why_unseen = why_unseen

    def begin_try(self, _log: SpanLog) -> TraceContext:
        return TraceContext(traceparent(secrets.token_hex(16), secrets.token_hex(8)))

    def why_unseen(self, _log: SpanLog) -> str | None:
        return self._why_unseen


def traceparent(trace_id: str, span_id: str) -> str:
    """Return the W3C header. Without the flag `01`, the other side would record nothing."""
    return f"00-{trace_id}-{span_id}-01"


@contextmanager
def in_process(function: Callable[..., Any], home: str, note: Callable[[str], None]) -> Iterator[Capture]:
    """Switch on tracing for a Python target, and yield its capture."""
    with frameworks.switched_on:
        yield _InProcess(function, home, note)


class _InProcess(Capture):
    """Every span is in the log as soon as it starts."""

    def __init__(self, function: Callable[..., Any], home: str, note: Callable[[str], None]) -> None:
        self._function = function
        self._home = home
        self._library: str | None = None
        self._modules_then = 0
        self._note = note
        self._look_for_library()

    def begin_try(self, log: SpanLog) -> TraceContext:
        recording = current_recording()
        assert recording
        recording.spans = log
        strays.begin_turn(log)
        return TraceContext()

    async def end_turn(self, log: SpanLog) -> None:
        log.is_unwatched = "agents" in frameworks.problems
        strays.end_turn(log)

    def why_unseen(self, _log: SpanLog) -> str | None:
        self._look_for_library()
        if not self._library:
            return None
        problem = self._problem()
        advice = f'{strays.ADVICE}. If this turn needs no model, put @h.span(kind="agent") on the target'
        if self._library in OTHERS:
            advice = "Switch on its OpenTelemetry instrumentation in your code"
        elif isinstance(problem, ImportError):
            advice = "Install HoloDeck's `tracing` extra"
        elif problem:
            advice = f"Its tracing did not start ({describe(problem)})"
        return f"the agent uses {self._library}, but none of its calls was traced. {advice}"

    def _problem(self) -> Exception | None:
        """Return why the tracing of the agent's framework could not be switched on, if it could not."""
        return frameworks.problems.get(SWITCHED_ON.get(self._library or "", ""))

    def _look_for_library(self) -> None:
        """The agent may import its framework only when it is called."""
        if self._library or self._modules_then == len(sys.modules):
            return
        self._modules_then = len(sys.modules)
        self._library = framework_of(self._function, self._home)
        if isinstance(self._problem(), ImportError):
            command = install_command("tracing")
            self._note(f"To see the agent's model and tool calls, install the tracing extra: {command}")
