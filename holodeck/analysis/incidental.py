"""Tell the differences that any two attempts have, such as new ids and the time, from those that matter."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from holodeck.analysis.value_differences import ValueDifference, canonical

_TIME = r"(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?|\b\d\d:\d\d:\d\d)(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_DURATION = r"\b\d+(?:\.\d+)? ?ms\b"
_ID = r"\b(?=[\w-]{0,64}\d)(?=[\w-]{0,64}[A-Za-z])[\w-]{5,}|#\d+|\b\d{9,}(?:\.\d+)?"
_GENERATED = re.compile(f"({_TIME}|{_DURATION}|{_ID})")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|-")
_PER_CALL_KEY = re.compile(r"(^|_)((request|trace|span|correlation|session|call)_id|idempotency_key|nonce|timestamp)$")
_GENERATED_KEY = re.compile(
    r"(^|_)(u?u?id|at|ts|ms|etag|token|cursor|elapsed|latency|took|ref|reference|confirmation)$"
)
_FEWEST_WORDS_OF_PROSE = 6


class Incidentals:
    """Reads the results of two attempts in order, and remembers which id of one stands for which of the other."""

    def __init__(self) -> None:
        self._counterparts: set[tuple[str, str]] = set()

    def in_result(self, differences: Sequence[ValueDifference]) -> list[ValueDifference]:
        """Return the differences between two results that are not ids, times, or the order of a list."""
        gone = Counter(canonical(each.left) for each in differences if each.right_path is None)
        come = Counter(canonical(each.right) for each in differences if each.left_path is None)
        if gone == come:
            differences = [each for each in differences if None not in (each.left_path, each.right_path)]
        return [each for each in differences if not self._is_generated(each)]

    def _is_generated(self, difference: ValueDifference) -> bool:
        if not (_is_plain(difference.left) and _is_plain(difference.right)):
            return False
        key = _key(difference)
        if _PER_CALL_KEY.search(key) or _GENERATED_KEY.search(key):
            self._counterparts.add((str(difference.left), str(difference.right)))
            return True
        swapped = _swapped_ids(difference)
        self._counterparts |= swapped
        return bool(swapped)

    def is_in_arguments(self, difference: ValueDifference) -> bool:
        """Whether arguments differ only as each attempt passes on an id that it was given, or labels its request."""
        if _PER_CALL_KEY.search(_key(difference)):
            return True
        if (str(difference.left), str(difference.right)) in self._counterparts:
            return True
        swapped = _swapped_ids(difference)
        return bool(swapped) and swapped <= self._counterparts


def is_wording(difference: ValueDifference) -> bool:
    """Whether both values are free text, which a model never writes the same way twice."""
    texts = (difference.left, difference.right)
    return all(isinstance(text, str) and len(text.split()) >= _FEWEST_WORDS_OF_PROSE for text in texts)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool)


def _key(difference: ValueDifference) -> str:
    """The name of the field that differs, in snake case."""
    names = [part for part in difference.path if isinstance(part, str)]
    if not names:
        return ""
    return _WORD_START.sub("_", names[-1]).lower()


def _swapped_ids(difference: ValueDifference) -> set[tuple[str, str]]:
    """The ids and times in which two texts differ. It is empty if they differ in anything else."""
    if not (isinstance(difference.left, str) and isinstance(difference.right, str)):
        return set()
    left, right = _GENERATED.split(difference.left), _GENERATED.split(difference.right)
    if left[::2] != right[::2]:
        return set()
    return {pair for pair in zip(left[1::2], right[1::2], strict=True) if pair[0] != pair[1]}
