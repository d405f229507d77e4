"""Find the secrets in a recorded conversation, whose environment is not at hand to name them."""

import re
from collections.abc import Iterator
from typing import Any

from holodeck.redaction.masker import Masker
from holodeck.redaction.names import KNOWN_TOKEN, is_secret_in_code, is_secret_name, looks_like_a_token
from holodeck.redaction.scrubber import Secret

_HINT = re.compile(r"key|token|secret|pass|pwd|auth|bearer|cookie|credential|jwt")
_PAIR = re.compile(
    r"""(?<![\w.-])(?P<name>[A-Za-z][\w.-]{1,60}+)\\*+["']?(?P<link> is:? | ?[:=] ?)\\*+(?P<quote>["'`]?)"""
    r"""(?=(?P<value>[^\s"'`\\,;&{}\[\]]{4,4000}))"""
)
_NO_WORD = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^ ]{6,}")
_SCHEME = re.compile(r"(?i)\b(?:bearer|basic) +([\w.~+/=-]{12,})")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----((?:[\w+/=\s]|\\n)++)")
_PASSWORD = re.compile(r"(?i)(passw(or)?d|pwd|passphrase)$")


def secrets_in(data: Any) -> set[str | Secret]:
    """Return the issuers' tokens, the logins in URLs and the values under a secret's name, in any JSON data."""
    masker = Masker()
    for name, text in set(_texts(data)):
        _note_pair(masker, name, text)
        masker.found.update(KNOWN_TOKEN.findall(text))
        if "://" in text:
            masker.data(text, is_own=True)
        if _HINT.search(text.lower()):
            _search(masker, text)
    return masker.found


def _texts(data: Any) -> Iterator[tuple[str, str]]:
    """Each text, with the key that it stands under."""
    pending: list[tuple[str, Any]] = [("", data)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, str):
            yield name, value
        elif isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list | tuple):
            pending += [(name, item) for item in value]


def _search(masker: Masker, text: str) -> None:
    for name, link, quote, value in _PAIR.findall(text):
        is_prose = "is" in link or not (quote or "=" in link)  # As in "To reset your password: open Settings."
        if not is_prose or _NO_WORD.fullmatch(value):
            _note_pair(masker, name, value if quote else value.rstrip(".)"))
    masker.found.update(_after_a_scheme(text))
    for body in _PRIVATE_KEY.findall(text):
        masker.found.update(line for line in body.replace("\\n", " ").split() if len(line) >= 16)


def _note_pair(masker: Masker, name: str, value: str) -> None:
    if not (value.strip("* ") and is_secret_name(name)):
        return
    if _PASSWORD.search(name) or is_secret_in_code(name, value):
        masker.found.add(value)
    else:
        masker.found.update(_after_a_scheme(value))


def _after_a_scheme(text: str) -> list[str]:
    return [value for value in _SCHEME.findall(text) if looks_like_a_token(value)]
