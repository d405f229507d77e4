"""One page of a long list, and the links to the others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from holodeck.reports.html.tags import Html, link, muted, tag

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """The page of a list that is nearest to the `wanted` one. Pages count from 1."""

    everything: Sequence[T]
    wanted: int
    size: int

    @staticmethod
    def with_chosen(
        everything: Sequence[T], is_chosen: Callable[[T], bool], wanted: int | None, size: int
    ) -> "tuple[Page[T], T | None]":
        """Return the `wanted` page or else that of the first chosen item, and that item if there is one."""
        for position, item in enumerate(everything):
            if is_chosen(item):
                return Page(everything, wanted or position // size + 1, size), item
        return Page(everything, wanted or 1, size), None

    @property
    def last(self) -> int:
        """The last page's number."""
        return max(1, math.ceil(len(self.everything) / self.size))

    @property
    def number(self) -> int:
        """This page's number."""
        return min(max(1, self.wanted), self.last)

    @property
    def start(self) -> int:
        """The index of this page's first item."""
        return (self.number - 1) * self.size

    @property
    def items(self) -> Sequence[T]:
        """The items on this page."""
        return self.everything[self.start : self.start + self.size]

    def links(self, href: Callable[[int], str]) -> Html:
        """Build the links to the first, previous, next and last page. A single page has none."""
        if self.last == 1:
            return Html()
        steps = [
            ("«", "First", 1),
            ("‹", "Previous", self.number - 1),
            ("›", "Next", self.number + 1),
            ("»", "Last", self.last),
        ]
        buttons = []
        for sign, name, number in steps:
            if 1 <= number <= self.last and number != self.number:
                buttons.append(link(href(number), sign, classes="hd-step", aria_label=f"{name} page"))
            else:
                buttons.append(tag("span", "hd-step hd-off", sign, aria_hidden="true"))
        where = f"{self.start + 1:,}–{self.start + len(self.items):,} of {len(self.everything):,}"
        return tag("nav", "hd-pager", muted(where), buttons, aria_label="Pages")
