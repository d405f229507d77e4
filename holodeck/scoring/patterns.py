"""Users' regular expressions. The `regex` package reads Python's and, unlike `re`, has a timeout."""

import functools
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

import regex

from holodeck.errors import StepError
from holodeck.scoring.base import excerpt
from holodeck.scoring.typography import tolerant_pattern

TIME_LIMIT_S = 2


def search(pattern: str, text: str, flags: int = 0) -> bool:
    """Return whether the pattern matches anywhere in the text, whatever its typography."""
    with _time_limit(pattern):
        return bool(_compiled(pattern, flags).search(unicodedata.normalize("NFC", text), timeout=TIME_LIMIT_S))


def fullmatch(pattern: str, text: str) -> bool:
    """Return whether the pattern matches the whole text, typography included.

    This is for a tool's argument, which is data: a curly quote in it is another value.
    """
    with _time_limit(pattern):
        return bool(regex.fullmatch(unicodedata.normalize("NFC", pattern), text, timeout=TIME_LIMIT_S))


def find_all(pattern: str, text: str, flags: int = 0) -> list[regex.Match[str]]:
    """Return every match of the pattern in the text, whatever its typography."""
    with _time_limit(pattern):
        return list(_compiled(pattern, flags).finditer(unicodedata.normalize("NFC", text), timeout=TIME_LIMIT_S))


@functools.lru_cache(maxsize=1024)
def _compiled(pattern: str, flags: int) -> regex.Pattern[str]:
    pattern = pattern.rstrip("\n") or pattern  # YAML's > and | end a text with a line break.
    try:
        return regex.compile(tolerant_pattern(pattern), flags)
    except regex.error:  # Syntax that only the `regex` package has, such as nested sets.
        return regex.compile(pattern, flags)


@contextmanager
def _time_limit(pattern: str) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise StepError(f"the pattern {excerpt(pattern)} ran for over {TIME_LIMIT_S} s; simplify it") from None
