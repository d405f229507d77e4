"""A call with a wrong argument: what was expected beside what was passed."""

from holodeck.analysis.wrong_calls import WrongCall
from holodeck.reports import formatting
from holodeck.reports.html.marked_values import marked_values, pair_row, same_arguments
from holodeck.reports.html.reader import Reader
from holodeck.reports.html.tags import Child, Html, tag


def wrong_call(call: WrongCall, reader: Reader) -> Html:
    """Show the arguments that differ, with only the differing values marked. The `reader` links to the call."""
    check = call.check
    tool = tag("code", "", formatting.one_line(check.tool or check.expected, 80))
    arguments = tag("code", "", formatting.one_line(formatting.names(call.expected, 4), 160))
    actual: Child = "Actual"
    if check.tool_call is not None:
        actual = ["Actual, in ", reader.link("call", check.tool_call + 1, f"call {check.tool_call + 1}")]
    return tag(
        "section",
        "hd-aligned hd-wrong-call",
        tag("p", "", tool, " was called with the wrong ", arguments, "."),
        pair_row(tag("small", "", "Expected"), tag("small", "", actual), "hd-heads"),
        tag("div", "", marked_values(call.expected, call.actual, call.differences)),
        same_arguments(call.actual, call.expected),
    )
