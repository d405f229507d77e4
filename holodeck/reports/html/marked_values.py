"""Two JSON values side by side, with only the parts that differ marked."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from os.path import commonprefix
from typing import Any

from holodeck.analysis.differences import word_difference
from holodeck.analysis.value_differences import ValueDifference, ValuePath
from holodeck.reports import formatting
from holodeck.reports.html.tags import Child, Html, muted, tag
from holodeck.reports.span_texts import preview

_MOST_DIFFERENCES = 40
_MOST_UNMARKED = 4
"""A longer stretch of items or keys that are the same is left out."""
_LONGEST_WHOLE_TEXT = 40
"""A longer text that differs has only its differing words marked."""
_LONGEST_MARK = 1000


def pair_row(left: Child, right: Child, classes: str = "") -> Html:
    """Build a row of two columns, which stay side by side on a phone."""
    return tag("div", f"hd-pair {classes}".strip(), tag("div", "", left), tag("div", "", right))


def marked_values(left: Any, right: Any, differences: Sequence[ValueDifference]) -> Iterator[Html]:
    """Show two values. Of two maps, each key that differs is a row, and the others are left out."""
    shown = differences[:_MOST_DIFFERENCES]
    on_left, on_right = _marks(shown)
    if isinstance(left, dict) and isinstance(right, dict):
        for key in dict.fromkeys(str(each.path[0]) for each in shown):
            yield pair_row(on_left.entry(left, key), on_right.entry(right, key), "hd-values")
    else:
        yield pair_row(on_left.value(left, ()), on_right.value(right, ()), "hd-values")
    if len(differences) > len(shown):
        yield tag("small", "", f"And {formatting.count(len(differences) - len(shown), 'more difference')}.")


def same_arguments(arguments: dict[str, Any], differing: Iterable[str | int]) -> Child:
    """Show on one line the arguments that are not among the differing ones."""
    left_out = set(differing)
    same = [f"{name}: {preview(value, 40)}" for name, value in arguments.items() if name not in left_out]
    if not same:
        return None
    return tag("p", "hd-others", formatting.one_line(f"Other arguments: {', '.join(same)}", 400))


def _marks(differences: Sequence[ValueDifference]) -> tuple["_Marks", "_Marks"]:
    left: dict[ValuePath, Child] = {}
    right: dict[ValuePath, Child] = {}
    for each in differences:
        spans = [[(_as_json(value), True)] for value in (each.left, each.right)]
        if _are_long_texts(each):
            spans = list(word_difference(*_around_first_difference(each.left, each.right)))
        for marks, path, parts in zip((left, right), (each.left_path, each.right_path), spans, strict=True):
            if path is not None:
                marks[path] = [tag("mark", "", part) if differs else part for part, differs in parts if part]
    containers = [each.path[:-1] for each in differences]
    return _Marks(left, containers), _Marks(right, containers)


def _as_json(value: Any) -> str:
    """The start of a value as JSON, in which "7" and 7 can be told apart."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _LONGEST_MARK:
        return f"{text[:_LONGEST_MARK]}…"
    return text


def _are_long_texts(difference: ValueDifference) -> bool:
    texts = (difference.left, difference.right)
    return all(isinstance(text, str) for text in texts) and max(map(len, texts)) > _LONGEST_WHOLE_TEXT


def _around_first_difference(left: str, right: str) -> tuple[str, str]:
    if max(len(left), len(right)) <= _LONGEST_MARK:
        return left, right
    start = max(len(commonprefix([left, right])) - 100, 0)  # noqa: RUF071 (these are not paths)

    def excerpt(text: str) -> str:
        return (
            ("…" if start else "")
            + text[start : start + _LONGEST_MARK]
            + ("…" if text[start + _LONGEST_MARK :] else "")
        )

    return excerpt(left), excerpt(right)


class _Marks:
    """Writes one side's value, with its marked parts in place."""

    def __init__(self, marks: dict[ValuePath, Child], containers: Iterable[ValuePath]) -> None:
        """The `containers` are written out even if nothing in them is marked on this side."""
        self._marks = marks
        self._opened = {path[:length] for path in (*marks, *containers) for length in range(len(path) + 1)}

    def entry(self, values: dict[str, Any], key: str) -> Child:
        name = tag("span", "hd-key", formatting.one_line(key, 80), ": ")
        if key not in values:
            return [name, muted(tag("em", "", "absent"))]
        return [name, self.value(values[key], (key,))]

    def value(self, value: Any, path: ValuePath) -> Child:
        if path in self._marks:
            return self._marks[path]
        if path in self._opened and isinstance(value, dict):
            parts = self._parts(value.items(), path)
            return ["{", _separated(parts), "}"]
        if path in self._opened and isinstance(value, list):
            parts = self._parts(enumerate(value), path)
            if any(isinstance(item, dict | list) for item in value):
                return [tag("div", "hd-item", part) for part in parts]
            return ["[", _separated(parts), "]"]
        return muted(formatting.one_line(_as_json(value), 100))

    def _parts(self, items: Iterable[tuple[Any, Any]], path: ValuePath) -> Iterator[Child]:
        for is_opened, group in groupby(items, lambda item: (*path, item[0]) in self._opened):
            stretch = list(group)
            if not is_opened and len(stretch) > _MOST_UNMARKED:
                yield muted(f"… {len(stretch):,} the same")
                continue
            for key, item in stretch:
                name = muted(formatting.one_line(key, 80), ": ") if isinstance(key, str) else None
                yield [name, self.value(item, (*path, key))]


def _separated(parts: Iterable[Child]) -> list[Child]:
    """A line breaks between the parts before it breaks within one."""
    return [[", " if position else None, tag("span", "hd-whole", part)] for position, part in enumerate(parts)]
