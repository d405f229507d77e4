"""Find a text's sentences, and pair off the lines or sentences of two texts."""

import difflib
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from holodeck.analysis.tokenization import words

_LEAD = re.compile(r"\s*(?:(?:[-*+•>]|#+|\d+[.)])\s+)?")
_FULL_WIDTH_STOPS = "\u3002\uff01\uff1f"
_BETWEEN_SENTENCES = re.compile(
    rf"(?:(?<=[.!?।؟])|(?<=[.!?][\"'”)]))(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bvs\.)\s+"
    rf"|(?<=[{_FULL_WIDTH_STOPS}])\s*"
)
_ALIKE = 1 / 2
"""The share of their words that two texts have in common if one is a rewording of the other."""
_ALIKE_IN_ONE_PLACE = 1 / 3
_ALIKE_IN_TWO_PLACES = 2 / 3
_MOST_PAIRS = 250_000

Pair = tuple[int | None, int | None]
"""A position in the old texts and one in the new. None is a side that lacks the text."""


def lead_of(line: str) -> str:
    """Return a line's indent, with its bullet or number."""
    found = _LEAD.match(line)
    return found[0] if found else ""


def sentences_of(line: str | None) -> list[str]:
    """Return a line's sentences, without its lead."""
    if line is None:
        return []
    text = line.removeprefix(lead_of(line)).strip()
    return [sentence for sentence in _BETWEEN_SENTENCES.split(text) if sentence]


def with_space(sentence: str) -> str:
    """Return a sentence with what parts it from the next."""
    return sentence if sentence[-1] in _FULL_WIDTH_STOPS else f"{sentence} "


def aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[list[Pair]]:
    """Yield each stretch that is the same or that changed, with its texts paired off in order."""
    stretches = list(_stretches(old, new))
    gone = Counter(old[at] for is_same, before, _ in stretches if not is_same for at in before)
    come = Counter(new[at] for is_same, _, after in stretches if not is_same for at in after)
    unpaired = {"", *(gone & come)}
    for is_same, before, after in stretches:
        if is_same:
            yield list(zip(before, after, strict=True))
            continue
        was = {at: old[at] for at in before if old[at] not in unpaired}
        now = {at: new[at] for at in after if new[at] not in unpaired}
        yield _around(_replacements(was, now), before, after)


def reworded_elsewhere(pairs: Sequence[Pair], old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Pair the texts that have no partner where they stand, and that both moved and changed."""
    gone = {was: old[was] for was, now in pairs if was is not None and now is None}
    come = {now: new[now] for was, now in pairs if was is None and now is not None}
    only_moved = {text.strip() for text in gone.values()} & {text.strip() for text in come.values()}
    gone = {at: text for at, text in gone.items() if sentences_of(text) and text.strip() not in only_moved}
    come = {at: text for at, text in come.items() if sentences_of(text) and text.strip() not in only_moved}
    found = []
    for share, was, now in _by_likeness(gone, come):
        if share >= _ALIKE_IN_TWO_PLACES and was in gone and now in come:
            found.append((was, now))
            del gone[was], come[now]
    return found


def _stretches(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[bool, range, range]]:
    """Yield whether each stretch is the same, and its positions on both sides."""
    for (was, now), (old_end, new_end) in pairwise([(-1, -1), *_anchors(old, new), (len(old), len(new))]):
        if was >= 0:
            yield True, range(was, was + 1), range(now, now + 1)
        before = range(was + 1, old_end)
        after = range(now + 1, new_end)
        matcher = difflib.SequenceMatcher(None, old[was + 1 : old_end], new[now + 1 : new_end])
        for step, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            yield step == "equal", before[old_from:old_to], after[new_from:new_to]


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Return the most texts that each side has once, and in the same order.

    difflib alone may hold on to the one line that moved, and take all those that it passed for the edits.
    """
    in_old = Counter(old)
    in_new = Counter(new)
    positions = {text: at for at, text in enumerate(new) if text.strip() and in_old[text] == in_new[text] == 1}
    ends: list[tuple[int, int]] = []  # Of the best chain of each length.
    before: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in ((at, positions[text]) for at, text in enumerate(old) if text in positions):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = []
    last = ends[-1] if ends else None
    while last:
        chain.append(last)
        last = before[last]
    return chain[::-1]


def _replacements(old: dict[int, str], new: dict[int, str]) -> list[tuple[int, int]]:
    """Pair texts that are alike. Between those less will do, and texts that face each other need only one word."""
    alike = _alike(old, new, _ALIKE)
    pairs = list(alike)
    ends = (max(old, default=0) + 1, max(new, default=0) + 1)
    for (old_from, new_from), (old_to, new_to) in pairwise([(-1, -1), *alike, ends]):
        before = {at: text for at, text in old.items() if old_from < at < old_to}
        after = {at: text for at, text in new.items() if new_from < at < new_to}
        if len(before) == len(after):
            facing = zip(before, after, strict=True)
            pairs += [(was, now) for was, now in facing if set(words(old[was])).intersection(words(new[now]))]
        else:
            pairs += _alike(before, after, _ALIKE_IN_ONE_PLACE)
    return sorted(pairs)


def _alike(old: dict[int, str], new: dict[int, str], least_share: float) -> list[tuple[int, int]]:
    """Return pairs that do not cross, taking the most alike first. A sentence in common is enough."""
    old_sentences = {at: set(sentences_of(text)) for at, text in old.items()}
    new_sentences = {at: set(sentences_of(text)) for at, text in new.items()}
    pairs: list[tuple[int, int]] = []
    for share, was, now in _by_likeness(old, new):
        is_alike = share >= least_share or old_sentences[was] & new_sentences[now]
        if is_alike and all((was - one) * (now - other) > 0 for one, other in pairs):
            pairs.append((was, now))
    return sorted(pairs)


def _by_likeness(old: dict[int, str], new: dict[int, str]) -> list[tuple[float, int, int]]:
    """Return the pairs that have words in common, with the share of those, the most alike first."""
    if len(old) * len(new) > _MOST_PAIRS:
        return []
    before = {at: set(words(text)) for at, text in old.items()}
    after = {at: set(words(text)) for at, text in new.items()}
    scored = []
    for was, now in product(before, after):
        shared = len(before[was] & after[now])
        if shared:
            scored.append((2 * shared / (len(before[was]) + len(after[now])), was, now))
    return sorted(scored, key=lambda each: -each[0])


def _around(replacements: Sequence[tuple[int, int]], before: range, after: range) -> list[Pair]:
    """Return the replacements, with the removed and the added texts between them."""
    pairs: list[Pair] = []
    next_old = before.start
    next_new = after.start
    for was, now in [*replacements, (before.stop, after.stop)]:
        pairs += [(at, None) for at in range(next_old, was)]
        pairs += [(None, at) for at in range(next_new, now)]
        pairs.append((was, now))
        next_old = was + 1
        next_new = now + 1
    return pairs[:-1]
