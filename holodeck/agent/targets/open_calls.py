"""Calls that a plain loop's model asked for in one turn, and that the loop may run in a later one."""

from holodeck.agent.answer import Answer
from holodeck.tracing.conventions import ReadSpan
from holodeck.tracing.tool_calls import unanswered_gap
from holodeck.tracing.turn_trace import TurnTrace


class OpenCalls:
    """Those of one conversation."""

    def __init__(self) -> None:
        self._answers: dict[ReadSpan, Answer] = {}

    @property
    def spans(self) -> list[ReadSpan]:
        """In the order in which they were asked for."""
        return list(self._answers)

    def update(self, trace: TurnTrace, answer: Answer) -> None:
        """Correct the earlier turns by what this one shows, and remember the calls that it leaves open."""
        for span in trace.held:
            earlier = self._answers.pop(span)
            call = span.call
            assert call
            call.ran = call.unconfirmed = call.result_unknown = False
            if not any(other.unconfirmed and other.name == call.name for other in earlier.calls):
                earlier.gaps = [gap for gap in earlier.gaps if gap != unanswered_gap(call.name)]
                earlier.has_unknown_calls &= bool(earlier.gaps)
        self._answers |= dict.fromkeys(trace.left_open, answer)
