"""The sentences in which two runs' prompts differ only because they quote params that changed."""

from collections.abc import Mapping, Sequence

from holodeck.analysis.text_alignment import sentences_of


class QuotedParams:
    """It is false if there are no such sentences."""

    def __init__(self, prompts: Sequence[str], todays: Sequence[str]) -> None:
        """Each has the old and the new: the runs' prompts, and today's with their params, if those differ."""
        self._old, self._new = map(_sentences, todays or ("", ""))
        in_old, in_new = (set(_sentences(prompt)) for prompt in prompts)
        self._positions = []
        if len(self._old) == len(self._new):
            pairs = enumerate(zip(self._old, self._new, strict=True))
            self._positions = [at for at, (was, now) in pairs if was != now and was in in_old and now in in_new]

    def __bool__(self) -> bool:
        return bool(self._positions)

    def with_new_values(self, old_prompt: str) -> str:
        """Return the old prompt with those sentences as the new one has them, so that they are not its edits."""
        return _swapped(old_prompt, {self._old[at]: self._new[at] for at in self._positions})

    def filled(self, text: str, todays: str) -> str:
        """Return a text that has the new values, with those of today's prompt under some other params."""
        wanted = _sentences(todays)
        if len(wanted) != len(self._new):
            return text
        return _swapped(text, {self._new[at]: wanted[at] for at in self._positions})


def _sentences(text: str) -> list[str]:
    return [sentence for line in text.split("\n") for sentence in sentences_of(line)]


def _swapped(text: str, others: Mapping[str, str]) -> str:
    return "\n".join(_swapped_in_line(line, others) for line in text.split("\n"))


def _swapped_in_line(line: str, others: Mapping[str, str]) -> str:
    done = ""
    for sentence in sentences_of(line):
        before, _, line = line.partition(sentence)
        done += before + others.get(sentence, sentence)
    return done + line
