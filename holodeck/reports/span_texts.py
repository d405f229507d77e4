"""A span or tool call in one line, and its content with nothing twice. For pages and programs alike."""

import json
from collections.abc import Iterator
from typing import Any

from holodeck.reports import formatting
from holodeck.runs.results import Span, TestResult
from holodeck.runs.trace import REPEATED

_LONG = 500
_MOST_ARGUMENTS = 8


def preview(value: Any, limit: int = 120) -> str:
    """Return the start of a text or of JSON data, on one line. It reads no more of the value than it shows."""
    if isinstance(value, str):
        return formatting.one_line(value, limit)
    text = ""
    for piece in _pieces(value, limit):
        text += piece
        if len(text) > limit:
            break
    return formatting.one_line(text, limit)


def _pieces(value: Any, limit: int) -> Iterator[str]:
    if isinstance(value, dict):
        yield "{"
        for position, (key, item) in enumerate(value.items()):
            yield f'{", " if position else ""}"{key[:limit]}": '
            yield from _pieces(item, limit)
        yield "}"
    elif isinstance(value, list):
        yield "["
        for position, item in enumerate(value):
            yield ", " if position else ""
            yield from _pieces(item, limit)
        yield "]"
    else:
        yield json.dumps(value[:limit] if isinstance(value, str) else value, ensure_ascii=False)


def main_arguments(arguments: Any, limit: int = 120) -> str:
    """Return a call's arguments on one line, with plain values before lists and maps."""
    if not isinstance(arguments, dict):
        return "" if arguments is None else preview(arguments, limit)
    pairs = sorted(arguments.items(), key=lambda pair: isinstance(pair[1], dict | list))
    named = [f"{name[:limit]}={preview(value, limit)}" for name, value in pairs[: _MOST_ARGUMENTS + 1]]
    if len(named) > _MOST_ARGUMENTS:
        named[-1] = "…"
    return formatting.one_line(", ".join(named), limit)


def content_of(span: Span, result: TestResult) -> tuple[Any, Any]:
    """Return a span's input and output for people to read."""
    call = result.call_at(span.tool_call)
    if call:
        return call.shown_args, call.shown_result
    return span.input, span.output


def span_title(span: Span, limit: int = 60) -> str:
    """Name a span on one line. A model call goes by its model, since frameworks name them all alike."""
    name = span.model if span.kind == "model" and span.model else span.name
    return formatting.one_line(name, limit)


def gist(span: Span, result: TestResult, limit: int = 120) -> str:
    """Say in a line what a span was asked, or for a model what it replied."""
    given, returned = content_of(span, result)
    if span.kind in ("tool", "retrieval"):
        return main_arguments(given, limit)
    if span.kind == "model" and is_messages(returned):
        return _reply(returned[-1], limit)
    return preview(given, limit) if isinstance(given, str) else ""


def _reply(message: dict[str, Any], limit: int) -> str:
    asked = message.get("tool_calls")
    if not (asked and isinstance(asked, list)):
        return preview(message.get("content") or "", limit)
    names = [preview(call.get("name"), limit) for call in asked[:limit] if isinstance(call, dict)]
    return formatting.one_line(f"calls {', '.join(names)}", limit)


def is_messages(value: Any) -> bool:
    """Say whether a value is a list of a model's messages."""
    if not (value and isinstance(value, list)):
        return False
    return all(isinstance(item, dict) and ("role" in item or REPEATED in item) for item in value)


def gap_lines(result: TestResult) -> list[str]:
    """Say where a trace may lack some of what the agent did. A reason is given once, with all its turns."""
    turns: dict[str, dict[str, None]] = {}
    for gap in result.trace_gaps or ():
        turns.setdefault(gap.message, {})[str(gap.turn + 1)] = None
    lines = []
    for message, numbers in turns.items():
        where = ""
        if result.turns:
            where = f" of {'turn' if len(numbers) == 1 else 'turns'} {formatting.names(numbers)}"
        lines.append(f"The trace{where} may be incomplete: {message}")
    return lines


class Repeats:
    """Puts a note in place of each long part that it has met before.

    A small run file can refer to one long text a million times. Each reference leads to the same object.
    """

    def __init__(self, *, spells_out_messages: bool = False) -> None:
        self._met: dict[int, Any] = {}
        self._spells_out_messages = spells_out_messages

    def without(self, value: Any) -> Any:
        """Return a copy of the value without the long parts that have been met."""
        return self._copy(value)[0]

    def _copy(self, value: Any) -> tuple[Any, int]:
        if id(value) in self._met:
            return f"(the same as above: {preview(value, 80)})", 0
        copy, size = value, 1
        if isinstance(value, str):
            size = len(value)
        elif isinstance(value, list):
            copy, size = self._copies(value)
        elif isinstance(value, dict):
            if self._spells_out_messages and value.keys() == {REPEATED} and isinstance(value[REPEATED], int):
                return f"({formatting.count(value[REPEATED], 'message')} that earlier spans show)", 1
            items, size = self._copies(list(value.values()))
            copy = dict(zip(value, items, strict=True))
            size += sum(map(len, value))
        if size >= _LONG:
            self._met[id(value)] = value  # Kept, so that its id goes to no other object.
        return copy, size

    def _copies(self, values: list[Any]) -> tuple[list[Any], int]:
        pairs = [self._copy(value) for value in values]
        return [copy for copy, _ in pairs], len(pairs) + sum(size for _, size in pairs)
