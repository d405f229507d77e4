"""An error's text without what varies from one attempt to the next, so that like errors are counted together."""

import functools
import re

from holodeck.runs.results import Failure

MASK = "…"
_LONGEST = 300
_PREFIX = re.compile(r"^(?:Agent invocation(?: error:)?|(?:Evaluation|Simulated user|Fixture|Mock) error:) ")
_STATUS = re.compile(r"^HTTP [45]\d\d: ")
_WORD = re.compile(r"\w(?:[\w.:/@+=-]*\w)?")
_IS_AN_ID = re.compile(r"\d|@|^[a-z]+[_-][A-Za-z]*[a-z][A-Z]|^[a-f]{8,}$")
"""It has a digit, or is an address, an id such as `req_AbCd`, or hexadecimal."""
_QUOTED_WORD = re.compile(r"""(?<![\w:] )(['"])[^\s'"]*\1(?!:)|(?<=\w )(['"])[^\s'"]*\2(?!:)""")
"""A quoted name, but not a key or value of the JSON that a server sent."""
_MASKS = re.compile(rf"[-+$#]?{MASK}(?:[ ,]*[-+$#]?{MASK})*")


def shape_of(failure: Failure) -> str:
    """Return a failure's message without its ids and numbers, and without what its other fields say."""
    text = failure.message
    if failure.place:
        text = text.removesuffix(f" ({failure.place})")
    text = _PREFIX.sub("", text[: 2 * _LONGEST].removeprefix(f"{failure.check} broke: "), count=1)
    if failure.error_type:
        text = text.removeprefix("the target raised ").removeprefix(failure.error_type).removeprefix(": ")
    if failure.status:
        text = _STATUS.sub("", text)
    return _masked(text)


@functools.lru_cache(maxsize=256)
def _masked(text: str) -> str:
    status = _STATUS.match(text)
    start = status[0] if status else ""
    text = _QUOTED_WORD.sub(MASK, " ".join(text.removeprefix(start).split()))
    text = _WORD.sub(lambda word: MASK if _IS_AN_ID.search(word[0]) else word[0], text)
    return start + _MASKS.sub(MASK, text)[: _LONGEST // 2]
