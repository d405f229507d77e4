"""Split the difference between two prompts into edits, and write the prompt that has any choice of them."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from holodeck.analysis.tokenization import words
from holodeck.runs.blame import Edit, EditKind

_LEAD = re.compile(r"\s*(?:(?:[-*+•>]|#+|\d+[.)])\s+)?")
"""A line's indent, with its bullet or number."""
_FULL_WIDTH_STOPS = "\u3002\uff01\uff1f"
_BETWEEN_SENTENCES = re.compile(
    rf"(?:(?<=[.!?।؟])|(?<=[.!?][\"'”)]))(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\b[MD]r\.)(?<!\bMrs\.)(?<!\bvs\.)\s+"
    rf"|(?<=[{_FULL_WIDTH_STOPS}])\s*"
)
_ALIKE = 0.5
"""The share of their words that two texts have in common if one is a rewording of the other."""
_MOST_PAIRS = 250_000

Pair = tuple[int | None, int | None]
"""A position in the old texts and one in the new. None is a side that lacks the text."""


class _Piece(NamedTuple):
    """A sentence or a whole line, in both prompts."""

    old: str | None
    new: str | None
    edit: int | None


class _Line(NamedTuple):
    old: str | None
    new: str | None
    pieces: list[_Piece]

    def with_edits(self, applied: Collection[int]) -> str | None:
        edits = {piece.edit for piece in self.pieces if piece.edit is not None}
        if not any(edit in applied for edit in edits):
            return self.old
        if all(edit in applied for edit in edits):
            return self.new
        chosen = [piece.new if piece.edit in applied else piece.old for piece in self.pieces]
        text = "".join(_with_space(sentence) for sentence in chosen if sentence).rstrip()
        if not text:
            return None
        return _lead(self.new or self.old or "") + text


class PromptEdits:
    """The edits from one prompt to another: lines, or sentences where a changed line has several.

    None of them gives exactly the old prompt, and all of them exactly the new. Text that only moved is one edit, since
    its removal alone would be blamed for a loss that the new prompt does not have.
    """

    def __init__(self, old: str, new: str) -> None:
        self.edits: list[Edit] = []
        self._old = old.split("\n")
        self._new = new.split("\n")
        self._is_trimmed = old == old.strip() and new == new.strip()
        self._unmatched: dict[tuple[EditKind, str], list[int]] = {}
        self._lines: list[_Line] = []
        for block in _aligned(self._old, self._new):
            self._lines += self._block(block)

    def text(self, applied: Collection[int]) -> str:
        """Return the old prompt with the edits at these positions made."""
        lines = (line.with_edits(applied) for line in self._lines)
        text = "\n".join(line for line in lines if line is not None)
        return text.strip() if self._is_trimmed else text

    def _block(self, pairs: Sequence[Pair]) -> list[_Line]:
        """A blank line comes and goes with the edit before it in its block, or else with the first."""
        lines = [self._line(pair) for pair in pairs]
        edit = next((piece.edit for line in lines for piece in line.pieces if piece.edit is not None), None)
        for line, pair in zip(lines, pairs, strict=True):
            if line.pieces:
                edit = next(piece.edit for piece in reversed(line.pieces) if piece.edit is not None)
            elif line.old != line.new:
                if edit is None:
                    edit = self._add(line.old, line.new, pair)
                line.pieces.append(_Piece(line.old, line.new, edit))
        return lines

    def _line(self, pair: Pair) -> _Line:
        old, new = _texts_at(pair, self._old, self._new)
        before = _sentences(old)
        after = _sentences(new)
        if old == new or not (before or after):
            return _Line(old, new, [])
        if before == after or max(len(before), len(after)) == 1:
            return _Line(old, new, [_Piece(old, new, self._add(old, new, pair))])
        pieces = []
        for block in _aligned(before, after):
            for positions in block:
                was, now = _texts_at(positions, before, after)
                pieces.append(_Piece(was, now, None if was == now else self._add(was, now, pair, is_sentence=True)))
        return _Line(old, new, pieces)

    def _add(self, old: str | None, new: str | None, lines: Pair, *, is_sentence: bool = False) -> int:
        """Return the position of the edit, which may be the other half of a move."""
        edit = Edit(kind="replaced", old=(old or "").strip(), new=(new or "").strip(), is_sentence=is_sentence)
        if old is not None and lines[0] is not None:
            edit.old_line = lines[0] + 1
        if new is not None and lines[1] is not None:
            edit.new_line = lines[1] + 1
        if old is None or new is None:
            edit.kind = "added" if old is None else "removed"
            text = edit.old or edit.new
            halves = self._unmatched.get(("removed" if old is None else "added", text))
            if text and halves:
                return self._join(halves.pop(0), edit)
            self._unmatched.setdefault((edit.kind, text), []).append(len(self.edits))
        self.edits.append(edit)
        return len(self.edits) - 1

    def _join(self, position: int, second: Edit) -> int:
        first = self.edits[position]
        self.edits[position] = Edit(
            kind="moved",
            old=first.old or second.old,
            new=first.new or second.new,
            old_line=first.old_line or second.old_line,
            new_line=first.new_line or second.new_line,
            is_sentence=first.is_sentence or second.is_sentence,
        )
        return position


