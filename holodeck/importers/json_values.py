"""The values in a JSON or JSON Lines file, one at a time, so that a long file is never held as data all at once."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple, TextIO

from holodeck.config.written_json import AS_WRITTEN
from holodeck.errors import ConfigError

MAX_VALUES = 20_000_000
"""In a text that is parsed as one. Parsing takes dozens of bytes for each."""

_DECODER = json.JSONDecoder(parse_constant=lambda _: None, **AS_WRITTEN)  # Python writes NaN for an empty cell.
_SPACE = re.compile(r"[\s\ufeff]*")  # Files that were joined keep their byte-order marks.


class Located(NamedTuple):
    """A value, and where it begins."""

    value: Any
    place: str
    text: str = ""
    """As the file has it."""


def values_in(file: TextIO, name: str) -> Iterator[Located]:
    """Yield each line of JSON Lines, each item of a JSON list, or the one value of any other JSON file."""
    lines = ((number, line) for number, line in enumerate(file, 1) if not _SPACE.fullmatch(line))
    number, first = next(lines, (0, ""))
    if not first:
        raise ConfigError(f"{name}: this file is empty.")
    second = next(lines, None)
    if second and _is_whole(first):
        for number, line in chain([(number, first), second], lines):  # noqa: B020
            yield from _Text(line, name, number).values()
        return
    gap, rest = (second[0] - number - 1, second[1]) if second else (0, "")
    yield from _Text(first + "\n" * gap + rest + file.read(), name, number).items()


def whole_value(text: str, name: str) -> Any:
    """Return the first value of a JSON text. Raises ConfigError."""
    return next(_Text(text, name, 1).values(), Located(None, name)).value


def _is_whole(line: str) -> bool:
    return line.strip("\ufeff \t\r\n")[-1:] in ("}", "]")


class _Text:
    """JSON that is read from left to right."""

    def __init__(self, text: str, name: str, line: int) -> None:
        if sum(map(text.count, ",[{")) > MAX_VALUES:
            raise ConfigError(f"{name}: this holds over {MAX_VALUES:,} values. Split it, or write it as JSON Lines.")
        self._text = text
        self._name = name
        self._line = line
        self._at = 0

    def values(self) -> Iterator[Located]:
        """Yield the values that follow each other, as `jq` writes them."""
        while self._peek():
            yield self._value()

    def items(self) -> Iterator[Located]:
        """Yield the items of a list, or else the values."""
        if self._peek() == "[":
            self._move_to(self._at + 1)
            while self._peek() != "]":
                yield self._value()
                if self._peek() == ",":
                    self._move_to(self._at + 1)
                elif self._peek() != "]":
                    raise self._invalid("a comma or the end of the list is missing", self._line)
            self._move_to(self._at + 1)
        yield from self.values()

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self._at)
        assert space
        self._move_to(space.end())
        return self._text[self._at : self._at + 1]

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _value(self) -> Located:
        place = f"{self._name}:{self._line}"
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            line = self._line + self._text.count("\n", self._at, min(error.pos, len(self._text.rstrip())))
            raise self._invalid(f"{error.msg.removesuffix(' at')} at character {error.colno}", line) from None
        except RecursionError:
            raise ConfigError(f"{place}: its values nest too deeply.") from None
        text = self._text[self._at : end]
        self._move_to(end)
        return Located(value, place, text)

    def _invalid(self, problem: str, line: int) -> ConfigError:
        return ConfigError(
            f"{self._name}:{line}: invalid JSON: {problem}. JSON takes no comments, code fences or trailing commas. "
            "If the file was cut short, remove its unfinished part."
        )
