"""Where two JSON values differ, down to an item of a nested list."""

import difflib
import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

_MOST_ITEMS = 300
"""Longer lists are compared position by position, since looking for an insertion takes quadratic time."""

ValuePath = tuple[str | int, ...]
"""The keys and positions that lead to a part of a value."""


class ValueDifference(NamedTuple):
    """A smallest part in which two values differ. A path is None for the side that lacks the part."""

    left_path: ValuePath | None
    right_path: ValuePath | None
    left: Any = None
    right: Any = None

    @property
    def path(self) -> ValuePath:
        """Where it is on the right, or else on the left."""
        return self.right_path or self.left_path or ()

    def mirrored(self) -> "ValueDifference":
        """Return it with the sides swapped."""
        return ValueDifference(self.right_path, self.left_path, self.right, self.left)


def value_differences(left: Any, right: Any) -> list[ValueDifference]:
    """Return the smallest parts that differ. An item added to a list is one difference, and shifts no other."""
    return list(_differences(left, right, (), ()))


def canonical(value: Any) -> str:
    """Return a text that two values share if they are the same, whatever the order of their keys."""
    return json.dumps(value, sort_keys=True, default=str)


def _differences(left: Any, right: Any, left_path: ValuePath, right_path: ValuePath) -> Iterator[ValueDifference]:
    pairs: list[tuple[Any, Any]]
    if isinstance(left, dict) and isinstance(right, dict):
        pairs = [(key if key in left else None, key if key in right else None) for key in left | right]
    elif isinstance(left, list) and isinstance(right, list):
        pairs = list(_unlike_items(left, right))
    else:
        if left != right or isinstance(left, bool) != isinstance(right, bool):
            yield ValueDifference(left_path, right_path, left, right)
        return
    for on_left, on_right in pairs:
        if on_right is None:
            yield ValueDifference((*left_path, on_left), None, left=left[on_left])
        elif on_left is None:
            yield ValueDifference(None, (*right_path, on_right), right=right[on_right])
        else:
            yield from _differences(left[on_left], right[on_right], (*left_path, on_left), (*right_path, on_right))


def _unlike_items(left: list[Any], right: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """Pair off the positions of the items that the lists do not share."""
    if max(len(left), len(right)) > _MOST_ITEMS:
        yield from zip_longest(range(len(left)), range(len(right)))
        return
    matcher = difflib.SequenceMatcher(None, list(map(canonical, left)), list(map(canonical, right)), autojunk=False)
    for operation, left_start, left_end, right_start, right_end in matcher.get_opcodes():
        if operation != "equal":
            yield from zip_longest(range(left_start, left_end), range(right_start, right_end))


def leaves(value: Any, path: ValuePath = ()) -> Iterator[tuple[ValuePath, Any]]:
    """Yield each plain value inside a value, with its path."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from leaves(item, (*path, position))
    else:
        yield path, value
