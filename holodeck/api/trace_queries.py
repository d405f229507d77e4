"""An attempt's trace as plain data: first an outline, and then the spans that are asked for."""

from collections.abc import Sequence

from holodeck.analysis.span_tree import Node, Row, SpanTree, Usage
from holodeck.api.errors import NotFoundError, RefusalError
from holodeck.reports import formatting
from holodeck.reports.span_texts import Repeats, content_of, gap_lines, gist, preview, span_title
from holodeck.runs.results import TestResult
from holodeck.tiles.scope import Data

MOST_SPANS = 20
_PER_PAGE = 80
_MOST_ERRORS = 5
_MOST_MODELS = 20


def trace_summary(result: TestResult, tree: SpanTree) -> Data:
    """Return what a trace came to: its size, what it may lack, its first errors and the cost of each model."""
    return {
        "span_count": len(tree.nodes),
        "gaps": gap_lines(result),
        "error_count": len(tree.causes),
        "errors": [_heading(node) | {"error": preview(node.span.error, 300)} for node in tree.causes[:_MOST_ERRORS]],
        "models": [
            {"model": formatting.one_line(name, 80), "calls": usage.calls, **_usage_data(usage)}
            for name, usage in tree.by_cost()[:_MOST_MODELS]
        ],
    }


def outline_data(result: TestResult, within: str | None, offset: int, *, with_minor: bool) -> Data:
    """Return a page of the trace's outline, or of the outline within one span. It has a line for each span."""
    tree = SpanTree(result)
    rows = tree.outline(_node(tree, within) if within else None, _PER_PAGE)
    listed: list[tuple[Row, str | None]] = []
    nearest: dict[Node | None, str | None] = {}
    for row in rows:
        parent = nearest.get(row.node.parent, row.node.span.parent)
        if with_minor or not row.is_minor or row is rows[0]:
            listed.append((row, parent))
        else:
            nearest[row.node] = parent
    end = offset + _PER_PAGE
    return {
        **trace_summary(result, tree),
        "minor_omitted": len(rows) - len(listed),
        "next_offset": end if end < len(listed) else None,
        "outline": [_line(row, parent, result) for row, parent in listed[offset:end]],
    }


def spans_data(result: TestResult, ids: Sequence[str]) -> Data:
    """Return these spans in full."""
    if not 1 <= len(ids) <= MOST_SPANS:
        raise RefusalError(f"name from 1 to {MOST_SPANS} spans, by their ids in the trace's outline.")
    tree = SpanTree(result)
    repeats = Repeats()
    spans = []
    for node in [_node(tree, each) for each in ids]:
        span = node.span
        given, returned = map(repeats.without, content_of(span, result))
        content = {"name": span.name, "model": span.model, "input": given, "output": returned, "error": span.error}
        spans.append({**_heading(node), "parent": span.parent, **_figures(node), **content})
    return {"spans": spans}


def _node(tree: SpanTree, span_id: str) -> Node:
    if span_id not in tree.nodes:
        raise NotFoundError(f"this attempt has no span {formatting.one_line(span_id, 40)!r}. Its outline has the ids.")
    return tree.nodes[span_id]


def _heading(node: Node) -> Data:
    span = node.span
    return {"id": span.id, "turn": span.turn + 1, "kind": span.kind, "name": span_title(span)}


def _usage_data(usage: Usage) -> Data:
    cost = None if usage.cost is None else round(usage.cost, 10)
    return {"tokens_in": usage.tokens_in, "tokens_out": usage.tokens_out, "cost": cost}


def _figures(node: Node) -> Data:
    figures = {"start_ms": node.span.start_ms, "duration_ms": node.span.duration_ms}
    if node.usage.calls:
        return figures | _usage_data(node.usage)
    return figures


def _line(row: Row, parent: str | None, result: TestResult) -> Data:
    node = row.node
    line = {**_heading(node), "parent": parent, **_figures(node)}
    about = gist(node.span, result, 80)
    if about:
        line["about"] = about
    if node.span.error:
        line["error"] = preview(node.span.error)
    if row.is_cut:
        line |= {"spans_inside": node.size - 1, "errors_inside": node.errors - node.is_cause}
    return line
