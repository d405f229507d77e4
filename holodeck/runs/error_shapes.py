"""An error's text without what varies from one attempt to the next, so that like errors are counted together."""

import functools
import re

from holodeck.runs.results import Failure, ResultHead

MASK = "…"
_LONGEST = 300
_PREFIX = re.compile(r"^(?:Agent invocation(?: error:)?|(?:Evaluation|Simulated user|Fixture|Mock) error:) ")
_STATUS = re.compile(r"^HTTP [45]\d\d: ")
_WORD = re.compile(r"\w(?:[\w.:/@+=-]*\w)?")
_IS_AN_ID = re.compile(r"\d|@|(?i:(?:^|_)id=)|^[a-z]+[_-][A-Za-z]*[a-z][A-Z]|^[a-f]{8,}$")
"""It has a digit, or is an address, an id such as `req_AbCd` or `id=abc`, or hexadecimal."""
_QUOTED_WORD = re.compile(r"""(?<![\w:] )(['"])[^\s'"]*\1(?!:)|(?<=\w )(['"])[^\s'"]*\2(?!:)""")
"""A quoted name, but not a key or value of the JSON that a server sent."""
_MASKS = re.compile(rf"[-+$#]?{MASK}(?:[ ,]*[-+$#]?{MASK})*")
_CAPITALS = re.compile(r"\b[A-Z]{5,}\b")
"""Longer than an acronym. It may be a booking code, but also an error's name, such as `ECONNRESET`."""


def without_given_ids(failure: Failure, result: ResultHead) -> Failure:
    """Mask the ids in a message that are only capital letters. They are known by being in an input or an argument."""
    if not _CAPITALS.search(failure.message[: 2 * _LONGEST]):
        return failure
    given = [result.test_input, *(turn.input for turn in result.turns or ())]
    given += [str(call.args) for call in result.tool_invocations]
    ids = set(_CAPITALS.findall(" ".join(given))) - set(_CAPITALS.findall(f"{failure.check} {failure.place}"))
    message = _CAPITALS.sub(lambda word: MASK if word[0] in ids else word[0], failure.message)
    return failure.model_copy(update={"message": message})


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
