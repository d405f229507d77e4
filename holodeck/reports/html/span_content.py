"""What a span opens on: its figures, and its error, input and output."""

from collections.abc import Iterator
from typing import Any

from holodeck.analysis.span_tree import Node, Usage
from holodeck.reports import formatting
from holodeck.reports.html.reader import Reader
from holodeck.reports.html.tags import Child, Html, muted, tag
from holodeck.reports.html.tool_call import call_values
from holodeck.reports.html.values import LARGE_RESULT, prose
from holodeck.reports.span_texts import Repeats, content_of, is_messages
from holodeck.runs.results import TestResult

_MOST_MESSAGES = 8
_MOST_CALLS = 8
_TEXT_SHOWN = 500


def usage_cost(usage: Usage) -> str:
    """Format what some model calls cost, or the least that they did where some have no price."""
    if usage.unpriced and usage.known_cost:
        return f"≥ {formatting.money(usage.known_cost)}"
    return formatting.money(usage.cost)


class SpanContent:
    """Draws the content of one attempt's spans."""

    def __init__(self, result: TestResult, reader: Reader) -> None:
        self._result = result
        self._reader = reader
        self._on_the_page = Repeats(spells_out_messages=True)
        if reader.holds_everything:  # The conversation has shown the calls.
            self._on_the_page.without([[call.shown_args, call.shown_result] for call in result.tool_invocations])

    def of(self, node: Node, more_links: Child = None) -> Html:
        """Show a span's content, which its link leads to."""
        span = node.span
        given, returned = content_of(span, self._result)
        links: list[Child] = [self._reader.link("span", span.id, "Link to this span")]
        if span.tool_call is not None and self._result.call_at(span.tool_call):
            links.append(self._reader.link("call", span.tool_call + 1, "Show in the conversation"))
        if span.kind == "tool":
            values = call_values(self._once(given), self._once(returned), span.error, self._reader)
        else:
            values = [self._reader.value("Error", span.error, "hd-tool-error")] if span.error else []
            values += [*self._value("Input", given), *self._value("Output", returned)]
        facts = tag("small", "", " · ".join(_facts(node)))
        footer = tag("small", "hd-links", links, more_links)
        return tag("div", "hd-parts", facts, values, footer, id=self._reader.anchor("span", span.id))

    def _once(self, value: Any) -> Any:
        if self._reader.holds_everything:
            return self._on_the_page.without(value)
        return Repeats(spells_out_messages=True).without(value)

    def _value(self, title: str, value: Any) -> Iterator[Html]:
        if value is None:
            return
        shown = self._once(value)
        if not (is_messages(value) and isinstance(shown, list)):
            yield self._reader.value(title, shown)
            return
        earlier, latest = shown[:-_MOST_MESSAGES], shown[-_MOST_MESSAGES:]
        folded = self._reader.fold("Earlier messages", earlier) if earlier else None
        yield tag("div", "hd-messages", tag("small", "", title), folded, map(self._message, latest))

    def _message(self, message: Any) -> Html:
        if not isinstance(message, dict):
            return tag("small", "", message)
        rest = dict(message)
        role = formatting.one_line(str(rest.pop("role", "")), 20)
        parts = []
        if isinstance(rest.get("thinking"), str):
            parts.append(tag("div", "hd-thinking", muted("Thinking"), self._text(rest.pop("thinking"))))
        if isinstance(rest.get("content"), str):
            parts.append(self._text(rest.pop("content")))
        if _are_few_calls(rest.get("tool_calls")):
            parts += map(self._asked, rest.pop("tool_calls"))
        if isinstance(rest.get("tool_call_id"), str):
            parts.append(tag("small", "", f"answers {formatting.one_line(rest.pop('tool_call_id'), 80)}"))
        if rest:
            parts.append(self._reader.value("Data", rest))
        return tag("div", "hd-said-by", tag("small", "", role), tag("div", "", parts))

    def _text(self, text: str) -> Html:
        if len(text) <= LARGE_RESULT:
            return prose(text, _TEXT_SHOWN)
        whole = self._reader.fold(f"The whole text ({len(text):,} characters)", text)
        return tag("div", "", prose(f"{text[:_TEXT_SHOWN]} …"), whole)

    def _asked(self, call: dict[str, Any]) -> Html:
        name = tag("code", "", formatting.one_line(str(call.get("name"))))
        call_id = formatting.one_line(str(call.get("id") or ""), 80)
        arguments = self._reader.value("Arguments", call.get("arguments"))
        return tag("div", "", "calls ", name, " ", tag("small", "", call_id), arguments)


def _are_few_calls(calls: Any) -> bool:
    return isinstance(calls, list) and len(calls) <= _MOST_CALLS and all(isinstance(call, dict) for call in calls)


def _facts(node: Node) -> Iterator[str]:
    span, usage = node.span, node.usage
    yield f"{span.kind} {formatting.one_line(span.name, 300)}"
    if span.mocked:
        yield "mocked"
    if span.model and span.model != span.name:
        yield formatting.one_line(span.model)
    if span.start_ms is not None:
        yield f"at {formatting.duration(span.start_ms)}"
    if span.duration_ms is not None:
        yield f"took {formatting.duration(span.duration_ms)}"
    if usage.calls and span.kind != "model":
        yield formatting.count(usage.calls, "model call")
    if usage.tokens:
        yield f"{usage.tokens_in:,} tokens in, {usage.tokens_out:,} out"
    if span.token_usage and span.token_usage.cache_read_tokens:
        yield f"{span.token_usage.cache_read_tokens:,} cached"
    if usage.calls:
        yield f"cost {usage_cost(usage)}"
