"""A tool call as one line, which opens on its arguments and result."""

from typing import Any

from holodeck.reports import formatting
from holodeck.reports.html.reader import Reader
from holodeck.reports.html.tags import Child, Html, tag
from holodeck.reports.span_texts import main_arguments, preview
from holodeck.runs.results import ToolInvocation


def tool_call(call: ToolInvocation, number: int, span: str | None, reader: Reader, *, is_open: bool) -> Html:
    """Show a call, which is counted from 1. `span` is the id of its span, if the page shows that."""
    parts = call_values(call.shown_args, call.shown_result, call.error, reader)
    if span is not None:
        parts.append(tag("small", "", reader.link("span", span, "Show in the trace")))
    content = tag("div", "hd-parts", parts, id=reader.anchor("call", number))
    return tag("details", "hd-tool hd-erred" if call.error else "hd-tool", _line(call), content, open=is_open)


def call_values(arguments: Any, result: Any, error: str | None, reader: Reader) -> list[Html]:
    """Show a call's error, arguments and result. A result that only repeats the error is left out."""
    parts = [reader.value("Arguments", arguments)]
    if error:
        parts.insert(0, reader.value("Error", error, "hd-tool-error"))
    if not error or (result is not None and str(result) != error):
        parts.append(reader.value("Result", result))
    return parts


def _line(call: ToolInvocation) -> Html:
    name: list[Child] = [tag("strong", "", call.name)]
    if not call.ran:
        name.append(tag("small", "", " not run"))
    elif call.mocked:
        name.append(tag("small", "", " mocked"))
    elif call.unconfirmed:
        name.append(tag("small", "", " requested, with no sign that it ran"))
    outcome = ""
    if call.error:
        outcome = f"{formatting.SIGNS['failed']} {preview(call.error)}"
    elif call.result is not None:
        outcome = f"→ {preview(call.shown_result)}"
    time = None
    if call.duration_ms is not None:
        time = tag("span", "hd-time", formatting.duration(call.duration_ms))
    arguments = tag("span", "hd-gist", main_arguments(call.shown_args))
    return tag("summary", "", tag("span", "hd-tool-name", name), arguments, tag("span", "hd-outcome", outcome), time)
