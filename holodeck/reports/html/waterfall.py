"""A trace as nested lines, each with its bar of time, tokens and cost. A line opens on the span's content."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from holodeck.analysis.span_tree import Node, Row, SpanTree, Usage, shares_of_time, total_usage
from holodeck.reports import formatting
from holodeck.reports.html.reader import Reader
from holodeck.reports.html.span_content import SpanContent, usage_cost
from holodeck.reports.html.tags import Child, Html, chip, details, join, link, muted, table, tag
from holodeck.reports.span_texts import gist, preview, span_title
from holodeck.runs.results import TestResult
from holodeck.runs.trace import trace_of

ROWS_PER_PAGE = 150
_DEEPEST_INDENT = 10
_DEEPEST_NESTING = 40
"""With the minor spans, which are hardly indented."""
_MOST_CAUSES = 3
_MOST_MODELS = 20
_MOST_CRUMBS = 4

Zoom = Callable[[Node | None], str]
"""From a span to the address of the trace within it, or of the whole."""


def whole_trace(result: TestResult, reader: Reader) -> Html:
    """Show every span, under a line that opens. A trace that says no more than the chat is left out."""
    if _only_repeats_the_chat(result):
        return Html()
    tree = SpanTree(result)
    content = Waterfall(result, tree, reader).whole()
    return details(f"Trace ({formatting.count(len(tree.nodes), 'span')})", content, classes="hd-more hd-whole-trace")


def _only_repeats_the_chat(result: TestResult) -> bool:
    """It has only its turns, or one model call that was sent the question and gave the answer."""
    spans = trace_of(result)
    inner = [span for span in spans if span.parent is not None]
    if not inner:
        return True
    if len(spans) != 2 or inner[0].kind != "model" or inner[0].error:
        return False
    turn, call = spans
    asked = [{"role": "user", "content": turn.input}]
    answered = [{"role": "assistant", "content": turn.output}]
    return (call.input, call.output) == (asked, answered)


def failing_span(result: TestResult, tree: SpanTree) -> Node | None:
    """Return the span in which the first error of the turn that decided the outcome began."""
    if result.passed:
        return None
    turn = result.deciding_turn
    return next((node for node in tree.causes if node.span.turn == turn), None)


class Waterfall:
    """Draws one attempt's trace."""

    def __init__(self, result: TestResult, tree: SpanTree, reader: Reader, zoom: Zoom | None = None) -> None:
        self._result = result
        self._tree = tree
        self._reader = reader
        self._zoom = zoom
        self._content = SpanContent(result, reader)
        self._failing = failing_span(result, tree)
        self._shares: dict[Node, tuple[float, float]] = {}
        self._collapsed: set[Node] = set()

    def whole(self) -> Html:
        """Show every span. The branches that an outline would cut start collapsed."""
        self._collapsed = {row.node for row in self._tree.outline(None, ROWS_PER_PAGE) if row.is_cut}
        rows = self._tree.outline(None, len(self._tree.nodes))
        return self.page(rows, rows)

    def page(
        self, outline: Sequence[Row], rows: Sequence[Row], within: Node | None = None, pager: Child = None
    ) -> Html:
        """Show some rows of the outline `within` a span, under what the whole trace came to."""
        if not rows:
            return tag("p", "", muted("This attempt has no trace."))
        self._shares = shares_of_time(outline)
        classes = ["hd-waterfall"]
        if not self._shares:
            classes.append("hd-untimed")
        if not self._tree.by_model:
            classes.append("hd-no-models")
        top = min(row.node.depth for row in rows)
        lines = tag("div", " ".join(classes), self._head(rows), self._nested(rows, top, 0, 0))
        parts = [self._models(), self._findings(), self._crumbs(within), pager, lines, pager]
        return tag(
            "section",
            "hd-trace",
            tag("div", "hd-unseen", id=self._reader.anchor("trace", "top")),
            parts,
            aria_label="Trace",
        )

    def _models(self) -> Child:
        usages = self._tree.by_cost()
        if not usages:
            return None
        listed = usages[:_MOST_MODELS]
        if len(usages) > 1:
            listed.append(("All models", total_usage(self._tree.by_model.values())))
        head = [tag("th", "", "Model", scope="col")]
        head += [tag("th", "hd-number", title, scope="col") for title in ("Calls", "Tokens in", "Tokens out", "Cost")]
        return table(head, (_model_row(name, usage) for name, usage in listed), "hd-models")

    def _findings(self) -> Iterator[Html]:
        tree = self._tree
        causes = sorted(tree.causes, key=lambda node: node is not self._failing)
        for node in causes[:_MOST_CAUSES]:
            yield tag("p", "hd-trace-note", _error_sign(), " ", self._to(node), " ", preview(node.span.error, 160))
        if len(causes) > _MOST_CAUSES:
            yield tag("p", "hd-trace-note", muted(f"and {formatting.count(len(causes) - _MOST_CAUSES, 'more error')}"))
        slowest = tree.slowest()
        if slowest and len(tree.nodes) > ROWS_PER_PAGE:
            time = formatting.duration(slowest.span.duration_ms)
            yield tag("p", "hd-trace-note", muted("Slowest: "), self._to(slowest), f", {time}")
        if all(node.span.start_ms is None for node in tree.nodes.values()):
            yield tag("p", "hd-trace-note", muted("This run has no timings. These spans come from its conversation."))

    def _to(self, node: Node) -> Html:
        return self._reader.link("span", node.span.id, span_title(node.span))

    def _crumbs(self, within: Node | None) -> Child:
        if not (within and self._zoom):
            return None
        around = within.ancestors
        steps: list[Child] = [link(self._zoom(None), "Whole trace")]
        if len(around) > _MOST_CRUMBS:
            steps.append("…")
        steps += [link(self._zoom(node), span_title(node.span, 30)) for node in around[-_MOST_CRUMBS:]]
        here = tag("strong", "", span_title(within.span))
        trail = [[step, muted(" › ")] for step in steps]
        return tag("nav", "hd-trace-note", trail, here, aria_label="Spans around this one")

    def _head(self, rows: Sequence[Row]) -> Html:
        minor = sum(row.is_minor for row in rows)
        first: Child = "Span"
        if minor:
            box = tag("input", "hd-show-minor", type="checkbox")
            first = tag("label", "hd-switch", box, f"Show {formatting.count(minor, 'minor span')}")
        figures = _figures("Time", "Tokens", "Cost")
        return tag("div", "hd-span-head", tag("span", "hd-label", first), tag("span", "hd-track"), figures)

    def _nested(self, rows: Sequence[Row], depth: int, indent: int, nesting: int) -> Html:
        """A page may begin inside a span, whose own line is then on an earlier page."""
        if indent == _DEEPEST_INDENT or nesting == _DEEPEST_NESTING:
            return join(self._span(row, Html(), is_deep=row.node.depth > depth) for row in rows)
        starts = [at for at, row in enumerate(rows) if not at or row.node.depth == depth]
        parts = []
        for start, stop in pairwise([*starts, len(rows)]):
            row = rows[start]
            if row.node.depth == depth:
                inside = self._nested(rows[start + 1 : stop], depth + 1, indent + (not row.is_minor), nesting + 1)
                parts.append(self._span(row, inside))
            else:
                parts.append(
                    tag("div", "hd-inside", self._nested(rows[start:stop], depth + 1, indent + 1, nesting + 1))
                )
        return join(parts)

    def _span(self, row: Row, inside: Html, *, is_deep: bool = False) -> Html:
        node = row.node
        zoom = None
        if self._zoom and node.children:
            zoom = link(self._zoom(node), f"Show only this and the {node.size - 1:,} inside")
        line = tag("summary", "", self._label(row, is_deep=is_deep), self._bar(node), _node_figures(node))
        parts = [tag("details", "", line, self._content.of(node, zoom), open=node is self._failing)]
        if inside:
            about = f"Collapse {span_title(node.span)}"
            box = tag("input", "hd-collapse", type="checkbox", checked=node in self._collapsed, aria_label=about)
            parts = [box, *parts, tag("div", "hd-inside", inside)]
        return tag("div", "hd-node hd-minor" if row.is_minor else "hd-node", parts)

    def _label(self, row: Row, *, is_deep: bool) -> Html:
        node, span = row.node, row.node.span
        parts: list[Child] = [tag("span", f"hd-kind hd-kind-{span.kind}", span.kind)]
        if is_deep:
            parts.append(chip(f"level {node.depth + 1:,}"))
        parts.append(tag("span", "hd-span-name", span_title(span, 80)))
        if span.mocked:
            parts.append(chip("mocked"))
        if row.is_cut and self._zoom:
            parts.append(link(self._zoom(node), f"{node.size - 1:,} inside", classes="hd-cut"))
        if node.is_cause:
            parts += [_error_sign(), tag("span", "hd-gist hd-failed", preview(span.error))]
        else:
            if node.errors and (row.is_cut or node in self._collapsed):
                parts.append(tag("span", "hd-failed", formatting.count(node.errors, "error")))
            elif span.error:
                parts.append(_error_sign())
            parts.append(tag("span", "hd-gist", gist(span, self._result)))
        return tag("span", "hd-label", parts)

    def _bar(self, node: Node) -> Html:
        if node not in self._shares:
            return tag("span", "hd-track")
        offset, length = self._shares[node]
        bar = tag("i", f"hd-kind-{node.span.kind}", style=f"left:{offset:.2%};width:{length:.2%}")
        return tag("span", "hd-track", bar)


def _error_sign() -> Html:
    return tag("span", "hd-failed", formatting.SIGNS["failed"], role="img", aria_label="error")


def _model_row(name: str, usage: Usage) -> Html:
    tokens = [f"{count:,}" if usage.tokens else formatting.NOTHING for count in (usage.tokens_in, usage.tokens_out)]
    cells = (tag("td", "hd-number", text) for text in (f"{usage.calls:,}", *tokens, usage_cost(usage)))
    return tag("tr", "", tag("td", "", formatting.one_line(name, 80)), cells)


def _node_figures(node: Node) -> list[Html]:
    usage = node.usage
    time = "" if node.span.duration_ms is None else formatting.duration(node.span.duration_ms)
    has_a_price = usage.calls > usage.unpriced  # The table of models says once that it is unknown.
    return _figures(time, f"{usage.tokens:,}" if usage.tokens else "", usage_cost(usage) if has_a_price else "")


def _figures(time: str, tokens: str, cost: str) -> list[Html]:
    return [tag("span", "hd-time", time), tag("span", "hd-tokens", tokens), tag("span", "hd-cost", cost)]
