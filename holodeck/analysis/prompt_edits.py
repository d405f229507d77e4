"""Split the difference between two prompts into edits, and write the prompt that has any choice of them."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from holodeck.analysis.text_alignment import Pair, aligned, lead_of, reworded_elsewhere, sentences_of, with_space
from holodeck.runs.blame import Edit, EditKind


class _Piece(NamedTuple):
    """A sentence or a whole line, in both prompts."""

    old: str | None
    new: str | None
    edit: int | None


class _Line(NamedTuple):
    old: str | None
    new: str | None
    pieces: list[_Piece]
    move: int | None = None
    """Of a line that both moved and changed, which is listed at both its places."""
    is_new_place: bool = False

    @property
    def placing_edits(self) -> list[int]:
        if self.move is not None:
            return [self.move]
        return [piece.edit for piece in self.pieces if piece.edit is not None]

    def with_edits(self, applied: Collection[int]) -> str | None:
        if self.move is not None and (self.move in applied) != self.is_new_place:
            return None
        edits = {piece.edit for piece in self.pieces if piece.edit is not None}
        if not any(edit in applied for edit in edits):
            return self.old
        if all(edit in applied for edit in edits):
            return self.new
        chosen = [piece.new if piece.edit in applied else piece.old for piece in self.pieces]
        text = "".join(with_space(sentence) for sentence in chosen if sentence).rstrip()
        if not text:
            return None
        return lead_of(self.new or self.old or "") + text


class PromptEdits:
    """The edits from one prompt to another: lines, or sentences where a changed line has several.

    None of them gives exactly the old prompt, and all of them exactly the new. Text that only moved is one edit, since
    its removal alone would be blamed for a loss that the new prompt does not have. A line that moved and changed has an
    edit for each, so that no mixture has both its wordings.
    """

    def __init__(self, old: str, new: str) -> None:
        self.edits: list[Edit] = []
        self._old = old.split("\n")
        self._new = new.split("\n")
        self._is_trimmed = old == old.strip() and new == new.strip()
        self._unmatched: dict[tuple[EditKind, str], list[int]] = {}
        self._lines: list[_Line] = []
        blocks = list(aligned(self._old, self._new))
        self._far_pairs: dict[Pair, Pair] = {}
        self._moved_lines: dict[Pair, _Line] = {}
        for was, now in reworded_elsewhere([pair for block in blocks for pair in block], self._old, self._new):
            self._far_pairs[was, None] = self._far_pairs[None, now] = was, now
        for block in blocks:
            self._lines += self._block(block)

    def text(self, applied: Collection[int]) -> str:
        """Return the old prompt with the edits at these positions made."""
        lines = (line.with_edits(applied) for line in self._lines)
        text = "\n".join(line for line in lines if line is not None)
        return text.strip() if self._is_trimmed else text

    def in_place_of(self, edits: Collection[int]) -> set[int]:
        """Return the edits that added text where these removed some, however unalike the two are."""
        found: set[int] = set()
        for gap in map(sorted, self._gaps()):
            removed = [at for at in gap if self.edits[at].kind == "removed" and self.edits[at].old]
            added = [at for at in gap if self.edits[at].kind == "added" and self.edits[at].new]
            if len(removed) == len(added):
                found.update(now for was, now in zip(removed, added, strict=True) if was in edits)
            elif any(at in edits for at in removed):
                found.update(added)
        return found

    def _gaps(self) -> Iterator[set[int]]:
        """Yield the edits between each text that both prompts have and the next."""
        gap: set[int] = set()
        for line in self._lines:
            for piece in line.pieces or [_Piece(line.old, line.new, None)]:
                if piece.old is not None and piece.new is not None:
                    yield gap
                    gap = set()
                elif piece.edit is not None:
                    gap.add(piece.edit)
        yield gap

    def _block(self, pairs: Sequence[Pair]) -> list[_Line]:
        """A blank line comes and goes with the edit before it in its block, or else with the first."""
        lines = [self._moved_line(pair) if pair in self._far_pairs else self._line(pair) for pair in pairs]
        edit = next((edit for line in lines for edit in line.placing_edits), None)
        for line, pair in zip(lines, pairs, strict=True):
            if line.placing_edits:
                edit = line.placing_edits[-1]
            elif line.old != line.new:
                if edit is None:
                    edit = self._add(line.old, line.new, pair)
                line.pieces.append(_Piece(line.old, line.new, edit))
        return lines

    def _moved_line(self, place: Pair) -> _Line:
        pair = self._far_pairs[place]
        if pair not in self._moved_lines:
            line = self._line(pair)
            move = self._add(line.old, line.new, pair)
            self.edits[move].kind = "moved"
            self._moved_lines[pair] = line._replace(move=move)
        return self._moved_lines[pair]._replace(is_new_place=place[0] is None)

    def _line(self, pair: Pair) -> _Line:
        old, new = _texts_at(pair, self._old, self._new)
        before = sentences_of(old)
        after = sentences_of(new)
        if old == new or not (before or after):
            return _Line(old, new, [])
        if before == after or max(len(before), len(after)) == 1:
            return _Line(old, new, [_Piece(old, new, self._add(old, new, pair))])
        pieces = []
        for block in aligned(before, after):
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


def _texts_at(pair: Pair, old: Sequence[str], new: Sequence[str]) -> tuple[str | None, str | None]:
    was, now = pair
    return (None if was is None else old[was]), (None if now is None else new[now])
