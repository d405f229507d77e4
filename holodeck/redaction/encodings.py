"""Find a value in a text, however a program has escaped it on the way."""

import base64
import itertools
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

BASE64_RUN = re.compile(r"[A-Za-z0-9+/_-]{4,}={0,2}")
_PLAIN = re.compile(r"[A-Za-z0-9]+")
_PART = re.compile(r"""[A-Za-z0-9]+|\s+|\\*[!-/:-@\[\]-`{-~]|\\+|.""")
_BACKSLASH = r"(?:\\|%(?:25)?5[cC])"
_ESCAPE = f"{_BACKSLASH}{{1,8}}"
"""JSON in JSON in JSON has up to eight backslashes before a character."""
_WHITESPACE = rf"(?:[\s+]|{_ESCAPE}[nrt ]|%(?:25)?(?i:20|0[9ad])){{1,64}}"
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


class Encodings:
    """All the ways in which a value may be written.

    Encoders agree on ASCII letters and digits and on little else, so each other character may be written any way.
    """

    def __init__(self, value: str) -> None:
        self.value = value
        self.literal = max(_PLAIN.findall(value), key=len, default="")
        """A part of every encoding, which is quick to look for."""

    @cached_property
    def pattern(self) -> str:
        """A regular expression that matches every encoding of the value."""
        return "".join(map(_part_pattern, _PART.findall(self.value)))


def base64_forms(value: str) -> set[str]:
    """Return the characters that stand for the value in any base64 text that holds it.

    They depend on its place among groups of three bytes. Those that it shares with its neighbours are left out.
    """
    data = value.encode(errors="replace")
    forms = set()
    for offset in range(3):
        start = (offset * 8 + 5) // 6
        end = (offset + len(data)) * 8 // 6
        for encode in (base64.standard_b64encode, base64.urlsafe_b64encode):
            forms.add(encode(bytes(offset) + data).decode()[start:end])
    return forms


def decoded_around(run: str, part: str) -> Iterator[str]:
    """Yield the texts that the base64 around a part of a run may stand for, in either alphabet.

    The run may hold more than the base64, such as the path of an address or the `n` of an escaped line break.
    """
    position = run.find(part)
    if position < 0:
        return
    marks = [mark.start() for mark in re.finditer("[/_-]", run)]
    starts = [0, 1, 2, *[mark + 1 for mark in marks if mark < position][-2:]]
    ends = [len(run), *[mark for mark in marks if mark > position][:2]]
    for start, end in itertools.product(starts, ends):
        with suppress(ValueError):
            yield base64.urlsafe_b64decode(f"{run[start:end]}==").decode()


def _part_pattern(part: str) -> str:
    if _PLAIN.fullmatch(part):
        return part
    if part.isspace():  # Messages are folded into one line, or indented.
        return _WHITESPACE
    slashes = part.count("\\")
    character = part.lstrip("\\")
    # JSON doubles each backslash and puts one before a quote, as a regular expression does before any punctuation.
    # They are counted together, since a pattern that could share them out in several ways would try every way.
    most = 8 * slashes
    if character and character in string.punctuation:
        most += 7
    pattern = ""
    if most:
        pattern += f"{_BACKSLASH}{{{slashes},{most}}}"
    if character:
        pattern += _character_pattern(character)
    return pattern


def _character_pattern(character: str) -> str:
    code = ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    in_bytes = character.encode(errors="replace").hex(" ").split()
    escaped = [
        "".join(f"%(?:25)?{byte}" for byte in in_bytes),
        "".join(f"{_ESCAPE}u{unit}" for unit in units),
        "".join(f"{_ESCAPE}x{byte}" for byte in in_bytes),
        f"{_ESCAPE}(?:x{code:02x}|U{code:08x})",
        f"&#0*{code};|&#x0*{code:x};",
    ]
    if 0xD800 <= code <= 0xDFFF:  # A variable's byte that is not UTF-8, which may have been replaced on the way.
        escaped.append("\ufffd")
    if character in _ENTITIES:
        escaped.append(f"&{_ENTITIES[character]};")
    return f"(?:(?i:{'|'.join(escaped)})|{re.escape(character)})"
