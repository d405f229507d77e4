"""An attempt's trace as a tree, with what each span and all inside it came to.

A trace may nest thousands deep, so nothing here recurses.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from holodeck.runs.results import Span, TestResult
from holodeck.runs.trace import trace_of

_SHORT_TRACE = 12
"""No span of so short a trace is minor."""
_MINOR_SHARE = 0.05
"""Of its turn's time."""
_MINOR_MS = 20
_SMALL_BRANCH = 20


@dataclass(slots=True)
class Usage:
    """What some model calls came to."""

    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    known_cost: float = 0
    unpriced: int = 0
    """The calls that were answered at a price that is not known."""

    @classmethod
    def of(cls, span: Span) -> "Usage":
        """Return a span's own usage. Only a model call has any."""
        if span.kind != "model":
            return cls()
        was_answered = span.token_usage is not None or not span.error
        usage = cls(calls=1, known_cost=span.cost or 0, unpriced=int(was_answered and span.cost is None))
        if span.token_usage:
            usage.tokens_in = span.token_usage.prompt_tokens
            usage.tokens_out = span.token_usage.completion_tokens
        return usage

    @property
    def tokens(self) -> int:
        """In and out together."""
        return self.tokens_in + self.tokens_out

    @property
    def cost(self) -> float | None:
        """In US dollars, if every call has a price."""
        return None if self.unpriced else self.known_cost

    def add(self, other: "Usage") -> None:
        """Count another's calls too."""
        self.calls += other.calls
        self.tokens_in += other.tokens_in
        self.tokens_out += other.tokens_out
        self.known_cost += other.known_cost
        self.unpriced += other.unpriced


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A span in its tree. `usage`, `size` and `errors` cover it and all inside it."""

    span: Span
    parent: "Node | None"
    usage: Usage
    depth: int = 0
    children: "list[Node]" = field(default_factory=list)
    size: int = 1
    errors: int = 0
    is_cause: bool = False
    """Whether an error began here. Frameworks repeat it on each span that it passes through."""
    is_minor: bool = False
    """Whether it is a framework's plumbing: it does next to nothing itself, and groups nothing."""
    major_children: int = 0
    """The spans that stand directly inside it once the minor ones are hidden."""

    @property
    def ancestors(self) -> "list[Node]":
        """The spans around it, the outermost first."""
        found = []
        node = self.parent
        while node:
            found.append(node)
            node = node.parent
        return found[::-1]


class Row(NamedTuple):
    """One line of an outline. The spans inside one that `is_cut` have no lines."""

    node: Node
    is_cut: bool

    @property
    def is_minor(self) -> bool:
        """A line that stands for other spans is never hidden with the minor ones."""
        return self.node.is_minor and not (self.is_cut and self.node.major_children)


class SpanTree:
    """The spans of one attempt."""

    def __init__(self, result: TestResult) -> None:
        self.nodes: dict[str, Node] = {}
        """By id, in order of their start."""
        self.roots: list[Node] = []
        self.by_model: dict[str, Usage] = {}
        for span in trace_of(result):
            self._add(span)
        turn_times = {root.span.turn: root.span.duration_ms for root in self.roots}
        for node in reversed(self.nodes.values()):
            self._sum_up(node, turn_times.get(node.span.turn))
        self.causes = [node for node in self.nodes.values() if node.is_cause]

    def _add(self, span: Span) -> None:
        parent = None if span.parent is None else self.nodes[span.parent]
        node = self.nodes[span.id] = Node(span, parent, Usage.of(span))
        if parent:
            node.depth = parent.depth + 1
            parent.children.append(node)
        else:
            self.roots.append(node)
        if span.kind == "model":
            self.by_model.setdefault(span.model or span.name, Usage()).add(node.usage)

    def _sum_up(self, node: Node, turn_ms: float | None) -> None:
        """Its children have been summed up already."""
        error = node.span.error
        passed_on = (child.span.error for child in node.children)
        node.is_cause = bool(error) and not any(inner and inner in str(error) for inner in passed_on)
        node.errors += node.is_cause
        node.is_minor = len(self.nodes) > _SHORT_TRACE and _is_plumbing(node, turn_ms)
        if node.parent:
            node.parent.usage.add(node.usage)
            node.parent.size += node.size
            node.parent.errors += node.errors
            node.parent.major_children += node.major_children if node.is_minor else 1

    def by_cost(self) -> list[tuple[str, Usage]]:
        """Return each model with its usage, the dearest first."""
        return sorted(self.by_model.items(), key=lambda pair: -pair[1].known_cost)

    def slowest(self) -> Node | None:
        """Return the span that took longest, of those with nothing inside."""
        leaves = (node for node in self.nodes.values() if node.parent and not node.children and node.span.duration_ms)
        return max(leaves, key=lambda node: node.span.duration_ms or 0, default=None)

    def outline(self, within: Node | None, size: int) -> list[Row]:
        """Return the lines for one span and all inside it, or for the whole trace, each span before its children.

        If there are more spans than `size`, each large branch is cut to one line, unless it holds most of them.
        """
        waiting = [within] if within else self.roots[::-1]
        total = sum(node.size for node in waiting)
        rows = []
        while waiting:
            node = waiting.pop()
            is_cut = total > size and _SMALL_BRANCH < node.size <= total / 2
            rows.append(Row(node, is_cut))
            if not is_cut:
                waiting += node.children[::-1]
        return rows

    def branch_with(self, node: Node, preferred: Node | None, size: int) -> Node | None:
        """Return the largest branch whose outline has a line for the node, within `preferred` if the node is in that.

        None stands for the whole trace.
        """
        around = set(node.ancestors)
        within = preferred if preferred is node or preferred in around else None
        while True:
            cut = [row.node for row in self.outline(within, size) if row.is_cut and row.node in around]
            if not cut:
                return within
            within = cut[0]


def _is_plumbing(node: Node, turn_ms: float | None) -> bool:
    span = node.span
    if span.kind != "other" or node.is_cause or not node.parent or node.major_children > 1:
        return False
    own_ms = (span.duration_ms or 0) - sum(child.span.duration_ms or 0 for child in node.children)
    return own_ms <= max(_MINOR_MS, _MINOR_SHARE * (turn_ms or 0))


def total_usage(usages: Iterable[Usage]) -> Usage:
    """Return the sum of the usages."""
    total = Usage()
    for usage in usages:
        total.add(usage)
    return total


def shares_of_time(rows: Sequence[Row]) -> dict[Node, tuple[float, float]]:
    """Return where each timed span starts within its outermost span, and how long it lasts.

    Both are shares of the longest outermost span, so that all bars have one scale.
    """
    top = rows[0].node.depth
    longest = max(node.span.duration_ms or 0 for node, _ in rows if node.depth == top)
    shares = {}
    origin = 0.0
    for node, _ in rows:
        start, duration = node.span.start_ms, node.span.duration_ms
        if node.depth == top:
            origin = start or 0
        if start is not None and duration is not None and longest > 0:
            offset = _between((start - origin) / longest, 1)
            shares[node] = offset, _between(duration / longest, 1 - offset)
    return shares


def _between(share: float, most: float) -> float:
    """Another machine's clock may put a span outside its turn."""
    return max(0.0, min(share, most))
