"""Pair off the tool calls of two attempts, whatever turn each was made in."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product

from holodeck.analysis.text_alignment import Pair
from holodeck.analysis.value_differences import canonical, leaves
from holodeck.runs.results import ToolInvocation

_MOST_PAIRS = 10_000
"""With more ways to pair one tool's calls, they are paired in order."""
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_READING_VERBS = {
    *("browse", "check", "describe", "fetch", "find", "get", "glob", "grep", "inspect", "list", "look", "lookup"),
    *("ls", "query", "read", "retrieve", "search", "show", "view"),
    *("calc", "calculate", "calculator", "compute", "count", "think"),
}
_WRITING_VERBS = {
    *("add", "book", "cancel", "create", "delete", "edit", "insert", "pay", "post", "put", "refund", "remove"),
    *("replace", "run", "save", "send", "set", "update", "write"),
}


def is_lookup(tool: str) -> bool:
    """Whether a tool's name says that it only reads or thinks. Any other is taken to change something."""
    words = [word.lower() for word in _WORD.findall(tool)]
    verbs = [word for word in words if word in _READING_VERBS | _WRITING_VERBS]
    if not verbs or verbs[0] in _WRITING_VERBS or words[:2] in (["check", "in"], ["check", "out"]):
        return False
    has_two_verbs = "and" in words or "or" in words  # Otherwise it is a noun, as in get_refund.
    return not (has_two_verbs and _WRITING_VERBS.intersection(verbs))


def pair_calls(left: Sequence[ToolInvocation], right: Sequence[ToolInvocation]) -> list[Pair]:
    """Return the position of each call with that of its counterpart, or None, in the order of the right side.

    Counterparts are calls of one tool, or else of two tools that were called in the same place.
    """
    partners = _partners(left, right)
    row_of = {on_left: on_right for on_right, on_left in partners.items()}
    unpaired_after: dict[int, list[int]] = defaultdict(list)
    latest = -1
    for position in range(len(left)):
        if position in row_of:
            latest = max(latest, row_of[position])
        else:
            unpaired_after[latest].append(position)
    pairs: list[Pair] = []
    previous = -1
    for row in [*sorted(partners), len(right)]:
        pairs += _gap(unpaired_after[previous], range(previous + 1, row), left, right)
        if row in partners:
            pairs.append((partners[row], row))
        previous = row
    return pairs


def _partners(left: Sequence[ToolInvocation], right: Sequence[ToolInvocation]) -> dict[int, int]:
    """By position on the right, that of the most alike call of the same tool on the left."""
    partners: dict[int, int] = {}

    def unpaired(key: Callable[[ToolInvocation], Hashable]) -> Iterator[tuple[list[int], list[int]]]:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (calls, taken) in enumerate(((left, set(partners.values())), (right, set(partners)))):
            for position, call in enumerate(calls):
                if position not in taken:
                    groups[key(call)][side].append(position)
        return iter(groups.values())

    for on_left, on_right in unpaired(lambda call: (call.name, canonical(call.args), bool(call.error))):
        partners.update(zip(on_right, on_left, strict=False))
    for on_left, on_right in unpaired(lambda call: call.name):
        if len(on_left) * len(on_right) > _MOST_PAIRS:
            partners.update(zip(on_right, on_left, strict=False))
        else:
            partners.update(_most_alike({at: left[at] for at in on_left}, {at: right[at] for at in on_right}))
    return partners


def _most_alike(left: dict[int, ToolInvocation], right: dict[int, ToolInvocation]) -> dict[int, int]:
    """Calls that both succeeded come first, since those are what each attempt did in the end."""
    left_values, right_values = ({at: _values(call) for at, call in side.items()} for side in (left, right))

    def distance(pair: tuple[int, int]) -> tuple[int, float]:
        first, second = left_values[pair[0]], right_values[pair[1]]
        errors = 2 * bool(left[pair[0]].error) + bool(right[pair[1]].error)
        return errors, len(first ^ second) / (len(first | second) or 1)

    partners: dict[int, int] = {}
    taken = set()
    for on_left, on_right in sorted(product(left, right), key=distance):
        if on_left not in taken and on_right not in partners:
            partners[on_right] = on_left
            taken.add(on_left)
    return partners


def _values(call: ToolInvocation) -> set[Hashable]:
    return {(path, str(value)) for path, value in leaves(call.args)}


def _gap(
    on_left: Sequence[int], on_right: Sequence[int], left: Sequence[ToolInvocation], right: Sequence[ToolInvocation]
) -> Iterator[Pair]:
    """Lay out the calls between two pairs. An action stands beside the one that the other side took instead."""
    if len(on_left) == len(on_right) == 1 and is_lookup(left[on_left[0]].name) == is_lookup(right[on_right[0]].name):
        yield on_left[0], on_right[0]
        return
    waiting = deque(on_left)
    actions = deque(position for position in on_left if _is_action(left[position]))
    for position in on_right:
        if not (actions and _is_action(right[position])):
            yield None, position
            continue
        while waiting[0] != actions[0]:
            yield waiting.popleft(), None
        waiting.popleft()
        yield actions.popleft(), position
    yield from ((position, None) for position in waiting)


def _is_action(call: ToolInvocation) -> bool:
    return not (call.error or is_lookup(call.name))
