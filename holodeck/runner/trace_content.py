"""The inputs and outputs of a trace's spans, stored once. `runs.trace` reads them back."""

import json
import re
from collections.abc import Sequence
from typing import Any

from holodeck.redaction.names import MASK, is_secret_in_code
from holodeck.runner.growing_texts import GrowingTexts
from holodeck.runs.results import Message, ToolInvocation
from holodeck.runs.trace import REPEATED, SAME_AS
from holodeck.tracing.spans import TimedSpan

LONG_TEXT = 500
"""A shorter text is repeated, so that the file can be read as it is."""
MAX_CHARACTERS = 20_000_000
LEFT_OUT = f"(left out: the trace already holds {MAX_CHARACTERS:,} characters)"
ENCODED = "(left out: a picture or a file)"

_SHORTEST_ENCODED = 100
_BASE64 = re.compile(r"data:[\w/.+-]+;base64,[A-Za-z0-9+/=]+|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{400,}=*")


class ContentStore:
    """Knows what an attempt holds so far, and refers to it in place of a copy."""

    def __init__(self, messages: Sequence[Message], calls: Sequence[ToolInvocation]) -> None:
        self._places: dict[str, str] = {}
        self._pairs: set[tuple[int, int]] = set()
        """Each message that has been shown, with the one before it: a second `yes` is a new message."""
        self._size = 0
        self._growing = GrowingTexts()
        for position, call in enumerate(calls):
            self._note(call.result, f"/tool_invocations/{position}/result")
        for position, message in enumerate(messages):
            self._note(message.content, f"/conversation/{position}/content")

    def of(self, span: TimedSpan, place: str, tool_call: int | None) -> tuple[Any, Any]:
        """Return the input and output to store for the span at `place`. `tool_call` is its call's position."""
        if span.call and tool_call is not None:
            call = f"/tool_invocations/{tool_call}"
            return _unless_long(span.call.args, f"{call}/args"), _unless_long(span.call.result, f"{call}/result")
        if _is_short(span.input) and _is_short(span.output):
            return span.input, span.output
        if self._size > MAX_CHARACTERS:
            return span.input and LEFT_OUT, span.output and LEFT_OUT
        given, returned = span.input, span.output
        if span.kind == "model" and isinstance(given, list):
            given = self._without_repeats(given, returned if isinstance(returned, list) else ())
        elif span.kind in ("agent", "other"):
            given, returned = self._without_histories(given), self._without_histories(returned)
        return self._stored(given, f"{place}/input"), self._stored(returned, f"{place}/output")

    def _note(self, value: object, place: str) -> None:
        if isinstance(value, str) and len(value) >= LONG_TEXT:
            self._places.setdefault(value, place)

    def _stored(self, value: Any, place: str) -> Any:
        if isinstance(value, str):
            if value in self._places:
                return {SAME_AS: self._places[value]}
            text = self._growing.shortened(value) if len(value) >= LONG_TEXT else value
            text = _BASE64.sub(_unless_encoded, text)
            self._note(value, place)
            self._size += len(text)
            return text
        self._size += 1
        if isinstance(value, list):
            return [self._stored(item, f"{place}/{position}") for position, item in enumerate(value)]
        if isinstance(value, dict):
            return {key: self._entry(key, item, place) for key, item in value.items()}
        return value

    def _entry(self, key: str, value: Any, place: str) -> Any:
        if isinstance(value, str) and is_secret_in_code(key, value):  # A graph's state may hold its settings.
            return MASK
        return self._stored(value, f"{place}/{key.replace('~', '~0').replace('/', '~1')}")

    def _without_histories(self, state: Any) -> Any:
        """A graph's state holds the whole history at each node, under any name."""
        if isinstance(state, dict):
            return {key: self._without_histories(value) for key, value in state.items()}
        if isinstance(state, list) and len(repr(state)) >= LONG_TEXT:
            return [self._without_histories(item) for item in self._without_repeats(state)]
        return state

    def _without_repeats(self, messages: list[Any], reply: Sequence[Any] = ()) -> list[Any]:
        """The last message always stays, since it is what the call answers."""
        kept: list[Any] = []
        repeats = {REPEATED: 0}
        before = 0
        for position, message in enumerate([*messages, *reply], 1):
            pair = before, hash(repr(message))
            before = pair[1]
            if position < len(messages) and pair in self._pairs:
                if not repeats[REPEATED]:
                    kept.append(repeats)
                repeats[REPEATED] += 1
            elif position <= len(messages):
                kept.append(message)
                repeats = {REPEATED: 0}
            self._pairs.add(pair)
        return kept


def _is_short(value: object) -> bool:
    return value is None or (type(value) is str and len(value) < _SHORTEST_ENCODED)


def _unless_encoded(found: re.Match[str]) -> str:
    """A long run of letters in one case is text, such as a gene."""
    text = found[0]
    return text if text in (text.lower(), text.upper()) else ENCODED


def _unless_long(value: Any, place: str) -> Any:
    if len(json.dumps(value)) < LONG_TEXT:
        return value
    return {SAME_AS: place}
