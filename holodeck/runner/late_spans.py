"""An attempt whose trace seemed whole, and was not: a service reported more of its calls after it had been checked."""

import asyncio
import time
from collections.abc import Iterable, Sequence

from holodeck.raw_spans import LateSpans
from holodeck.runs.failures import record_failures
from holodeck.runs.results import TestResult, TraceGap

_GAP = (
    "some of the target's calls were reported after the turn had been checked. Trace the requests between its "
    "services with OpenTelemetry's HTTP instrumentation, and lower the OTEL_BSP_SCHEDULE_DELAY of each"
)
_ERROR = f"Evaluation error: {_GAP}."


async def wait_for_late_spans(watches: Iterable[LateSpans]) -> None:
    """Return once no more are likely to come."""
    seconds = max((watch.until for watch in watches), default=0) - time.time()
    if seconds > 0:
        await asyncio.sleep(seconds)


def break_if_late(result: TestResult, watches: Sequence[LateSpans]) -> bool:
    """Make an attempt broken, and its cost unknown, if such calls have come. Return whether they have."""
    late = [index for index, watch in enumerate(watches) if watch.have_come()]
    for index in late:
        result.trace_gaps = [*(result.trace_gaps or ()), TraceGap(turn=index, message=_GAP, hides_calls=True)]
        if result.turns:
            result.turns[index].errors.append(_ERROR)
            result.errors.append(f"[turn {index}] {_ERROR}")
        else:
            result.errors.append(_ERROR)
        for step in (result, result.steps[index]):
            step.passed = False
            step.broken_by = step.broken_by or "evaluation"
            step.cost = None
        result.outcome = "broken"
        result.unchecked = False
    if late:
        record_failures(result)
    return bool(late)
