"""Thinking that a model writes into its reply, between tags such as <think> and </think>."""

import json
import re
from bisect import bisect
from typing import NamedTuple

_NAMES = "think|thinking|thought|seed:think"
_ANY_TAG = rf"<(?P<closes>/)?(?:{_NAMES})>|\[(?P<closes_too>/)?(?-i:THINK)\]|◁(?P<closes_also>/)?think▷"
_TAG = re.compile(_ANY_TAG, re.IGNORECASE)
_FENCE = re.compile(r"^```", re.MULTILINE)
_IN_A_SENTENCE = re.compile(r"\w [^ ]+[ .,]")
_MAY_HAVE_A_TAG = re.compile("[>▷]|K]")
_TAG_IN_A_CHECK = re.compile(rf"[<\[◁]\\?/?\??(?:{_NAMES})\\?[>\]▷]", re.IGNORECASE)


class Split(NamedTuple):
    answer: str
    thinking: str = ""
    tag: str | None = None
    """The tag that opened the thinking. None if the text had none, and is the answer as it stands."""


def split_thinking(text: str) -> Split:
    """Take the thinking out of a reply, and trim what remains.

    A chat template may have written the opening tag, so that only the closing one is in the reply. And a reply that
    was cut off may never close its thinking, which then leaves no answer.
    """
    tags = _tags(text) if _MAY_HAVE_A_TAG.search(text) else []
    if not tags or _is_json(text):
        return Split(text)
    answer: list[str] = []
    thinking: list[str] = []
    position, is_thinking = 0, False
    for tag in tags:
        closes = tag.lastgroup is not None
        if closes and not is_thinking:  # All that came before was thinking too.
            thinking += answer
            answer = []
        (thinking if closes or is_thinking else answer).append(text[position : tag.start()])
        position, is_thinking = tag.end(), not closes
    (thinking if is_thinking else answer).append(text[position:])
    thoughts = filter(None, map(str.strip, thinking))
    return Split("".join(answer).strip(), "\n\n".join(thoughts), tags[0][0].replace("/", ""))


def _tags(text: str) -> list[re.Match[str]]:
    """Without those that are talked about: in backticks, in a code block, or unclosed in the middle of a sentence."""
    found = list(_TAG.finditer(text))
    fences = [fence.start() for fence in _FENCE.finditer(text)]
    last_closing = max((tag.start() for tag in found if tag.lastgroup), default=-1)
    tags: list[re.Match[str]] = []
    for tag in found:
        start, end = tag.span()
        is_thinking = bool(tags) and not tags[-1].lastgroup
        fences_before = bisect(fences, start)
        is_in_a_block = fences_before % 2 == 1 and fences_before < len(fences)
        is_in_backticks = text[start - 1 : start] == "`" == text[end : end + 1]
        is_named = start > last_closing and _IN_A_SENTENCE.fullmatch(text, max(0, start - 2), end + 1)
        is_in_prose = is_in_backticks and text[start - 2 : start - 1].isspace()
        if (is_thinking and not is_in_prose) or not (is_in_a_block or is_in_backticks or is_named):
            tags.append(tag)
    return tags


def tagged(thinking: str, tag: str) -> str:
    """Thinking as it stood in the reply."""
    return f"{tag}{thinking}{tag[0]}/{tag[1:]}"


def names_a_thinking_tag(text: str) -> bool:
    return bool(_TAG_IN_A_CHECK.search(text))


def _is_json(text: str) -> bool:
    """A tag is then inside a string, and cutting there would leave neither JSON nor an answer."""
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False
