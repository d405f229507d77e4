"""Remove known secrets from any text, without removing an ordinary word that happens to be one."""

import codecs
import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_origin

from pydantic import BaseModel

from holodeck.redaction.encodings import Encodings
from holodeck.redaction.names import KNOWN_TOKEN, MASK, is_ordinary, is_secret_name, looks_like_a_token

T = TypeVar("T")

SHORTEST_ANYWHERE = 8
"""A shorter value goes only where it stands as a word of its own."""
_SHORTEST_IN_A_NAME = 20
_LABEL = (
    r"""(?i:(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|(?<!primary |foreign )key|"""
    r"""pin|cv[vc]|auth(?:orization)?)\\*["']?"""
    r"""(?: ?[:=]| is| provided:) ?\\*["'`]?|bearer |://[^\s/:@]{0,100}:)"""
)
"""What says that the next word is a secret."""
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
_WORD_END = r"(?![A-Za-z0-9])"
_SURROGATE = re.compile("[\ud800-\udfff]")


class Secret(NamedTuple):
    """A value that is known to be a secret, however ordinary it looks."""

    value: str
    after: str = ""
    """If given, the value goes only where this stands before it."""


class _Rule:
    def __init__(self, secret: str | Secret) -> None:
        self.value = secret if isinstance(secret, str) else secret.value
        self._secret, self._spellings = secret, Encodings(self.value)
        self.sign = self._spellings.sign
        is_long = len(self.value) >= _SHORTEST_IN_A_NAME or KNOWN_TOKEN.search(self.value)
        self.is_token = isinstance(secret, str) and bool(is_long) and looks_like_a_token(secret)

    @functools.cached_property
    def _pattern(self) -> re.Pattern[str]:
        secret, value = self._secret, self._spellings.pattern
        if isinstance(secret, Secret) and secret.after:
            return re.compile(f"({Encodings(secret.after).pattern}){value}{_WORD_END}")
        if isinstance(secret, str) and is_ordinary(secret):
            return re.compile(f"({_LABEL}){value}{_WORD_END}")
        if len(self.value) < SHORTEST_ANYWHERE or is_ordinary(self.value):
            return re.compile(f"{_WORD_START}(){value}{_WORD_END}")
        return re.compile(f"(){value}")

    def applied(self, text: str) -> str:
        return self._pattern.sub(rf"\g<1>{MASK}", text)


class Scrubber:
    """Removes known secret values, as they are or escaped, and repairs text that UTF-8 cannot hold."""

    def __init__(self, secrets: Iterable[str | Secret] = ()) -> None:
        self._known: set[str | Secret] = set()
        self._rules: list[_Rule] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str | Secret]) -> None:
        # As in postgres://user:password@host, which is an example.
        new = {secret for secret in secrets if secret and secret != "password"} - self._known
        self._known |= new
        # Longest first, so that a secret that contains another goes whole.
        self._rules = sorted([*self._rules, *map(_Rule, new)], key=lambda rule: (-len(rule.value), rule.value))

    def text(self, text: str, *, only_tokens: bool = False) -> str:
        for rule in self._rules:
            if rule.sign in text and (rule.is_token or not only_tokens):
                text = rule.applied(text)
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)

    def finds_any(self, value: object) -> bool:
        return self.scrub(value) != value

    def scrub(self, value: T) -> T:
        """A copy with every text in it scrubbed."""
        return cast(T, self._scrub(value))

    def _scrub(self, value: Any, only_tokens: bool = False) -> Any:
        if isinstance(value, str):
            return self.text(value, only_tokens=only_tokens)
        if isinstance(value, list):
            return [self._scrub(item, only_tokens) for item in value]
        if isinstance(value, dict):
            return {self._scrub(key): self._entry(key, item) for key, item in value.items()}
        if isinstance(value, BaseModel):
            fixed = _fixed_fields(type(value))
            # Runs are compared by these, so they must not depend on someone's environment. Only a token goes.
            identity = getattr(type(value), "IDENTITY_FIELDS", ())
            changes = {
                name: clean
                for name, item in (value.__dict__ | (value.model_extra or {})).items()
                if item and name not in fixed and (clean := self._scrub(item, name in identity)) is not item
            }
            return value.model_copy(update=changes) if changes else value
        return value

    def _entry(self, key: object, value: Any) -> Any:
        """A key is a label too, as in {"password": "postgres"} and {"pin": 4821}."""
        if isinstance(value, str | int) and str(value) in self._known and is_secret_name(str(key)):
            return MASK
        is_a_secret_number = type(value) is int and self.text(str(value)) == MASK
        return MASK if is_a_secret_number else self._scrub(value)


KNOWN = Scrubber()
"""Those of the command that is running, for the terminal and the caches, which belong to no one run."""


def scrubbed_bytes(content: bytes, scrub: Callable[[str], str]) -> bytes:
    """A log or a report may quote a secret, even one that is not all UTF-8. Latin-1 keeps every other byte."""
    encoding = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(content[:2], "utf-8")
    try:
        return scrub(content.decode(encoding)).encode(encoding)
    except UnicodeDecodeError:
        return scrub(content.decode("latin-1")).encode("latin-1")


@functools.cache
def _fixed_fields(model: type[BaseModel]) -> frozenset[str]:
    """Fields with a fixed vocabulary or pattern. A secret that happens to read `standard` must not break the file."""
    return frozenset(
        name
        for name, field in model.model_fields.items()
        if get_origin(field.annotation) is Literal or any(getattr(rule, "pattern", None) for rule in field.metadata)
    )
