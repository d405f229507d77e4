"""Choose how the spans of a service or a program reach us."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from holodeck.config.schema.agent import Agent
from holodeck.config.schema.target import Target, may_report_calls
from holodeck.tracing.capture import Capture, TraceparentOnly
from holodeck.tracing.otlp.variables import exporting_to, own_exporter


def remote_capture(agent: Agent, timeout: float, note: Callable[[str], None]) -> AbstractContextManager[Capture]:
    """Return the target's capture. Entering it raises ConfigError if its port is in use."""
    target = agent.target
    assert target
    if not target.is_listened_to:
        return nullcontext(Capture() if _has_its_own_traceparent(target) else TraceparentOnly())
    from holodeck.tracing.otlp.capture import Listening, over_otlp

    if not target.command:
        return over_otlp(Listening(target.otlp_port, timeout), note)
    variables = os.environ | (target.command.env or {})
    theirs = own_exporter(variables)
    ours = None if theirs else partial(exporting_to, variables=variables)
    if target.otlp:
        return over_otlp(Listening(target.otlp_port, timeout, ours), note)
    needs_spans = agent.expects_tools and not may_report_calls(target.command)
    if theirs:
        why = f"the program's spans go where {theirs} says. To see them here, set it to \"\" under the command's `env`"
        note(f"The run has no trace of the agent: {why}.")
        return nullcontext(TraceparentOnly(why if needs_spans else None))
    return over_otlp(Listening(variables=ours, expects_spans=needs_spans), note)


def _has_its_own_traceparent(target: Target) -> bool:
    service = target.http or target.openai
    return bool(service and "traceparent" in map(str.lower, service.headers or ()))
