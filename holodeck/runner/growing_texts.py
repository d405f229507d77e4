"""A text that grows at each step, such as a graph's notes, is stored as what each step has added."""

from typing import NamedTuple

_RECENT = 32
"""How many of the last long texts a new one is compared with."""
_SHORTEST_LEFT_OUT = 2000
_TIMES_GROWN = 2
"""A document that was only put into a prompt stays in it."""


class _Text(NamedTuple):
    text: str
    times_grown: int


class GrowingTexts:
    """The long texts of one attempt, in order."""

    def __init__(self) -> None:
        self._recent: list[_Text] = []

    def shortened(self, text: str) -> str:
        """Return a new text, with a note in place of each earlier form of it.

        Only a whole earlier text is cut out. A cut elsewhere could halve a secret, which would then not be redacted.
        """
        rest = text
        times_grown = 0
        for earlier in sorted(self._recent, key=lambda each: -len(each.text)):
            if earlier.text not in rest:
                continue
            times_grown = max(times_grown, earlier.times_grown + 1)
            if earlier.times_grown >= _TIMES_GROWN and len(earlier.text) >= _SHORTEST_LEFT_OUT:
                note = f"(left out: {len(earlier.text):,} characters that earlier spans show)"
                rest = rest.replace(earlier.text, note)
        self._recent = [*self._recent[-_RECENT:], _Text(text, times_grown)]
        return rest