def _lead(line: str) -> str:
    found = _LEAD.match(line)
    return found[0] if found else ""


def _sentences(line: str | None) -> list[str]:
    if line is None:
        return []
    text = line.removeprefix(_lead(line)).strip()
    return [sentence for sentence in _BETWEEN_SENTENCES.split(text) if sentence]


def _with_space(sentence: str) -> str:
    return sentence if sentence[-1] in _FULL_WIDTH_STOPS else f"{sentence} "


def _texts_at(pair: Pair, old: Sequence[str], new: Sequence[str]) -> tuple[str | None, str | None]:
    was, now = pair
    return (None if was is None else old[was]), (None if now is None else new[now])


def _aligned(old: Sequence[str], new: Sequence[str]) -> Iterator[list[Pair]]:
    """Yield each stretch that is the same or that changed, with its texts paired off in order."""
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    changed = [step for step in steps if step[0] != "equal"]
    gone = Counter(text for _, start, end, _, _ in changed for text in old[start:end])
    come = Counter(text for _, _, _, start, end in changed for text in new[start:end])
    unpaired = {"", *(gone & come)}
    for step, old_start, old_end, new_start, new_end in steps:
        before = range(old_start, old_end)
        after = range(new_start, new_end)
        if step == "equal":
            yield list(zip(before, after, strict=True))
            continue
        was = {at: old[at] for at in before if old[at] not in unpaired}
        now = {at: new[at] for at in after if new[at] not in unpaired}
        yield _around(_replacements(was, now), before, after)


def _replacements(old: dict[int, str], new: dict[int, str]) -> list[tuple[int, int]]:
    """Pair texts that are alike. Between those, texts that face each other need only one word in common."""
    alike = _alike(old, new)
    pairs = list(alike)
    ends = (max(old, default=0) + 1, max(new, default=0) + 1)
    for (old_from, new_from), (old_to, new_to) in zip([(-1, -1), *alike], [*alike, ends], strict=True):
        before = [at for at in old if old_from < at < old_to]
        after = [at for at in new if new_from < at < new_to]
        if len(before) == len(after):
            facing = zip(before, after, strict=True)
            pairs += [(was, now) for was, now in facing if set(words(old[was])).intersection(words(new[now]))]
    return sorted(pairs)


def _alike(old: dict[int, str], new: dict[int, str]) -> list[tuple[int, int]]:
    """Return pairs that do not cross, taking the most alike first."""
    if len(old) * len(new) > _MOST_PAIRS:
        return []
    before = {at: set(words(text)) for at, text in old.items()}
    after = {at: set(words(text)) for at, text in new.items()}
    old_sentences = {at: set(_sentences(text)) for at, text in old.items()}
    new_sentences = {at: set(_sentences(text)) for at, text in new.items()}
    scored = []
    for was, now in product(before, after):
        shared = 2 * len(before[was] & after[now]) / (len(before[was]) + len(after[now]) or 1)
        if shared >= _ALIKE or old_sentences[was] & new_sentences[now]:
            scored.append((-shared, was, now))
    pairs: list[tuple[int, int]] = []
    for _, was, now in sorted(scored):
        if all((was - one) * (now - other) > 0 for one, other in pairs):
            pairs.append((was, now))
    return sorted(pairs)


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
