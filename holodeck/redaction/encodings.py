"""Find a value in a text, however a program has escaped it on the way."""

import re
import string
from functools import cached_property

_PLAIN = re.compile(r"[A-Za-z0-9]+")
_PART = re.compile(r"""[A-Za-z0-9]+|\s+|\\*[!-/:-@\[\]-`{-~]|\\+|.""")
_BACKSLASH = r"(?:\\|%(?:25)?5[cC])"
_ESCAPE = f"{_BACKSLASH}{{1,8}}"
"""JSON in JSON in JSON has up to eight backslashes before a character."""
_WHITESPACE = rf"(?:[\s+]|{_ESCAPE}[nrt ]|%(?:25)?(?i:20|0[9ad])){{1,64}}"
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}


class Encodings:
    """Encoders agree on ASCII letters and digits and on little else, so each other character may be written any way."""

    def __init__(self, value: str) -> None:
        self.value = value
        self.sign = max(_PLAIN.findall(value), key=len, default="")
        """A part of every spelling, which is quick to look for."""

    @cached_property
    def pattern(self) -> str:
        return "".join(map(_ways_to_write, _PART.findall(self.value)))


def _ways_to_write(part: str) -> str:
    if _PLAIN.fullmatch(part):
        return part
    if part.isspace():  # Messages are folded into one line, or indented.
        return _WHITESPACE
    slashes, sign = part.count("\\"), part.lstrip("\\")
    # JSON doubles each backslash and puts one before a quote, as a regular expression does before any sign. They are
    # counted together, since a pattern that could share them out in several ways would try every way.
    most = 8 * slashes + (7 if sign and sign in string.punctuation else 0)
    return (f"{_BACKSLASH}{{{slashes},{most}}}" if most else "") + (sign and _ways_to_write_sign(sign))


def _ways_to_write_sign(part: str) -> str:
    code, units = ord(part), part.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    in_bytes = part.encode(errors="replace").hex(" ").split()
    escaped = [
        "".join(f"%(?:25)?{byte}" for byte in in_bytes),
        "".join(f"{_ESCAPE}u{unit}" for unit in units),
        "".join(f"{_ESCAPE}x{byte}" for byte in in_bytes),
        f"{_ESCAPE}(?:x{code:02x}|U{code:08x})",
        f"&#0*{code};|&#x0*{code:x};",
        *([f"&{_ENTITIES[part]};"] if part in _ENTITIES else []),
    ]
    return f"(?:(?i:{'|'.join(escaped)})|{re.escape(part)})"
